/* Descriptors, and frames that carry them. A function that fails returns false or -1 with errno
 * set. A descriptor that is passed in stays the caller's. */
#ifndef QS_OS_POSIX_IO_H
#define QS_OS_POSIX_IO_H

#include <sys/types.h>

#include "ipc/wire.h"
#include "os/posix/compat.h"

enum { QS_MOST_PASSED = 24 };

/* Closes `*fd` unless it is negative, and sets it to -1. It leaves errno as it was. */
void qs_close(int *fd);
void qs_close_all(int *fds, size_t count);

/* These work as socket, accept, socketpair and pipe do. The caller closes the results. All close at
 * exec, and those of the first two do not block. */
int qs_new_socket(int family, int type);
int qs_accept(int listener);
bool qs_socket_pair(int ends[2]);
bool qs_pipe(int ends[2]);

/* Writes all the bytes. After a failure some may have been written. */
bool qs_write_all(int fd, const void *bytes, size_t length);

/* Appends what `fd` gives until its end, and fails with EFBIG past `limit` bytes. The caller frees
 * `out`, which after a failure holds what was read. */
bool qs_read_all(int fd, qs_buffer *out, size_t limit);

/* Reads a small file, such as one in /proc, with one read, and puts a NUL after it. Returns the
 * bytes read. After a failure `text` is "". */
ssize_t qs_read_small(int folder, const char *name, char *text, size_t size);

/* Writes `text` to a file that exists, such as a cgroup's. */
bool qs_write_small(int folder, const char *name, const char *text);

/* Returns the number after `label` in `text`, or 0 if there is none. */
uint64_t qs_number_after(const char *text, const char *label, int base);

/* Sends a frame with copies of `fds`, and blocks until it is sent. `count` is at most
 * QS_MOST_PASSED, and an entry of -1 is not passed. */
bool qs_send_frame(int socket, const qs_buffer *frame, const int *fds, size_t count);

/* Blocks for a frame, which replaces what `frame` held. `count` must be the sender's. The caller
 * closes `fds`; those that were not passed are -1, and after a failure all are. */
bool qs_receive_frame(int socket, qs_buffer *frame, int *fds, size_t count);

/* Tells the host, on a slot's channel, why its command did not start. */
void qs_send_failure(int channel, const qs_error *err, bool may_retry);

/* Returns whether `fd` became readable, or its other end closed, within the time. */
bool qs_wait_readable(int fd, int timeout_ms);

/* Returns the monotonic clock in microseconds. */
uint64_t qs_now_us(void);

#endif
