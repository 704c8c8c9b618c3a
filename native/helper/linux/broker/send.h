/* sendto, sendmsg and sendmmsg, which can name a destination with each datagram. */
#ifndef QS_HELPER_LINUX_BROKER_SEND_H
#define QS_HELPER_LINUX_BROKER_SEND_H

#include "helper/linux/broker/call.h"

qs_handler qs_on_send;

/* Handles a clone that makes two processes share one descriptor table. */
qs_handler qs_on_shared_descriptors;

#endif
