/* Paths outside the command's writable folders that the user opens to it while it runs.
 *
 * The mounts and Landlock cannot be widened under a command. So a call on such a path is handled
 * again on a thread that Landlock does not hold, and acts on the host's own folder, which the
 * session helper has opened. A path that the mounts hide is also mounted, for the command to read.
 * The command is never given one of the host's folders, from which ".." would lead anywhere. */
#ifndef QS_HELPER_LINUX_BROKER_OUTSIDE_H
#define QS_HELPER_LINUX_BROKER_OUTSIDE_H

#include "helper/linux/broker/call.h"

/* Gets ready for a yes about `path`, and returns whether one could let the command write there, or
 * with `vacant` make a new entry. It waits for the session helper, so the call must hold no lock.
 */
bool qs_prepare_outside(qs_call *call, const char *path, bool vacant);

/* Returns the prepared path that holds `path` if the user has allowed it, and otherwise NULL. */
const qs_outside_path *qs_outside_holder(qs_broker *broker, const char *path);

/* For a call that has resolved `place` with the outcome `found`, and will follow no symlink from
 * it. If the user has opened the place, it has the call handled again by qs_handle_outside, or in
 * there moves the place to the host's folder. Returns the outcome for the place as it is now. */
int qs_step_outside(qs_call *call, qs_place *place, int found);

/* Runs `handle` for a call whose `outside` is set. If it cannot, it sets the call's `result`. */
void qs_handle_outside(qs_call *call, void (*handle)(void *call));

#endif
