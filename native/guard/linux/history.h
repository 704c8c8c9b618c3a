/* What a session remembers of the changes that it made: a set of facts that only grows, in memory
 * that the host and the session's supervisors share. No command can reach it. Any thread of any of
 * those processes may use it without a lock. */
#ifndef QS_GUARD_LINUX_HISTORY_H
#define QS_GUARD_LINUX_HISTORY_H

#include <stdbool.h>
#include <stddef.h>

typedef struct qs_history qs_history;

/* A fact is a kind, and the bytes that it is about. With `fold`, their letter case is ignored. */
typedef struct {
  unsigned kind;
  const void *subject;
  size_t length;
  bool fold;
} qs_fact;

/* Returns the descriptor of a new, empty history, or -1 with errno set. A `partial` one is not told
 * of all that the session changes: it is a container's, which the host and the session's other
 * containers cannot reach. */
int qs_history_create(bool partial);

/* Maps the history behind `fd`, which stays the caller's. Returns NULL on failure. */
qs_history *qs_history_map(int fd);

/* Ends a mapping. NULL is allowed. */
void qs_history_unmap(qs_history *history);

/* Adds a fact. Only its hash is kept, so its bytes stay the caller's. */
void qs_history_add(qs_history *history, qs_fact fact);
bool qs_history_has(const qs_history *history, qs_fact fact);

/* Records that a fact was lost. qs_history_add does so itself when it finds no room, which is after
 * about two million facts. */
void qs_history_invalidate(qs_history *history);

/* Whether a fact was lost. The absence of a fact then proves nothing. */
bool qs_history_is_invalid(const qs_history *history);

bool qs_history_is_partial(const qs_history *history);

#endif
