/* Files that git writes in place and that only their content makes safe: ".git" pointers,
 * "commondir", and the config of a repository that is being copied.
 *
 * The command gets a read-only descriptor with the one number whose writes the filter holds back.
 * Each write is checked and then made here. A write through any other number, or by another call,
 * fails. */
#ifndef QS_HELPER_LINUX_BROKER_CHECKED_FILES_H
#define QS_HELPER_LINUX_BROKER_CHECKED_FILES_H

#include "helper/linux/broker/call.h"

/* Handles write, ftruncate, sendfile and copy_file_range on QS_CHECKED_FD. */
qs_handler qs_on_checked_write;

/* Opens the call's place, which has a git role, for writing. It needs the exclusive tree lock, and
 * returns as a handler does. */
long qs_open_checked(qs_call *call, qs_git_role role, bool exists, int flags, mode_t mode);

/* Returns whether QS_CHECKED_FD is free in the caller, and the caller is likely to write through
 * it. After a yes, the broker checks writes to that descriptor. */
bool qs_can_check_writes(qs_call *call);

/* Returns the result of a call other than `write` on a checked file of `length` bytes. The file is
 * not changed. */
long qs_answer_other_write(const qs_call *call, size_t length);

#endif
