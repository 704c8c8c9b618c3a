/* Puts a layer's folders in place inside a sandbox that bubblewrap has set up. */
#ifndef QS_HELPER_LINUX_LAYER_ATTACH_H
#define QS_HELPER_LINUX_LAYER_ATTACH_H

#include "ipc/layer_mounts.h"

/* Moves this process to a mount namespace of its own, and makes the mounts there. `server` is the
 * socket from qs_request_overlays, or -1 if no mount is an overlay. `*lock` gets a descriptor that
 * must stay open while the mounts are in use, or -1.
 *
 * Returns false if any mount failed. The namespace is then half made, and must run no command. */
bool qs_attach_layer(const qs_layer_mounts *mounts, int server, int *lock);

#endif
