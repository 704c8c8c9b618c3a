#include "helper/win32/account/reclaim.h"

#include <aclapi.h>

#include "base/text.h"
#include "helper/win32/account/record.h"
#include "policy/path.h"

enum { MOST_SEARCHED_FOLDERS = 200 };

/* It is filled once, and lasts as long as the process. */
static struct {
  INIT_ONCE once;
  qs_arena arena;
  const char *user;
  qs_setup_plan plan;
  PSID sids[QS_ACCOUNTS];
  SRWLOCK lock; /* guards the tokens */
  HANDLE tokens[QS_ACCOUNTS];
} known;

static BOOL CALLBACK learn(INIT_ONCE *once, void *argument, void **result) {
  (void)once, (void)argument, (void)result;
  qs_account_record record;
  known.user = qs_own_sid(&known.arena);
  known.plan = qs_plan_setup(&known.arena, known.user);
  for (size_t i = 0; i < QS_ACCOUNTS && qs_read_record(&known.plan, i, &record); i++)
    known.sids[i] = qs_parse_sid(&known.arena, record.sid);
  SecureZeroMemory(&record, sizeof record);
  return TRUE;
}

static size_t number_of(PSID sid) {
  size_t i = 0;
  InitOnceExecuteOnce(&known.once, learn, NULL, NULL);
  while (i < QS_ACCOUNTS && !(sid && known.sids[i] && EqualSid(sid, known.sids[i]))) i++;
  return i;
}

bool qs_is_account(PSID sid) {
  return number_of(sid) < QS_ACCOUNTS;
}

static HANDLE token_of(size_t account) {
  qs_account_record record;
  AcquireSRWLockExclusive(&known.lock);
  if (!known.tokens[account] && qs_read_record(&known.plan, account, &record))
    known.tokens[account] = qs_log_on(known.plan.accounts[account].name, &record);
  HANDLE token = known.tokens[account];
  ReleaseSRWLockExclusive(&known.lock);
  SecureZeroMemory(&record, sizeof record);
  return token;
}

/* The user may have no right at all: Python's mkdtemp admits only the owner. A process may act as
 * an account that it has logged on itself, with no privilege. The account may be unable to
 * resolve the path, so the user checks the folder. */
static bool admit_user(qs_arena *arena, const char *path, size_t account) {
  PSECURITY_DESCRIPTOR access =
      qs_parse_access(arena, qs_arena_format(arena, "D:(A;;FA;;;%s)", known.user));
  HANDLE folder = qs_open_real(qs_path_parent(arena, path), 0, QS_SHARE_ALL, OPEN_EXISTING);
  HANDLE token = folder && access ? token_of(account) : NULL, file = NULL;
  qs_close(&folder);
  if (!token || !ImpersonateLoggedOnUser(token)) return false;
  file = qs_open_entry(path, WRITE_DAC, QS_SHARE_ALL, OPEN_EXISTING);
  if (!RevertToSelf()) ExitProcess(1);
  const char *found = file ? qs_final_path(arena, file) : NULL;
  bool done = file && (!found || qs_equal_fold(found, path)) &&
              SetKernelObjectSecurity(file, DACL_SECURITY_INFORMATION, access);
  qs_close(&file);
  return done;
}

static bool take(qs_arena *arena, const char *path, HANDLE file) {
  GENERIC_MAPPING rights = {FILE_GENERIC_READ, FILE_GENERIC_WRITE, FILE_GENERIC_EXECUTE,
                            FILE_ALL_ACCESS};
  const SECURITY_INFORMATION parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
  PSECURITY_DESCRIPTOR above = NULL, fresh = NULL;
  PSECURITY_DESCRIPTOR owner =
      qs_parse_access(arena, qs_arena_format(arena, "O:%sG:%s", known.user, known.user));
  BY_HANDLE_FILE_INFORMATION about;
  HANDLE own = NULL;
  SetLastError(GetNamedSecurityInfoW(qs_long_path(arena, qs_path_parent(arena, path)),
                                     SE_FILE_OBJECT, parts, NULL, NULL, NULL, NULL, &above));
  bool done =
      above && owner && GetFileInformationByHandle(file, &about) &&
      OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &own) &&
      CreatePrivateObjectSecurityEx(
          above, owner, &fresh, NULL, (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) != 0,
          SEF_DACL_AUTO_INHERIT | SEF_AVOID_OWNER_CHECK | SEF_AVOID_PRIVILEGE_CHECK, own,
          &rights) &&
      SetSecurityDescriptorControl(fresh, SE_DACL_AUTO_INHERIT_REQ, SE_DACL_AUTO_INHERIT_REQ) &&
      SetKernelObjectSecurity(file, parts, fresh);
  DWORD cause = GetLastError();
  if (fresh) DestroyPrivateObjectSecurity(&fresh);
  LocalFree(above);
  qs_close(&own);
  SetLastError(cause);
  return done;
}

bool qs_reclaim(const char *path, PSID owner) {
  const DWORD rights = WRITE_OWNER | WRITE_DAC | FILE_READ_ATTRIBUTES;
  qs_arena arena = {0};
  size_t account = number_of(owner);
  SetLastError(ERROR_ACCESS_DENIED);
  if (account == QS_ACCOUNTS) return false;
  HANDLE file = qs_open_real(path, rights, QS_SHARE_ALL, OPEN_EXISTING);
  if (!file && GetLastError() == ERROR_ACCESS_DENIED && admit_user(&arena, path, account))
    file = qs_open_real(path, rights, QS_SHARE_ALL, OPEN_EXISTING);
  bool done = file && take(&arena, path, file);
  qs_close(&file);
  qs_arena_free(&arena);
  return done;
}

/* Returns whether the entry exists. */
static bool reclaim_if_made(qs_arena *arena, const char *path) {
  PSECURITY_DESCRIPTOR access = NULL;
  PSID owner = NULL;
  bool found =
      GetNamedSecurityInfoW(qs_long_path(arena, path), SE_FILE_OBJECT, OWNER_SECURITY_INFORMATION,
                            &owner, NULL, NULL, NULL, &access) == ERROR_SUCCESS;
  if (found) qs_reclaim(path, owner);
  LocalFree(access);
  return found;
}

void qs_reclaim_repositories(const qs_policy *policy) {
  qs_arena arena = {0};
  qs_strings folders = {0};
  qs_strings_add(&arena, &folders, policy->workspace);
  for (size_t next = 0; next < folders.count && next < MOST_SEARCHED_FOLDERS; next++) {
    const char *folder = folders.items[next];
    if (reclaim_if_made(&arena, qs_path_join(&arena, folder, ".git")))
      reclaim_if_made(&arena, folder);
    qs_strings names = qs_real_disk.list(&qs_real_disk, &arena, folder, QS_FOLDERS);
    for (size_t i = 0; i < names.count && folders.count < MOST_SEARCHED_FOLDERS; i++)
      if (!qs_equal(names.items[i], ".git") &&
          !qs_strings_has(&policy->dependency_folders, names.items[i]))
        qs_strings_add(&arena, &folders, qs_path_join(&arena, folder, names.items[i]));
  }
  qs_arena_free(&arena);
}
