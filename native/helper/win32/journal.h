/* The ACEs that a session uses. Each is written to a journal before it is added, so that it can be
 * removed even after a crash.
 *
 * Propagating an ACE through a tree is slow, so AppContainers share ACEs, and the last session that
 * lists one removes it. The SIDs change once no session is left, so an ACE on a file that was
 * copied elsewhere then grants nothing. An account has a journal of its own, and shares nothing. */
#ifndef QS_HELPER_WIN32_JOURNAL_H
#define QS_HELPER_WIN32_JOURNAL_H

#include "helper/win32/aces.h"

/* Start it zeroed but for the first two members. Any thread may use it. */
typedef struct {
  const char *folder;  /* the session's or the account's */
  const char *account; /* the SID that every ACE names, or NULL for made-up ones */
  SRWLOCK lock;        /* guards the members below */
  qs_arena arena;
  const char *salt;
  HANDLE file;
  qs_table applied;
} qs_ace_journal;

/* Adds the ACEs of `plan` that are missing, and lists the made-up SIDs in `arena`, each once.
 * Returns false with `err` set. What was added by then stays in the journal. */
bool qs_apply_aces(qs_ace_journal *journal, const qs_win32_plan *plan, qs_arena *arena,
                   qs_strings *capabilities, qs_strings *restricting, qs_error *err);

/* Removes the ACEs of an account that `plan` does not have. Nothing may be running as the account.
 * Returns false with `err` set. */
bool qs_retain_aces(qs_ace_journal *journal, const qs_win32_plan *plan, qs_error *err);

/* Closes the journal's file, so that qs_revoke_aces can work. The journal stays locked, and any
 * later use blocks. */
void qs_close_ace_journal(qs_ace_journal *journal);

/* Removes the ACEs that the journal in a folder lists, and then the journal. Returns
 * false if the journal is in use, or must stay for another try. */
bool qs_revoke_aces(const char *folder);

#endif
