/* A supervisor's requests to the session helper, which is outside the sandbox. */
#ifndef QS_HELPER_LINUX_COMMAND_SESSION_LINK_H
#define QS_HELPER_LINUX_COMMAND_SESSION_LINK_H

#include "ipc/linux_spec.h"

/* Sends one request on the slot's QS_FD_LIFE, with a copy of `given` unless that is -1, and waits
 * for the answer. Any thread may call it. Returns the answer's descriptor, which the caller closes,
 * or -1. If the session helper has gone, it ends this process and so the command. */
int qs_ask_session_helper(int link, qs_order order, const char *text, int given);

#endif
