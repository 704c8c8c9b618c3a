/* Hook managers write their hooks again at every install, and git-lfs adds its own to each clone.
 * Neither is ever given a descriptor for a file in a hooks folder.
 *
 * A hook that exists gets a stand-in in memory, which the command may write, remove and make again.
 * When the command ends, a stand-in that differs from the hook is a violation.
 *
 * A new hook with one of git-lfs's names is opened as a checked file (checked_files.c). The broker
 * puts it on the disk, whole, when one write gives git-lfs's exact text. */
#ifndef QS_HELPER_LINUX_BROKER_HOOKS_H
#define QS_HELPER_LINUX_BROKER_HOOKS_H

#include "helper/linux/broker/call.h"

/* Returns whether `rule`, which may be NULL, refuses the call's place only because it is in a hooks
 * folder. */
bool qs_is_at_hook(qs_call *call, const char *rule);

/* These answer a call for which qs_is_at_hook holds, and return as a handler does. The first three
 * are for a hook that exists, and leave it on the disk as it is. */
long qs_open_hook(qs_call *call, int flags);
long qs_remove_hook(qs_call *call);
long qs_chmod_hook(qs_call *call, mode_t mode);
long qs_open_new_hook(qs_call *call, int flags);

/* Returns whether the command has been told that the hook at the call's place was removed. */
bool qs_is_removed_hook(qs_call *call);

/* Answers a write to QS_CHECKED_FD, or returns QS_CONTINUE if qs_open_new_hook did not give that
 * descriptor. It needs the exclusive tree lock. */
long qs_write_new_hook(qs_call *call);

/* Reports each hook that the command tried to leave changed. Call it once the command has ended. */
void qs_report_hooks(qs_broker *broker);

/* Returns the bytes of memory that the stand-ins take. */
uint64_t qs_tally_hooks(qs_broker *broker);

#endif
