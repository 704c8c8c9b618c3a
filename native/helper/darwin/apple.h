/* The calls of the helper that only macOS has. */
#ifndef QS_HELPER_DARWIN_APPLE_H
#define QS_HELPER_DARWIN_APPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The paths of the system's programs. */
extern const char *const qs_sandbox_exec, *const qs_log_program, *const qs_netstat,
                                                                     *const qs_nettop;

typedef struct {
  pid_t parent;
  uint64_t threads;
  uint64_t cpu_us; /* its own, and that of the children that it has reaped */
  uint64_t memory; /* bytes, as Activity Monitor counts them */
} qs_process;

/* Stores up to `most` of this user's processes, and returns how many; 0 on failure. */
size_t qs_list_processes(pid_t *pids, size_t most);

/* Fills in `process`. Returns false once it has ended, but still sets `cpu_us` for a zombie. */
bool qs_describe_process(pid_t pid, qs_process *process);

/* Returns whether the process is in a sandbox whose profile has this mark, a name that is unique to
 * one command or session. No process can leave its sandbox or enter another. */
bool qs_has_mark(pid_t pid, const char *mark);

typedef struct {
  uint64_t socket; /* the same in each process that has the socket, and never used again */
  uint16_t port;
} qs_listener;

/* Stores up to `most` of the process's listening TCP sockets, and returns how many. */
size_t qs_listeners_of(pid_t pid, qs_listener *listeners, size_t most);

/* Returns the first of the loopback's `ports` to which this process's sandbox does not refuse TCP,
 * or 0. It sends nothing. */
unsigned qs_first_open_port(const uint16_t *ports, size_t count);

/* Takes the flags and the access list off a file, a folder or a symlink, as far as its owner can.
 */
void qs_unlock(const char *real_path);

#endif
