/* The supervisor's end of its link to the gateway. The broker sends connections over the same link
 * (broker/redirect.h). */
#ifndef QS_HELPER_LINUX_COMMAND_GATEWAY_CLIENT_H
#define QS_HELPER_LINUX_COMMAND_GATEWAY_CLIENT_H

#include "helper/linux/command/recorder.h"
#include "ipc/linux_spec.h"

/* Where the broker cannot redirect every connection, has the gateway serve as the command's proxy.
 * It adds the variables that the command needs for the network, in `arena`, and sets `*proxy_port`,
 * to 0 if there is no proxy. Returns false with `err` set on failure. */
bool qs_open_command_proxy(const qs_spec *spec, int link, qs_arena *arena, qs_strings *variables,
                           unsigned *proxy_port, qs_error *err);

/* Records what the gateway has refused so far, without blocking. Returns false once the link has
 * closed. */
bool qs_read_gateway_refusals(int link, qs_recorder *recorder);

#endif
