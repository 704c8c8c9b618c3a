/* What a handler can ask of the loop in broker.c that receives calls and answers them. */
#ifndef QS_HELPER_LINUX_BROKER_DISPATCH_H
#define QS_HELPER_LINUX_BROKER_DISPATCH_H

#include "helper/linux/broker/call.h"

/* Releases the tree lock, and installs `fd` in the caller as descriptor `number`, or as the lowest
 * free one if that is -1. `fd` is closed, also on failure. Set `runnable` if the caller may execute
 * the file at once. Returns as a handler does. */
long qs_give_descriptor(qs_call *call, int fd, int number, bool close_on_exec, bool runnable);

/* Releases the tree lock, and lets another thread take the calls that follow. Call it before
 * anything slow. */
void qs_may_block(qs_call *call);

/* Calls qs_may_block, then repeats `attempt`, which may block, until it returns something other
 * than -EINTR, and returns that. It gives up with -EINTR if the caller is gone, and with
 * -QS_ERESTARTSYS if the caller has a signal to handle. */
long qs_wait_for(qs_call *call, long (*attempt)(void *context), void *context);

#endif
