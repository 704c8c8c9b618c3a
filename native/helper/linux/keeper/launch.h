/* Starts launchers, all in one network: that of the session's first. */
#ifndef QS_KEEPER_LAUNCH_H
#define QS_KEEPER_LAUNCH_H

#include "base/wire.h"
#include "helper/linux/keeper/network.h"

/* `launch` is as spec.h describes it. Blocks until the launcher is ready, and returns the socket to
 * it, whose closing ends it; or -1. */
int qs_launch(qs_session_network *network, const char *session_folder, qs_reader launch,
              qs_error *err);

#endif
