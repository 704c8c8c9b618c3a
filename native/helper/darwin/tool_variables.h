/* The variables through which a command's programs find their way under Seatbelt. */
#ifndef QS_HELPER_DARWIN_TOOL_VARIABLES_H
#define QS_HELPER_DARWIN_TOOL_VARIABLES_H

#include "ipc/proxy_only_orders.h"

/* Holds "PORT:PASSWORD" of the command's proxy, for the helper's `connect`. */
#define QS_PROXY_VARIABLE "QIMING_SANDBOX_PROXY"

/* Returns, in `arena`, `given` with those variables. A value of the caller's own stays. */
qs_strings qs_with_tool_variables(qs_arena *arena, const qs_order *order, const char *helper,
                                  const qs_strings *given);

#endif
