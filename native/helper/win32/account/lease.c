#include "helper/win32/account/lease.h"

#include <string.h>
#include <userenv.h>

#include "helper/win32/account/station.h"
#include "ipc/policy_codec.h"
#include "policy/path.h"
#include "policy/windows_path.h"

/* Every app of the user must find the same folder, so no variable has a say in it. */
static const char *folder_of(qs_arena *arena, const char *name) {
  wchar_t profile[4096] = L"";
  DWORD size = QS_COUNT(profile);
  HANDLE token = NULL;
  if (OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token))
    GetUserProfileDirectoryW(token, profile, &size);
  qs_close(&token);
  const char *root = qs_path_join(arena, qs_from_windows(arena, qs_narrow(arena, profile, -1)),
                                  "AppData/Local/qiming-sandbox");
  CreateDirectoryW(qs_long_path(arena, root), NULL);
  return qs_path_join(arena, root, name);
}

/* Returns the lock of an account that nobody else holds and that has no ACE left, or NULL. */
static HANDLE lock_clean(qs_arena *arena, const char *folder) {
  CreateDirectoryW(qs_long_path(arena, folder), NULL);
  HANDLE lock = qs_open_entry(qs_path_join(arena, folder, "lock"), GENERIC_READ, 0, OPEN_ALWAYS);
  if (lock && !qs_revoke_aces(folder)) qs_close(&lock);
  return lock;
}

bool qs_sweep_accounts(void) {
  qs_arena arena = {0};
  qs_setup_plan setup = qs_plan_setup(&arena, qs_own_sid(&arena));
  bool clean = true;
  for (size_t i = 0; i < QS_ACCOUNTS; i++) {
    const char *folder = folder_of(&arena, setup.accounts[i].name);
    if (qs_real_disk.look(&qs_real_disk, &arena, folder).type == QS_MISSING) continue;
    HANDLE lock = lock_clean(&arena, folder);
    clean = clean && lock;
    qs_close(&lock);
    /* Both fail if a session has taken the account since. */
    DeleteFileW(qs_long_path(&arena, qs_path_join(&arena, folder, "lock")));
    RemoveDirectoryW(qs_long_path(&arena, folder));
  }
  qs_arena_free(&arena);
  return clean;
}

static bool read_record(qs_lease *lease, qs_account_record *record, qs_error *err) {
  qs_arena arena = {0};
  qs_setup_plan setup = qs_plan_setup(&arena, qs_own_sid(&arena));
  bool found = qs_read_record(&setup, lease->number, record) ||
               qs_fail_win32(err, "could not read the password of %s", lease->account.name);
  qs_arena_free(&arena);
  return found;
}

static bool take_account(qs_lease *lease, qs_error *err) {
  qs_arena *arena = &lease->arena;
  qs_setup_plan setup = qs_plan_setup(arena, qs_own_sid(arena));
  qs_account_record record;
  for (size_t i = 0; i < QS_ACCOUNTS && !lease->lock; i++) {
    lease->number = i;
    lease->account = setup.accounts[i];
    lease->journal.folder = folder_of(arena, lease->account.name);
    lease->lock = lock_clean(arena, lease->journal.folder);
  }
  bool taken = (lease->lock || qs_fail(err, QS_EXECUTION_FAILED,
                                       "all %d of the sandbox's accounts are in use. End a session "
                                       "with cleanup(), or wait for a command to end.",
                                       QS_ACCOUNTS)) &&
               read_record(lease, &record, err);
  if (taken) lease->journal.account = qs_arena_copy(arena, record.sid);
  SecureZeroMemory(&record, sizeof record);
  if (taken && qs_identity_for_account(&lease->identity, arena, lease->journal.account, err)) {
    qs_admit_to_station(lease->journal.account, true);
    return true;
  }
  qs_close(&lease->lock);
  qs_arena_free(arena);
  memset(lease, 0, sizeof *lease);
  return false;
}

static bool is_fitted(const qs_lease *lease, const qs_buffer *policy) {
  return lease->policy.length == policy->length &&
         memcmp(lease->policy.data, policy->data, policy->length) == 0;
}

static bool is_idle(qs_lease *lease) {
  return InterlockedCompareExchange(&lease->commands, 0, 0) == 0;
}

static qs_lease *choose(qs_leases *leases, const qs_buffer *policy, qs_error *err) {
  qs_lease *idle = NULL;
  for (qs_lease *lease = leases->items; lease < leases->items + leases->count; lease++) {
    if (is_fitted(lease, policy) && qs_launcher_is_alive(&lease->launcher)) return lease;
    if (!idle && is_idle(lease)) idle = lease;
  }
  if (idle) return idle;
  if (leases->count == QS_ACCOUNTS) {
    qs_fail(err, QS_EXECUTION_FAILED, "%d commands with different rules are running already",
            QS_ACCOUNTS);
    return NULL;
  }
  return take_account(&leases->items[leases->count], err) ? &leases->items[leases->count++] : NULL;
}

/* Whatever an earlier command has left running must not come into the new rights. */
static bool clear(qs_lease *lease, const qs_win32_plan *plan, qs_error *err) {
  qs_buffer_truncate(&lease->policy, 0);
  return (qs_launcher_stop(&lease->launcher) ||
          qs_fail(err, QS_EXECUTION_FAILED, "a process of %s did not end", lease->account.name)) &&
         qs_retain_aces(&lease->journal, plan, err);
}

static bool start(qs_lease *lease, const char *helper, const qs_buffer *policy, qs_error *err) {
  qs_account_record record;
  bool started = read_record(lease, &record, err) &&
                 qs_launcher_start(&lease->launcher, helper, lease->account.name, &record,
                                   &lease->identity, err);
  SecureZeroMemory(&record, sizeof record);
  if (started) qs_buffer_add(&lease->policy, policy->data, policy->length);
  return started;
}

qs_lease *qs_lease_enter(qs_leases *leases, const char *helper, const qs_policy *policy,
                         const qs_win32_plan *plan, qs_error *err) {
  qs_arena arena = {0};
  qs_buffer wanted = {0};
  qs_policy rules = *policy;
  rules.limits = (qs_limits){0}; /* each command has its own job */
  qs_policy_put(&wanted, &rules);
  if (wanted.failed) qs_fail_memory(err);
  AcquireSRWLockExclusive(&leases->lock);
  qs_lease *lease = wanted.failed ? NULL : choose(leases, &wanted, err);
  bool kept = lease && is_fitted(lease, &wanted) &&
              (!is_idle(lease) || qs_launcher_is_alive(&lease->launcher));
  bool ready = lease && (kept || clear(lease, plan, err)) &&
               qs_apply_aces(&lease->journal, plan, &arena, NULL, NULL, err) &&
               (kept || start(lease, helper, &wanted, err));
  if (ready) InterlockedIncrement(&lease->commands);
  ReleaseSRWLockExclusive(&leases->lock);
  qs_buffer_free(&wanted);
  qs_arena_free(&arena);
  return ready ? lease : NULL;
}

void qs_lease_leave(qs_lease *lease) {
  InterlockedDecrement(&lease->commands);
}

void qs_end_leases(qs_leases *leases) {
  AcquireSRWLockExclusive(&leases->lock); /* never released */
  for (qs_lease *lease = leases->items; lease < leases->items + leases->count; lease++) {
    qs_launcher_stop(&lease->launcher);
    qs_admit_to_station(lease->journal.account, false);
    qs_close_ace_journal(&lease->journal);
    qs_revoke_aces(lease->journal.folder);
    qs_close(&lease->lock);
  }
}
