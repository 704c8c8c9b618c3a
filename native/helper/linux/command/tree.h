/* The processes below this one, which must be process 1 of its namespace or a subreaper. */
#ifndef QS_HELPER_LINUX_COMMAND_TREE_H
#define QS_HELPER_LINUX_COMMAND_TREE_H

#include <stdbool.h>
#include <sys/types.h>

typedef struct {
  pid_t *items;
  size_t count, capacity;
} qs_pids;

/* A qs_pids starts zeroed, and its owner frees `items`. The first two return false, leaving it as
 * it was, if memory runs out; after a reserve that succeeded, one add cannot fail. The last two
 * return whether the pid was there. */
bool qs_pids_reserve(qs_pids *pids);
bool qs_pids_add(qs_pids *pids, pid_t pid);
bool qs_pids_has(const qs_pids *pids, pid_t pid);
bool qs_pids_remove(qs_pids *pids, pid_t pid);

/* Fills `pids` anew, parents mostly before their children, leaving out the trees of `spared`, which
 * may be NULL. Returns false, with a partial list, if this process lacks the descriptors or the
 * memory to see them all. */
bool qs_list_descendants(qs_pids *pids, const qs_pids *spared);

/* Whether a process or thread is below this one. */
bool qs_is_descendant(pid_t task);

/* Sends SIGKILL to each process that qs_list_descendants finds and to its group, without waiting.
 */
void qs_kill_descendants(const qs_pids *spared);

/* Whether a process below this one is still at work. Those that are about to exit get a moment to
 * do so, and are reaped. It returns at once if there is none. */
bool qs_has_running_jobs(void);

/* Kills and reaps every process below this one that it has the right to kill. If `*watched` is
 * among them, `*status` gets its wait status. `watched` may be NULL. */
void qs_end_tree(const pid_t *watched, int *status);

#endif
