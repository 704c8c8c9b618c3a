/* The calls of the helper that only macOS has. */
#ifndef QS_HELPER_DARWIN_APPLE_H
#define QS_HELPER_DARWIN_APPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Where the system keeps its two programs. */
extern const char *const qs_sandbox_exec, *const qs_log_program;

typedef struct {
  pid_t parent;
  uint64_t threads;
  uint64_t cpu_us; /* its own, and that of the children that it has reaped */
  uint64_t memory; /* bytes, as Activity Monitor counts them */
} qs_process;

/* Stores up to `most` of this user's processes, and returns how many; 0 on failure. */
size_t qs_list_processes(pid_t *pids, size_t most);

/* False once it has ended. While it waits to be reaped, `cpu_us` is set all the same. */
bool qs_describe_process(pid_t pid, qs_process *process);

/* Whether it is in a sandbox whose profile has this mark. No process can leave one or enter
 * another.
 */
bool qs_bears_mark(pid_t pid, const char *mark);

#endif
