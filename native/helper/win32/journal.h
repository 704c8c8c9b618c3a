/* The ACEs that a session uses. Each is written down before it is added, so that it can be taken
 * back after a crash too.
 *
 * Handing an ACE down a tree is slow, so sessions share them: the last one that lists an ACE takes
 * it back. The SIDs change once no session is left, so a copy that was carried off means nothing.
 */
#ifndef QS_HELPER_WIN32_JOURNAL_H
#define QS_HELPER_WIN32_JOURNAL_H

#include "helper/win32/aces.h"

/* Start it zeroed but for `folder`, the session's. Any thread may use it. */
typedef struct {
  const char *folder;
  SRWLOCK lock; /* over the rest */
  qs_arena arena;
  const char *salt;
  HANDLE file;
  qs_table applied;
} qs_journal;

/* Adds what is missing of `plan`, and gives its SIDs, each once. */
bool qs_apply_aces(qs_journal *journal, const qs_win32_plan *plan, qs_arena *arena,
                   qs_strings *capabilities, qs_strings *restricting, qs_error *err);

void qs_journal_close(qs_journal *journal);

/* Takes back what the journal in a session's folder lists, and removes it. False if it is in use,
 * or has to stay for another try. */
bool qs_take_back(const char *folder);

#endif
