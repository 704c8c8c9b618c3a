/* Starts a program without copying this process, which may be a large app. */
#ifndef QS_OS_POSIX_SPAWN_H
#define QS_OS_POSIX_SPAWN_H

#include <stddef.h>
#include <sys/types.h>

/* The child gets a session of its own, default signals, `environment` (NULL for none), and `fds` as
 * its only descriptors, with /dev/null for -1. Returns its pid, or -1 with errno set. */
pid_t qs_spawn(const char *const *argv, const char *const *environment, const int *fds,
               size_t count);

/* Waits for a child to close its end of `socket`, and kills it if the time runs out. It then reaps
 * the child and returns its wait status. */
int qs_wait_for_child(pid_t pid, int socket, int timeout_ms);

#endif
