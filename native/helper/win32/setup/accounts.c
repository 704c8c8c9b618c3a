#include "helper/win32/setup/steps.h"

#include <lm.h>
#include <ntsecapi.h>
#include <stdio.h>
#include <userenv.h>
#include <wchar.h>
#include <wtsapi32.h>

#define USERS "S-1-5-32-545"

enum { FLAGS = UF_SCRIPT | UF_DONT_EXPIRE_PASSWD | UF_PASSWD_CANT_CHANGE };
enum { PROFILE_TRIES = 50, PROFILE_WAIT_MS = 200 };

/* Stores the SID of an account that the set-up has made. */
static DWORD find(qs_setup_run *setup, const wchar_t *name, const char **sid) {
  USER_INFO_23 *info = NULL;
  DWORD error = NetUserGetInfo(NULL, name, 23, (BYTE **)&info);
  if (error) return error;
  *sid = qs_sid_text(&setup->arena, info->usri23_user_sid);
  bool ours = info->usri23_comment &&
              wcscmp(info->usri23_comment, qs_wide(&setup->arena, setup->plan.comment)) == 0;
  NetApiBufferFree(info);
  return ours && qs_is_user_sid(*sid) ? 0 : ERROR_USER_EXISTS;
}

static DWORD set_rights(qs_arena *arena, PSID sid, bool wanted) {
  LSA_OBJECT_ATTRIBUTES attributes = {0};
  LSA_UNICODE_STRING rights[QS_DENIED_LOGONS];
  LSA_HANDLE policy = NULL;
  for (size_t i = 0; i < QS_DENIED_LOGONS; i++) {
    wchar_t *name = qs_wide(arena, qs_denied_logons[i]);
    USHORT size = (USHORT)(wcslen(name) * sizeof *name);
    rights[i] = (LSA_UNICODE_STRING){size, size, name};
  }
  NTSTATUS status =
      LsaOpenPolicy(NULL, &attributes, POLICY_CREATE_ACCOUNT | POLICY_LOOKUP_NAMES, &policy);
  if (status == 0) {
    status = wanted ? LsaAddAccountRights(policy, sid, rights, QS_DENIED_LOGONS)
                    : LsaRemoveAccountRights(policy, sid, TRUE, NULL, 0);
    LsaClose(policy);
  }
  DWORD error = LsaNtStatusToWinError(status);
  return error == ERROR_FILE_NOT_FOUND && !wanted ? 0 : error;
}

/* The group's name depends on the language of Windows. */
static DWORD join_users(qs_arena *arena, PSID sid) {
  wchar_t group[256], domain[256];
  DWORD group_size = QS_COUNT(group), domain_size = QS_COUNT(domain);
  SID_NAME_USE use;
  if (!LookupAccountSidW(NULL, qs_parse_sid(arena, USERS), group, &group_size, domain, &domain_size,
                         &use))
    return GetLastError();
  DWORD error =
      NetLocalGroupAddMembers(NULL, group, 0, (BYTE *)&(LOCALGROUP_MEMBERS_INFO_0){sid}, 1);
  return error == ERROR_MEMBER_IN_ALIAS ? 0 : error;
}

/* The first characters satisfy a policy that asks for each class. The rest hold 128 random bits. */
static wchar_t *new_password(qs_arena *arena, qs_account_record *record) {
  const char *first = qs_random_name(arena);
  snprintf(record->password, sizeof record->password, "Qz7!%s%s", first, qs_random_name(arena));
  return qs_wide(arena, record->password);
}

/* A password that still works is kept, so that sessions which are running go on. */
static DWORD mend(qs_setup_run *setup, size_t i, const wchar_t *name) {
  qs_account_record *record = &setup->records[i];
  DWORD error = NetUserSetInfo(NULL, name, 1008, (BYTE *)&(USER_INFO_1008){FLAGS}, NULL);
  HANDLE token = !error && qs_read_record(&setup->plan, i, record)
                     ? qs_log_on(setup->plan.accounts[i].name, record)
                     : NULL;
  if (error || token) {
    qs_close(&token);
    return error;
  }
  USER_INFO_1003 password = {new_password(&setup->arena, record)};
  return setup->arena.failed ? ERROR_NOT_ENOUGH_MEMORY
                             : NetUserSetInfo(NULL, name, 1003, (BYTE *)&password, NULL);
}

static DWORD add(qs_setup_run *setup, size_t i, wchar_t *name) {
  USER_INFO_1 info = {.usri1_name = name,
                      .usri1_password = new_password(&setup->arena, &setup->records[i]),
                      .usri1_priv = USER_PRIV_USER,
                      .usri1_comment = qs_wide(&setup->arena, setup->plan.comment),
                      .usri1_flags = FLAGS};
  return setup->arena.failed ? ERROR_NOT_ENOUGH_MEMORY : NetUserAdd(NULL, 1, (BYTE *)&info, NULL);
}

static DWORD make_account(qs_setup_run *setup, size_t i) {
  const DWORD hidden = 0;
  qs_arena *arena = &setup->arena;
  wchar_t *name = qs_wide(arena, setup->plan.accounts[i].name);
  const char *text = "";
  DWORD error = find(setup, name, &text);
  if (error == NERR_UserNotFound) {
    error = add(setup, i, name);
    if (!error) error = find(setup, name, &text);
  } else if (!error) {
    error = mend(setup, i, name);
  }
  if (error) return error;
  snprintf(setup->records[i].sid, sizeof setup->records[i].sid, "%s", text);
  PSID sid = qs_parse_sid(arena, text);
  if (!sid) return ERROR_NOT_ENOUGH_MEMORY;
  error = (DWORD)RegSetKeyValueA(HKEY_LOCAL_MACHINE, QS_HIDDEN_USERS_KEY,
                                 setup->plan.accounts[i].name, REG_DWORD, &hidden, sizeof hidden);
  if (!error) error = set_rights(arena, sid, true);
  return error ? error : join_users(arena, sid);
}

DWORD qs_make_accounts(qs_setup_run *setup) {
  DWORD error = 0;
  for (size_t i = 0; i < QS_ACCOUNTS && !error; i++) error = make_account(setup, i);
  return error;
}

/* A process may have shut administrators out by its ACL. */
static void enable_debug_privilege(void) {
  TOKEN_PRIVILEGES wanted = {1, {{.Attributes = SE_PRIVILEGE_ENABLED}}};
  HANDLE token = NULL;
  if (LookupPrivilegeValueW(NULL, L"SeDebugPrivilege", &wanted.Privileges[0].Luid) &&
      OpenProcessToken(GetCurrentProcess(), TOKEN_ADJUST_PRIVILEGES, &token))
    AdjustTokenPrivileges(token, FALSE, &wanted, 0, NULL, NULL);
  qs_close(&token);
}

/* An id may be another process's by the time it is opened, so the token is checked again. */
static void end_process(DWORD id, PSID account) {
  qs_arena arena = {0};
  HANDLE process = OpenProcess(PROCESS_TERMINATE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, id);
  HANDLE token = NULL;
  const TOKEN_USER *user = process && OpenProcessToken(process, TOKEN_QUERY, &token)
                               ? qs_token_part(&arena, token, TokenUser)
                               : NULL;
  if (process && (!user || EqualSid(user->User.Sid, account))) TerminateProcess(process, 1);
  qs_close(&token);
  qs_close(&process);
  qs_arena_free(&arena);
}

/* Returns 0 if the account had none. One that outlived the filters would have the network. */
static DWORD end_processes(PSID account) {
  WTS_PROCESS_INFOW *all = NULL;
  DWORD count = 0, error = 0;
  if (!WTSEnumerateProcessesW(WTS_CURRENT_SERVER_HANDLE, 0, 1, &all, &count)) return GetLastError();
  for (DWORD i = 0; i < count; i++) {
    if (!all[i].pUserSid || !EqualSid(all[i].pUserSid, account)) continue;
    end_process(all[i].ProcessId, account);
    error = ERROR_BUSY;
  }
  WTSFreeMemory(all);
  return error;
}

/* Windows unloads a profile a moment after its last process has ended. */
static DWORD remove_profile(qs_arena *arena, const char *text, PSID sid) {
  for (int tries = 1;; tries++) {
    DWORD error = end_processes(sid);
    if (!error && !DeleteProfileW(qs_wide(arena, text), NULL, NULL) &&
        GetLastError() != ERROR_FILE_NOT_FOUND)
      error = GetLastError();
    if (!error || tries == PROFILE_TRIES) return error;
    Sleep(PROFILE_WAIT_MS);
  }
}

/* The account goes last, since the rest is found by its SID. */
static DWORD remove_account(qs_setup_run *setup, const char *narrow_name) {
  qs_arena *arena = &setup->arena;
  const wchar_t *name = qs_wide(arena, narrow_name);
  const char *text = "";
  DWORD error = find(setup, name, &text);
  if (error == ERROR_USER_EXISTS) return 0;
  if (!error) {
    PSID sid = qs_parse_sid(arena, text);
    USER_INFO_1008 disabled = {FLAGS | UF_ACCOUNTDISABLE};
    error =
        sid ? NetUserSetInfo(NULL, name, 1008, (BYTE *)&disabled, NULL) : ERROR_NOT_ENOUGH_MEMORY;
    if (!error) error = remove_profile(arena, text, sid);
    if (!error) error = set_rights(arena, sid, false);
    if (!error) error = NetUserDel(NULL, name);
  }
  if (error && error != NERR_UserNotFound) return error;
  RegDeleteKeyValueA(HKEY_LOCAL_MACHINE, QS_HIDDEN_USERS_KEY, narrow_name);
  return 0;
}

DWORD qs_remove_accounts(qs_setup_run *setup) {
  DWORD last = 0;
  enable_debug_privilege();
  for (size_t i = 0; i < QS_ACCOUNTS; i++) {
    DWORD error = remove_account(setup, setup->plan.accounts[i].name);
    if (error) last = error;
  }
  return last;
}
