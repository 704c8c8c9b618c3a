/* The one process that mounts a layer's overlays.
 *
 * The kernel does not let an upper folder be mounted twice, and a workspace may have several
 * launchers, sessions and apps. So the first session helper that needs an overlay starts a server,
 * which mounts it in namespaces of its own and gives each launcher a copy of that mount. The server
 * ends when its last launcher has.
 *
 * A client sends one frame with its qs_layer_mounts. The server answers with a frame that carries
 * the layer's lock, then with one for each overlay, in order. After that, any byte from the client
 * asks the server to forget what the overlays remember of the user's caches. */
#ifndef QS_HELPER_LINUX_LAYER_OVERLAY_SERVER_H
#define QS_HELPER_LINUX_LAYER_OVERLAY_SERVER_H

#include "ipc/layer_mounts.h"

/* Connects to the layer's server, starting it if there is none, and asks for the overlays among
 * `mounts`. Returns the socket, which the caller closes, or -1. The caller has one thread. */
int qs_request_overlays(const qs_layer_mounts *mounts);

#endif
