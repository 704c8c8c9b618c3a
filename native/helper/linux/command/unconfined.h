/* Threads of the supervisor that Landlock does not hold. Landlock applies to each thread and to
 * those that it starts, so one thread stays outside it, and starts another for each piece of work.
 *
 * The broker needs them for a path that the user has opened to the running command, and for renames
 * and links under Landlock's first version, which refuses to move a file between folders. */
#ifndef QS_HELPER_LINUX_COMMAND_UNCONFINED_H
#define QS_HELPER_LINUX_COMMAND_UNCONFINED_H

#include "base/error.h"

/* Call it after dropping privileges and before applying Landlock. `for_moves` has qs_rename and
 * qs_link use such a thread. Returns false with `err` set on failure. */
bool qs_allow_unconfined(bool for_moves, qs_error *err);

/* Runs `work` on such a thread, with all signals blocked, and waits for it. `work` must start no
 * thread itself. Returns 0, or an errno if it did not run. */
int qs_run_unconfined(void (*work)(void *context), void *context);

/* Returns whether the calling thread is such a one. */
bool qs_is_unconfined(void);

/* These work as renameat2 and linkat do. */
int qs_rename(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);
int qs_link(int from_folder, const char *from, int to_folder, const char *to, unsigned flags);

#endif
