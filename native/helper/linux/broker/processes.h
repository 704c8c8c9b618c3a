/* Calls that start a program, or act on another process. */
#ifndef QS_HELPER_LINUX_BROKER_PROCESSES_H
#define QS_HELPER_LINUX_BROKER_PROCESSES_H

#include "helper/linux/broker/call.h"

qs_handler qs_on_exec, qs_on_process, qs_on_affinity;

#endif
