/* The accounts that a session holds. Every ACE names the account, so an account has one policy at a
 * time, and belongs to one session at a time. Commands with equal policies share it. A command with
 * another policy gets an account that is idle, which is fitted to it, or else one more. */
#ifndef QS_HELPER_WIN32_ACCOUNT_LEASE_H
#define QS_HELPER_WIN32_ACCOUNT_LEASE_H

#include "helper/win32/account/launcher.h"
#include "helper/win32/journal.h"

typedef struct {
  qs_arena arena;
  size_t number;
  qs_account_plan account;
  HANDLE lock; /* a file that no other session can open meanwhile */
  qs_ace_journal journal;
  qs_identity identity; /* with no token */
  qs_launcher launcher;
  qs_buffer policy; /* the one that it is fitted to; empty for none */
  LONG commands;
} qs_lease;

/* Start it zeroed. Any thread may use it. */
typedef struct {
  SRWLOCK lock;
  qs_lease items[QS_ACCOUNTS];
  size_t count;
} qs_leases;

/* Returns a lease whose account has the ACEs of `plan` and a running launcher, or NULL with `err`
 * set. Call qs_lease_leave when the command has ended. */
qs_lease *qs_lease_enter(qs_leases *leases, const char *helper, const qs_policy *policy,
                         const qs_win32_plan *plan, qs_error *err);
void qs_lease_leave(qs_lease *lease);

/* Ends the accounts' processes, takes their ACEs back and frees them for other sessions. Any later
 * use of `leases` blocks. */
void qs_end_leases(qs_leases *leases);

/* Takes back the ACEs that a crash has left to any account. Returns false if an account is in use,
 * or keeps an ACE. */
bool qs_sweep_accounts(void);

#endif
