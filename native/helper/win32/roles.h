/* The roles of the helper executable on Windows. Each function returns its exit code.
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

/* Sends QS_STARTED with its proxy port once it is ready. `relay` names the pipe for that port, or
 * is "-" for none. It then receives a QS_START with the program, command line, cwd and environment,
 * and answers QS_STARTED with the process id, or QS_FAILED. After that it takes QS_SIGNAL frames,
 * and ends with the command's exit code. */
int qs_exec_stub_main(HANDLE control, const char *relay);

/* Joins what comes over the pipe `relay` to a port inside the sandbox. */
int qs_expose_main(const char *relay, unsigned port);

/* Tries the rules, such as connecting to the host's `port`, or tries to exceed the limit that
 * `what` names. ipc/proxy_only_orders.h describes the exit code. */
int qs_selftest_main(const char *what, unsigned port);

#endif
