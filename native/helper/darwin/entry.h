/* Starts the exec stub in the sandbox, and later has it exec the command. */
#ifndef QS_HELPER_DARWIN_ENTRY_H
#define QS_HELPER_DARWIN_ENTRY_H

#include <sys/types.h>

#include "helper/darwin/host_ports.h"
#include "helper/darwin/roles.h"
#include "ipc/protocol.h"
#include "ipc/proxy_only_orders.h"

typedef struct {
  pid_t pid; /* or 0 */
  int line;  /* a socket to it, open until the command has started */
} qs_exec_stub;

/* The part of a profile that depends on the moment at which its command starts. */
typedef struct {
  qs_loopback_rules loopback;
  bool git_by_name;
} qs_conditions;

/* Starts the stub, and returns once it is waiting inside the sandbox. `terminal` is the command's
 * pty, or -1 to use the slot's pipes. Returns false with `err` set. The caller reaps the stub if it
 * has a pid, also after a failure. */
bool qs_start_exec_stub(const qs_slot_ends *slot, const qs_order *order,
                        const qs_conditions *conditions, int terminal, qs_exec_stub *stub,
                        qs_error *err);

/* Sends the stub its command, and returns once that runs. Returns false, with `err` set, if it
 * could not start. */
bool qs_start_command(const qs_slot_ends *slot, const qs_order *order, qs_exec_stub *stub,
                      qs_start start, qs_error *err);

/* Removes the file that qs_start_command makes for a long script. */
void qs_remove_script(const qs_slot_ends *slot);

#endif
