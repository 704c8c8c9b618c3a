/* The parts that the one helper executable plays. Each returns its exit code.
 *
 *   host -> session helper, with a supervising thread for each command -> exec stub -> the command
 *
 * A session has one session helper, outside the sandbox. An exec stub waits inside, in the
 * command's job. It sets up the console, relays the network and starts the command, so the session
 * helper does not trust it.
 */
#ifndef QS_HELPER_WIN32_ROLES_H
#define QS_HELPER_WIN32_ROLES_H

#include "os/win32/system.h"

int qs_session_helper_main(HANDLE control);

/* Says QS_STARTED with its proxy's port once it is ready; `relay` is the pipe for that, or "-".
 * Takes a QS_START of texts program, line and cwd, and strings environment. Says QS_STARTED with
 * the command's id, or QS_FAILED. Then takes QS_SIGNAL, and ends with the command's exit code. */
int qs_exec_stub_main(HANDLE control, const char *relay);

/* Joins what comes over the pipe `relay` to a port inside the sandbox. */
int qs_expose_main(const char *relay, unsigned port);

/* `port` is one of the host's. */
int qs_selftest_main(const char *what, unsigned port);

#endif
