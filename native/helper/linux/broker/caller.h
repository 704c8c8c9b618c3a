/* A call's arguments, and the memory, descriptors and state of the thread that made it. A function
 * that can fail returns a negative errno. */
#ifndef QS_HELPER_LINUX_BROKER_CALLER_H
#define QS_HELPER_LINUX_BROKER_CALLER_H

#include "helper/linux/broker/call.h"

/* Returns the argument at `index`, counted from 0. qs_rest counts from the layout's `rest`, which
 * the call must have. */
uint64_t qs_argument(const qs_call *call, unsigned index);
uint64_t qs_rest(const qs_call *call, unsigned index);

/* Returns the flags argument, or the layout's fixed flags for a call that has none. */
int qs_flags(const qs_call *call);

/* Returns the caller's descriptor that `path` starts at, or with `second` the one for `path2`. It
 * is AT_FDCWD for a call that has none. */
int qs_folder_argument(const qs_call *call, bool second);

/* These copy exactly `size` bytes from or to the caller's memory and return 0. After a failure a
 * part may have been copied. */
int qs_read_caller(const qs_call *call, uint64_t address, void *out, size_t size);
int qs_write_caller(const qs_call *call, uint64_t address, const void *bytes, size_t size);

/* Copies a string from the caller, or fails with -ENAMETOOLONG if it does not fit. After a failure
 * `out` may lack its NUL. */
int qs_read_string(const qs_call *call, uint64_t address, char *out, size_t size);

/* Copies the call's paths into `path` and `path2`. The layout must have a `path`. */
int qs_read_paths(qs_call *call);

/* Returns a duplicate of the caller's descriptor `fd`, which the handler closes. It fails with
 * -ENOSYS where pidfd_getfd is forbidden. */
int qs_borrow(qs_call *call, int fd);

/* Returns a descriptor for the file behind the caller's `fd`, or for its working folder with
 * AT_FDCWD. It may be O_PATH, and the handler closes it. */
int qs_reach(qs_call *call, int fd);

/* Reads as much of the caller's /proc/PID/status as fits, with a NUL after it. */
int qs_caller_status(qs_call *call, char *text, size_t size);

/* Closes the descriptors that these functions keep from one call to the next. */
void qs_forget_callers(qs_call *call);

#endif
