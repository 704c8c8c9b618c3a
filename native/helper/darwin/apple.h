/* The calls of the helper that only macOS has. */
#ifndef QS_HELPER_DARWIN_APPLE_H
#define QS_HELPER_DARWIN_APPLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* The paths of sandbox-exec and log. */
extern const char *const qs_sandbox_exec, *const qs_log_program;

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
 * one command. No process can leave its sandbox or enter another. */
bool qs_has_mark(pid_t pid, const char *mark);

#endif
