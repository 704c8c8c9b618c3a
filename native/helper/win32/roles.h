/* The roles of the helper executable on Windows. Each function returns its exit code.
 *
 *   host -> session helper, with a supervising thread for each command -> exec stub -> the command
 *
 * A session has one session helper, outside the sandbox. An exec stub waits inside, in the
 * command's job. It sets up the console, relays the network and starts the command, so the session
 * helper does not trust it.
 *
 * Only an account's own process can start another with no privilege, so there the exec stubs come
 * from a launcher: see account/launcher.h.
 */
#ifndef QS_HELPER_WIN32_ROLES_H
#define QS_HELPER_WIN32_ROLES_H

#include "os/win32/system.h"

int qs_session_helper_main(HANDLE control);

/* Sends QS_STARTED with its proxy port once it is ready. `relay` names the pipe for that port, or
 * is "-" for none. `first_port` is as in qs_listen_on_loopback. It then receives a QS_START with
 * the program, command line, cwd and environment, and answers QS_STARTED with the process id, or
 * QS_FAILED. After that it takes QS_SIGNAL frames, and ends with the command's exit code. */
int qs_exec_stub_main(HANDLE control, const char *relay, unsigned first_port);

/* Starts the launcher with a restricted token. `user` is the SID of the user whose account this is.
 * The launcher's control pipe is the standard input. */
int qs_logon_main(const char *user);
int qs_launcher_main(HANDLE control);

/* Makes or removes the accounts. `words`, which end with NULL, are "remove", "silent", both in that
 * order, or neither. It returns 0, ERROR_CANCELLED for a declined prompt, or another number after
 * printing one sentence. */
int qs_setup_main(char **words);

/* Joins what comes over the pipe `relay` to a port inside the sandbox. */
int qs_expose_main(const char *relay, unsigned port);

/* Tries the rules, such as connecting to the host's `port`, or tries to exceed the limit that
 * `what` names. ipc/proxy_only_orders.h describes the exit code. */
int qs_selftest_main(const char *what, unsigned port);

#endif
