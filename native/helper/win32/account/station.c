#include "helper/win32/account/station.h"

#include <aclapi.h>
#include <wchar.h>
#include <winternl.h>

enum {
  /* user32.dll does not load without each of the first three. */
  USE_STATION =
      READ_CONTROL | WINSTA_ACCESSGLOBALATOMS | WINSTA_EXITWINDOWS | WINSTA_READATTRIBUTES,
  USE_FOLDER = 0xf, /* query, traverse, and make objects and folders */
  TURN_MS = 5000
};

typedef NTSTATUS NTAPI open_folder(HANDLE *, ACCESS_MASK, OBJECT_ATTRIBUTES *);

static HANDLE open_named_objects(qs_arena *arena) {
  open_folder *open = (open_folder *)qs_find_function(L"ntdll.dll", "NtOpenDirectoryObject");
  HANDLE folder = NULL;
  DWORD session = 0;
  UNICODE_STRING name;
  /* Session 0 uses the global folder, which admits everybody. */
  if (!open || !ProcessIdToSessionId(GetCurrentProcessId(), &session) || session == 0) return NULL;
  RtlInitUnicodeString(
      &name, qs_wide(arena, qs_arena_format(arena, "\\Sessions\\%lu\\BaseNamedObjects", session)));
  OBJECT_ATTRIBUTES attributes = {.Length = sizeof attributes, .ObjectName = &name};
  return open(&folder, READ_CONTROL | WRITE_DAC, &attributes) >= 0 ? folder : NULL;
}

static void admit(HANDLE object, SE_OBJECT_TYPE type, PSID account, DWORD rights) {
  EXPLICIT_ACCESS_W change = {.grfAccessPermissions = rights,
                              .grfAccessMode = rights ? GRANT_ACCESS : REVOKE_ACCESS};
  PSECURITY_DESCRIPTOR access = NULL;
  PACL old = NULL, edited = NULL;
  BuildTrusteeWithSidW(&change.Trustee, account);
  if (object &&
      GetSecurityInfo(object, type, DACL_SECURITY_INFORMATION, NULL, NULL, &old, NULL, &access) ==
          ERROR_SUCCESS &&
      old && SetEntriesInAclW(1, &change, old, &edited) == ERROR_SUCCESS)
    SetSecurityInfo(object, type, DACL_SECURITY_INFORMATION, NULL, NULL, edited, NULL);
  LocalFree(edited);
  LocalFree(access);
}

void qs_admit_to_station(const char *account, bool wanted) {
  qs_arena arena = {0};
  PSID sid = qs_parse_sid(&arena, account);
  /* An ACL is read and written whole, so session helpers take turns. */
  HANDLE turn = CreateMutexW(NULL, FALSE, L"Local\\qiming-sandbox-station");
  HANDLE folder = open_named_objects(&arena);
  if (turn) WaitForSingleObject(turn, TURN_MS);
  if (sid) admit(GetProcessWindowStation(), SE_WINDOW_OBJECT, sid, wanted ? USE_STATION : 0);
  if (sid) admit(folder, SE_KERNEL_OBJECT, sid, wanted ? USE_FOLDER : 0);
  if (turn) ReleaseMutex(turn);
  qs_close(&turn);
  qs_close(&folder);
  qs_arena_free(&arena);
}
