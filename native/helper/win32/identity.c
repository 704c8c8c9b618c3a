#include "helper/win32/identity.h"

#include "helper/win32/aces.h"
#include "policy/path.h"

#define ADMINISTRATORS "S-1-5-32-544"
#define AUTHENTICATED_USERS "S-1-5-11"
#define MEDIUM_INTEGRITY "S-1-16-8192"

typedef HRESULT WINAPI create_profile(PCWSTR, PCWSTR, PCWSTR, PSID_AND_ATTRIBUTES, DWORD, PSID *);
typedef HRESULT WINAPI derive_sid(PCWSTR, PSID *);
typedef HRESULT WINAPI delete_profile(PCWSTR);

static const wchar_t *container_name(qs_arena *arena, const char *folder) {
  return qs_wide(arena, qs_arena_format(arena, "qiming.%s", qs_path_name(folder)));
}

PSID qs_container_sid(qs_container *container, qs_error *err) {
  create_profile *create =
      (create_profile *)qs_find_function(L"userenv.dll", "CreateAppContainerProfile");
  derive_sid *derive =
      (derive_sid *)qs_find_function(L"userenv.dll", "DeriveAppContainerSidFromAppContainerName");
  HRESULT result = E_NOTIMPL;
  AcquireSRWLockExclusive(&container->lock);
  if (!container->package && create && derive) {
    const wchar_t *name = container_name(&container->arena, container->folder);
    result = create(name, name, L"A session of Qiming Sandbox", NULL, 0, &container->package);
    if (result == HRESULT_FROM_WIN32(ERROR_ALREADY_EXISTS))
      result = derive(name, &container->package);
    if (FAILED(result)) container->package = NULL;
  }
  PSID package = container->package;
  ReleaseSRWLockExclusive(&container->lock);
  SetLastError((DWORD)result);
  if (!package) qs_fail_win32(err, "could not make an AppContainer");
  return package;
}

void qs_delete_container(const char *folder) {
  qs_arena arena = {0};
  delete_profile *remove =
      (delete_profile *)qs_find_function(L"userenv.dll", "DeleteAppContainerProfile");
  if (remove) remove(container_name(&arena, folder));
  qs_arena_free(&arena);
}

/* ---- The token ---- */

/* Has room for `spare` more. */
static SID_AND_ATTRIBUTES *parse_sids(qs_arena *arena, const qs_strings *texts, DWORD attributes,
                                      size_t spare) {
  SID_AND_ATTRIBUTES *sids = qs_arena_alloc(arena, (texts->count + spare + 1) * sizeof *sids);
  for (size_t i = 0; sids && i < texts->count; i++)
    sids[i] = (SID_AND_ATTRIBUTES){qs_parse_sid(arena, texts->items[i]), attributes};
  return sids;
}

/* No privilege and no administrator's rights, also when the app has them. */
static bool restrict_token(qs_arena *arena, HANDLE own, PSID user, const qs_strings *restricting,
                           HANDLE *token) {
  const TOKEN_GROUPS *groups = qs_token_part(arena, own, TokenGroups);
  if (!groups) return false;
  SID_AND_ATTRIBUTES *sids = parse_sids(arena, restricting, 0, groups->GroupCount + 1);
  SID_AND_ATTRIBUTES administrators = {qs_parse_sid(arena, ADMINISTRATORS), 0};
  TOKEN_MANDATORY_LABEL label = {{qs_parse_sid(arena, MEDIUM_INTEGRITY), SE_GROUP_INTEGRITY}};
  DWORD count = (DWORD)restricting->count;
  if (arena->failed) return false;
  sids[count++].Sid = user;
  const SID_AND_ATTRIBUTES *first = groups->Groups;
  for (const SID_AND_ATTRIBUTES *group = first; group < first + groups->GroupCount; group++)
    if (group->Attributes & SE_GROUP_ENABLED && !(group->Attributes & SE_GROUP_INTEGRITY) &&
        !EqualSid(group->Sid, administrators.Sid))
      sids[count++].Sid = group->Sid;
  return CreateRestrictedToken(own, DISABLE_MAX_PRIVILEGE | LUA_TOKEN, 1, &administrators, 0, NULL,
                               count, sids, token) &&
         SetTokenInformation(*token, TokenIntegrityLevel, &label,
                             (DWORD)sizeof label + GetLengthSid(label.Label.Sid));
}

/* What the token's processes make gets this ACL. */
static bool set_default_access(HANDLE token, PSECURITY_DESCRIPTOR access) {
  TOKEN_DEFAULT_DACL wanted;
  BOOL present, defaulted;
  return GetSecurityDescriptorDacl(access, &present, &wanted.DefaultDacl, &defaulted) &&
         SetTokenInformation(token, TokenDefaultDacl, &wanted, sizeof wanted);
}

static bool describe_access(qs_identity *identity, qs_arena *arena, const char *user,
                            const char *command) {
  identity->access = qs_parse_access(
      arena, qs_arena_format(arena, "D:(A;;GA;;;SY)(A;;GA;;;%s)(A;;GA;;;%s)%s", user, command,
                             identity->container.AppContainerSid ? "S:(ML;;NW;;;LW)" : ""));
  return identity->access != NULL;
}

/* On a desktop of its own it can send the user's windows nothing. */
static bool make_desktop(qs_identity *identity, qs_arena *arena) {
  SECURITY_ATTRIBUTES access = {sizeof access, identity->access, FALSE};
  const char *name = qs_arena_format(arena, "qiming-%s", qs_random_name(arena));
  wchar_t station[256];
  if (!GetUserObjectInformationW(GetProcessWindowStation(), UOI_NAME, station, sizeof station,
                                 NULL))
    return false;
  identity->desktop_name = qs_arena_format(arena, "%s\\%s", qs_narrow(arena, station, -1), name);
  identity->desktop = CreateDesktopW(qs_wide(arena, name), NULL, NULL, 0, GENERIC_ALL, &access);
  return identity->desktop != NULL;
}

bool qs_identity_make(qs_identity *identity, qs_arena *arena, PSID package, qs_strings capabilities,
                      const qs_strings *restricting, qs_error *err) {
  /* A session's commands share the container but not their rules, so their processes are opened by
   * a capability that no other command has. */
  const char *own_sid = qs_sid_for(arena, qs_random_name(arena), QS_GRANT_TO_WRITE, "");
  HANDLE own = NULL;
  qs_strings_add(arena, &capabilities, own_sid);
  identity->container = (SECURITY_CAPABILITIES){
      package, parse_sids(arena, &capabilities, SE_GROUP_ENABLED, 0), (DWORD)capabilities.count, 0};
  const TOKEN_USER *user = OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &own)
                               ? qs_token_part(arena, own, TokenUser)
                               : NULL;
  bool made = user &&
              describe_access(identity, arena, qs_sid_text(arena, user->User.Sid), own_sid) &&
              restrict_token(arena, own, user->User.Sid, restricting, &identity->token) &&
              set_default_access(identity->token, identity->access);
  qs_close(&own);
  if (!made) return qs_fail_win32(err, "could not make a restricted token");
  if (!make_desktop(identity, arena)) return qs_fail_win32(err, "could not make a private desktop");
  return !arena->failed || qs_fail_memory(err);
}

bool qs_identity_for_account(qs_identity *identity, qs_arena *arena, const char *account,
                             qs_error *err) {
  return (describe_access(identity, arena, qs_own_sid(arena), account) &&
          make_desktop(identity, arena)) ||
         qs_fail_win32(err, "could not make a private desktop");
}

/* There is no restricting SID, since Schannel gives no credentials to a token that has one. The
 * logon SID is the user's own, and would let it read the memory of the user's processes.
 * Authenticated Users may write all over a data drive, and in every folder made in C:\. */
bool qs_identity_as_account(qs_identity *identity, qs_arena *arena, const char *user,
                            qs_error *err) {
  const char *groups[] = {ADMINISTRATORS, AUTHENTICATED_USERS};
  HANDLE own = NULL;
  const TOKEN_GROUPS *all = OpenProcessToken(GetCurrentProcess(), TOKEN_ALL_ACCESS, &own)
                                ? qs_token_part(arena, own, TokenGroups)
                                : NULL;
  DWORD count = QS_COUNT(groups);
  SID_AND_ATTRIBUTES *disabled =
      all ? parse_sids(arena, &(qs_strings){groups, count}, 0, all->GroupCount) : NULL;
  const SID_AND_ATTRIBUTES *first = disabled ? all->Groups : NULL;
  for (DWORD i = 0; first && i < all->GroupCount; i++)
    if ((first[i].Attributes & SE_GROUP_LOGON_ID) == SE_GROUP_LOGON_ID)
      disabled[count++].Sid = first[i].Sid;
  bool made = disabled && !arena->failed &&
              describe_access(identity, arena, user, qs_own_sid(arena)) &&
              CreateRestrictedToken(own, DISABLE_MAX_PRIVILEGE | LUA_TOKEN, count, disabled, 0,
                                    NULL, 0, NULL, &identity->token) &&
              set_default_access(identity->token, identity->access);
  qs_close(&own);
  return made || qs_fail_win32(err, "could not make a restricted token");
}

HANDLE qs_spawn_as(const qs_identity *identity, qs_launch launch) {
  SECURITY_CAPABILITIES container = identity->container;
  PROCESS_INFORMATION process = {0};
  HANDLE token = NULL;
  launch.token = identity->token;
  launch.desktop = identity->desktop_name;
  launch.access = identity->access;
  launch.container = container.AppContainerSid ? &container : NULL;
  launch.flags |= CREATE_SUSPENDED;
  if (!qs_spawn(&launch, &process)) return NULL;
  /* Windows has added the container's own SID to the ACL that the token hands out. */
  bool running = (!launch.container ||
                  (OpenProcessToken(process.hProcess, TOKEN_ADJUST_DEFAULT | TOKEN_QUERY, &token) &&
                   set_default_access(token, identity->access))) &&
                 ResumeThread(process.hThread) != (DWORD)-1;
  DWORD cause = GetLastError();
  if (!running) TerminateProcess(process.hProcess, 1);
  if (!running) qs_close(&process.hProcess);
  qs_close(&token);
  qs_close(&process.hThread);
  SetLastError(cause);
  return process.hProcess;
}

void qs_identity_free(qs_identity *identity) {
  qs_close(&identity->token);
  if (identity->desktop) CloseDesktop(identity->desktop);
}
