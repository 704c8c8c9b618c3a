/* open and its relatives. Opens for reading come here only under a policy that watches them. */
#ifndef QS_HELPER_LINUX_BROKER_OPEN_H
#define QS_HELPER_LINUX_BROKER_OPEN_H

#include "helper/linux/broker/call.h"

qs_handler qs_on_open;

#endif
