/* Undoes a timeline. It runs outside the sandbox on paths that a command shaped, so it follows no
 * symlink, and asks the guard before every change. */
#ifndef QS_UNDO_RESTORE_H
#define QS_UNDO_RESTORE_H

#include "guard/file_op.h"
#include "undo/git_use.h"
#include "undo/history.h"
#include "undo/tracker.h"

typedef enum { QS_RESTORED, QS_CHANGED_SINCE, QS_WAS_NOT_KEPT, QS_DENIED } qs_restoration;

typedef struct {
  /* Returns the policy that an edit must obey, or NULL if there is none. */
  const qs_policy *(*policy_for)(void *context, const qs_edit *edit);
  void *context;
  const qs_strings *only; /* the paths to restore with all below them, or NULL for all */
  qs_git_use git_use;
  bool force;
  qs_tracker *tracker; /* keeps what is replaced; NULL for a dry run */
  qs_change_lock *lock;
} qs_restore_options;

/* Adds to `outcomes` each path that was not as it had been, with a pointer to its qs_restoration.
 * Returns false, with `err` set, if the disk fails. What was restored by then stays so. */
bool qs_restore(qs_arena *arena, const qs_timeline *timeline, const qs_restore_options *options,
                qs_table *outcomes, qs_error *err);

#endif
