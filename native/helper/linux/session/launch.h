/* Starts launchers. All of a session's launchers share the network of its first. */
#ifndef QS_HELPER_LINUX_SESSION_LAUNCH_H
#define QS_HELPER_LINUX_SESSION_LAUNCH_H

#include "helper/linux/session/network.h"
#include "ipc/wire.h"

/* Starts a launcher from `launch`, which ipc/linux_spec.h describes, and blocks until it is ready.
 * Returns the socket to it, which the caller closes to end it, or -1 with `err` set. */
int qs_launch(qs_session_network *network, const char *session_folder, qs_reader launch,
              qs_error *err);

#endif
