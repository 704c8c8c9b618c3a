#include "os/win32/users.h"

#include <sddl.h>
#include <string.h>

void *qs_token_part(qs_arena *arena, HANDLE token, TOKEN_INFORMATION_CLASS part) {
  DWORD size = 0;
  GetTokenInformation(token, part, NULL, 0, &size);
  void *bytes = qs_arena_alloc(arena, size + 1);
  return bytes && GetTokenInformation(token, part, bytes, size, &size) ? bytes : NULL;
}

const char *qs_sid_text(qs_arena *arena, PSID sid) {
  char *made = NULL;
  const char *text = sid && ConvertSidToStringSidA(sid, &made) ? qs_arena_copy(arena, made) : "";
  LocalFree(made);
  return text;
}

const char *qs_own_sid(qs_arena *arena) {
  HANDLE token = NULL;
  const TOKEN_USER *user = OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)
                               ? qs_token_part(arena, token, TokenUser)
                               : NULL;
  qs_close(&token);
  return qs_sid_text(arena, user ? user->User.Sid : NULL);
}

PSID qs_parse_sid(qs_arena *arena, const char *text) {
  PSID parsed = NULL, sid = qs_arena_alloc(arena, SECURITY_MAX_SID_SIZE);
  bool copied =
      sid && ConvertStringSidToSidA(text, &parsed) && CopySid(SECURITY_MAX_SID_SIZE, sid, parsed);
  LocalFree(parsed);
  if (!copied) arena->failed = true;
  return copied ? sid : NULL;
}

PSECURITY_DESCRIPTOR qs_parse_access(qs_arena *arena, const char *sddl) {
  PSECURITY_DESCRIPTOR parsed = NULL;
  ULONG size = 0;
  if (!ConvertStringSecurityDescriptorToSecurityDescriptorA(sddl, SDDL_REVISION_1, &parsed, &size))
    return NULL;
  void *copy = qs_arena_alloc(arena, size);
  if (copy) memcpy(copy, parsed, size);
  LocalFree(parsed);
  return copy;
}

bool qs_has_machine_value(const char *key, const char *name) {
  return RegGetValueA(HKEY_LOCAL_MACHINE, key, name, RRF_RT_ANY, NULL, NULL, NULL) == ERROR_SUCCESS;
}
