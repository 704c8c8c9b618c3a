/* Descriptors, and frames that carry them. On failure errno is set. */
#ifndef QS_OS_POSIX_IO_H
#define QS_OS_POSIX_IO_H

#include <sys/types.h>

#include "ipc/wire.h"
#include "os/posix/compat.h"

enum { QS_MOST_PASSED = 24 };

/* Closes `*fd` unless it is -1, and makes it so. Keeps errno. */
void qs_close(int *fd);
void qs_close_all(int *fds, size_t count);

/* As socket, accept, socketpair and pipe. Each closes at exec, and the first two do not block. */
int qs_new_socket(int family, int type);
int qs_accept(int listener);
bool qs_socket_pair(int ends[2]);
bool qs_pipe(int ends[2]);

bool qs_write_all(int fd, const void *bytes, size_t length);

/* Appends what `fd` gives until its end. Fails with EFBIG past `limit` bytes. */
bool qs_read_all(int fd, qs_buffer *out, size_t limit);

/* One read of a small file, such as those of /proc, with a NUL after it. Returns its size or -1. */
ssize_t qs_read_small(int folder, const char *name, char *text, size_t size);
bool qs_write_small(int folder, const char *name, const char *text);

/* The number after `label` in `text`; 0 if there is none. */
uint64_t qs_number_after(const char *text, const char *label, int base);

/* Both block. `fds` has `count` places, with -1 for those that are not passed. */
bool qs_send_frame(int socket, const qs_buffer *frame, const int *fds, size_t count);
bool qs_receive_frame(int socket, qs_buffer *frame, int *fds, size_t count);

/* Tells the host, on a slot's channel, why its command did not start. */
void qs_send_failure(int channel, const qs_error *err, bool may_retry);

/* Whether `fd` became readable, or its other end closed, within the time. */
bool qs_wait_readable(int fd, int timeout_ms);

uint64_t qs_now_us(void);

#endif
