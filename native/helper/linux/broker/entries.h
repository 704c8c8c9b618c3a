/* Calls that make, remove and move a folder's entries. A call that would fail anyway fails as it
 * would outside, and is no violation: `mkdir -p` tries every folder above its target. */
#ifndef QS_HELPER_LINUX_BROKER_ENTRIES_H
#define QS_HELPER_LINUX_BROKER_ENTRIES_H

#include "helper/linux/broker/call.h"

qs_handler qs_on_mkdir, qs_on_mknod, qs_on_symlink, qs_on_unlink, qs_on_rename, qs_on_link;

#endif
