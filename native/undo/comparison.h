/* Makes a checkpoint where no broker announces changes, by comparing the writable folders before
 * and after a command.
 *
 * Old versions come from the workspace's snapshot: a journal whose last BEFORE for each path is
 * what the latest scan found. Commands and apps share it, so a file is copied only when it has
 * changed. One thread at a time may use a comparison. */
#ifndef QS_UNDO_COMPARISON_H
#define QS_UNDO_COMPARISON_H

#include "undo/store.h"
#include "undo/tracker.h"

typedef struct qs_comparison qs_comparison;

/* Scans the folders and starts the checkpoint `name`. It copies `scope` and `policy`. Returns NULL
 * only if memory ran out. */
qs_comparison *qs_comparison_begin(const qs_undo_scope *scope, const qs_policy *policy,
                                   const char *name, const char *origin);

/* Records what has changed, and scans afresh. */
void qs_comparison_cut(qs_comparison *comparison);

/* Gets a path that differs from what it was when the comparison began. */
typedef void qs_difference_visitor(void *context, const char *path, bool existed, bool exists);

/* Finishes the checkpoint, tells `visit` of each difference unless it is NULL, and frees the
 * comparison. Returns whether it saw all that it covers. */
bool qs_comparison_end(qs_comparison *comparison, qs_difference_visitor *visit, void *context);

/* Does the same, but keeps the checkpoint and the comparison, which begins again from here. */
bool qs_comparison_restart(qs_comparison *comparison, qs_difference_visitor *visit, void *context);

/* Finishes a checkpoint whose app was killed before its command ended. `log` is all of it, and its
 * file is open for writing and locked; this closes it. */
void qs_comparison_recover(const qs_undo_scope *scope, const qs_policy *policy, qs_log *log);

#endif
