/* The roles of the helper executable on macOS. Each function returns its exit code.
 *
 *   host -> session helper -> supervisor -> sandbox-exec -> exec stub -> the command
 *
 * A session has one session helper, and each command a supervisor, both outside the sandbox. The
 * exec stub waits inside it, so that starting a command is one message and an exec. */
#ifndef QS_HELPER_DARWIN_ROLES_H
#define QS_HELPER_DARWIN_ROLES_H

#include "ipc/wire.h"

/* A slot's descriptors, and the socket on which its supervisor hears of denials. */
enum { QS_FD_CHANNEL, QS_FD_STDIN, QS_FD_STDOUT, QS_FD_STDERR, QS_FD_DENIALS, QS_FD_COUNT };

/* The session helper and the exec stub take their orders here. The exec stub's streams follow. */
enum { QS_CONTROL_FD = 3, QS_EXEC_STUB_FDS = QS_CONTROL_FD + 4 };

/* What a supervisor is given by the session helper. */
typedef struct {
  const char *helper, *folder;
  const char *mark, *session_mark; /* see qs_has_mark */
  int fds[QS_FD_COUNT];
} qs_slot_ends;

int qs_session_helper_main(const char *helper);
int qs_supervisor_main(qs_reader order, qs_slot_ends *slot);

/* Sends QS_STARTED once it is inside the sandbox, and has found `closed_ports` out of reach (see
 * host_ports.h). It then receives a frame with the program's path
 * and a qs_start. A successful exec closes its socket. Otherwise it sends QS_FAILED. */
int qs_exec_stub_main(const char *closed_ports);

/* Tries what a sandbox should allow and refuse, such as connecting to the host's `port`. With
 * "rules" the exit code is as in ipc/proxy_only_orders.h. With "features" it is QS_TRIED and those
 * of plans/darwin.h that were seen to work. */
int qs_selftest_main(const char *what, const char *port);

/* Joins stdin and stdout to a server, through the command's proxy. */
int qs_connect_main(const char *host, const char *port);

#endif
