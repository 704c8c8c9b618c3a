/* Devices and /dev/shm. Without namespaces these are the host's, and a command gets only the
 * terminals and the shared memory that it made itself. */
#ifndef QS_HELPER_LINUX_BROKER_DEVICES_H
#define QS_HELPER_LINUX_BROKER_DEVICES_H

#include "helper/linux/broker/call.h"

/* Opens the device at the opened place for the caller, if the policy allows it. It releases the
 * tree lock, and returns as a handler does. */
long qs_open_device(qs_call *call, qs_place *place, int flags);

/* Records that the terminal behind `fd`, which may be either end and stays open, belongs to the
 * command. After a failure the terminal counts as the host's. */
void qs_own_pty(qs_broker *broker, int fd);

/* Returns whether the opened place is a terminal that belongs to the command. */
bool qs_is_own_pty(qs_broker *broker, const qs_place *place);

/* Returns the bytes of the files that the command made in a /dev/shm shared with the host. With
 * `remove` it also deletes them. */
uint64_t qs_tally_shared_memory(qs_broker *broker, bool remove);

#endif
