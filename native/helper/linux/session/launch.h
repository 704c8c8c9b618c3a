/* Starts launchers, all in one network: that of the session's first. */
#ifndef QS_HELPER_LINUX_SESSION_LAUNCH_H
#define QS_HELPER_LINUX_SESSION_LAUNCH_H

#include "helper/linux/session/network.h"
#include "ipc/wire.h"

/* `launch` is as spec.h describes it. Blocks until the launcher is ready, and returns the socket to
 * it, whose closing ends it; or -1. */
int qs_launch(qs_session_network *network, const char *session_folder, qs_reader launch,
              qs_error *err);

#endif
