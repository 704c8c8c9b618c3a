/* A command in a container: its slot's descriptors as channels, and its connections. */
#ifndef QS_HELPER_LINUX_CONTAINER_COMMANDS_H
#define QS_HELPER_LINUX_CONTAINER_COMMANDS_H

#include "ipc/linux_spec.h"

/* Orders a slot from the session helper. Its channel, stdin, stdout and stderr get `id` and the
 * next three. `order` is: bytes policy; text PATH; number whether to watch reads, report them, make
 * a terminal, and ask. */
void qs_run_in_container(int session_helper, const qs_features *features, uint64_t id,
                         qs_reader order);

#endif
