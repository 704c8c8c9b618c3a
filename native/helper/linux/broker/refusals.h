/* Reports a refused call as a violation, after asking the user if the policy says to ask. */
#ifndef QS_HELPER_LINUX_BROKER_REFUSALS_H
#define QS_HELPER_LINUX_BROKER_REFUSALS_H

#include "helper/linux/broker/call.h"

/* Reports a refusal and returns -EACCES. For a failure (guard/linux/failure.h) it reports nothing,
 * and returns the negative errno. The strings are copied. If the user then allows a write, the
 * handler runs again, so it must not have changed anything yet. */
long qs_refuse(qs_call *call, qs_operation operation, const char *target, const char *rule);

/* Asks the user about the write that the handler has just refused, if any. Returns whether to run
 * the handler again. If the wait is interrupted, that error replaces `*result`. */
bool qs_reconsider(qs_call *call, long *result);

/* Works as qs_refuse does, but asks at once, and returns 0 if the user allows the connection. */
long qs_refuse_connection(qs_call *call, const char *target, const char *rule);

#endif
