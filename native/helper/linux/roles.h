/* The parts that the one helper executable plays. Each returns its exit code.
 *
 *   host -> session helper -> (bubblewrap) -> launcher -> supervisor -> the command
 *
 * A session has one session helper, outside the sandbox. Each set of mounts has one launcher,
 * inside it. Each command has one supervisor, which confines it, brokers its calls and ends it. */
#ifndef QS_HELPER_LINUX_ROLES_H
#define QS_HELPER_LINUX_ROLES_H

#include <stdbool.h>
#include <stdint.h>

#include "ipc/wire.h"

/* These two serve the requests that arrive on QS_CONTROL_FD. */
int qs_session_helper_main(bool in_container);
int qs_launcher_main(bool isolated);

/* Supervises one command. `request` is the body of a QS_FORK frame, and `fds` came with it.
 * `launcher_alive` is a pipe that closes when the launcher ends. */
int qs_supervisor_main(qs_reader request, int *fds, int launcher_alive, bool own_namespaces);

/* Runs as process 1 of a container, where it stands in for the host. It picks one of `shells`. */
int qs_container_init_main(char **shells);

/* Finds out which of the kernel features that the broker needs are there. */
int qs_features_main(void);

/* Runs as a sandboxed command, and tries to reach the file `outside` and a port of the host's. */
int qs_selftest_main(const char *outside, const char *port);

#endif
