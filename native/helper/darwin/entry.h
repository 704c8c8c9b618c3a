/* Gets a process into the sandbox, and later has it become the command. */
#ifndef QS_HELPER_DARWIN_ENTRY_H
#define QS_HELPER_DARWIN_ENTRY_H

#include <sys/types.h>

#include "helper/darwin/roles.h"
#include "ipc/protocol.h"
#include "ipc/proxy_only_orders.h"

typedef struct {
  pid_t pid; /* or 0 */
  int line;  /* to it, until the command has started */
} qs_exec_stub;

/* Returns once it waits inside. `terminal` is the command's, or -1 for the post's pipes. */
bool qs_start_exec_stub(const qs_post *post, const qs_order *order, int terminal,
                        qs_exec_stub *exec_stub, qs_error *err);

/* Returns once the command runs. */
bool qs_start_command(const qs_post *post, const qs_order *order, qs_exec_stub *exec_stub,
                      qs_start start, qs_error *err);

#endif
