/* Calls that change a file without opening it: its size, mode, owner, times, xattrs and flags.
 * Landlock covers none of these but the size, so the broker alone stands in their way. */
#ifndef QS_HELPER_LINUX_BROKER_ATTRIBUTES_H
#define QS_HELPER_LINUX_BROKER_ATTRIBUTES_H

#include "helper/linux/broker/call.h"

qs_handler qs_on_truncate, qs_on_chmod, qs_on_chown, qs_on_times, qs_on_xattr, qs_on_file_ioctl;

#endif
