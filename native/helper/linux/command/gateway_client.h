/* The supervisor's end of its link to the gateway, but for the connections, which the broker makes.
 */
#ifndef QS_HELPER_LINUX_COMMAND_GATEWAY_CLIENT_H
#define QS_HELPER_LINUX_COMMAND_GATEWAY_CLIENT_H

#include "helper/linux/command/recorder.h"
#include "ipc/linux_spec.h"

/* Where connections cannot all be redirected, has the gateway serve the command as its proxy. Adds
 * the variables that the command needs to get out, and sets `proxy_port`, to 0 for no proxy. */
bool qs_open_command_proxy(const qs_spec *spec, int link, qs_arena *arena, qs_strings *variables,
                           unsigned *proxy_port, qs_error *err);

/* Notes what the gateway has refused so far. False once the link has closed. */
bool qs_read_gateway_refusals(int link, qs_recorder *recorder);

#endif
