#include "os/posix/io.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "ipc/protocol.h"

void qs_close(int *fd) {
  int cause = errno;
  if (*fd >= 0) close(*fd);
  *fd = -1;
  errno = cause;
}

void qs_close_all(int *fds, size_t count) {
  for (size_t i = 0; i < count; i++) qs_close(&fds[i]);
}

#ifdef __APPLE__
/* macOS sets these only afterwards. libuv starts the app's children with CLOEXEC_DEFAULT. */
static int settle(int fd, bool blocks) {
  const int on = 1;
  if (fd < 0) return fd;
  setsockopt(fd, SOL_SOCKET, SO_NOSIGPIPE, &on, sizeof on);
  fcntl(fd, F_SETFD, FD_CLOEXEC);
  if (!blocks && fcntl(fd, F_SETFL, O_NONBLOCK) != 0) qs_close(&fd);
  return fd;
}

int qs_new_socket(int family, int type) {
  return settle(socket(family, type, 0), false);
}

int qs_accept(int listener) {
  return settle(accept(listener, NULL, NULL), false);
}

bool qs_socket_pair(int ends[2]) {
  return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && settle(ends[0], true) >= 0 &&
         settle(ends[1], true) >= 0;
}

bool qs_pipe(int ends[2]) {
  return pipe(ends) == 0 && settle(ends[0], true) >= 0 && settle(ends[1], true) >= 0;
}
#else
int qs_new_socket(int family, int type) {
  return socket(family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
}

int qs_accept(int listener) {
  return accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
}

bool qs_socket_pair(int ends[2]) {
  return socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0;
}

bool qs_pipe(int ends[2]) {
  return pipe2(ends, O_CLOEXEC) == 0;
}
#endif

bool qs_write_all(int fd, const void *bytes, size_t length) {
  for (size_t done = 0; done < length;) {
    ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, length - done));
    if (wrote < 0) return false;
    done += (size_t)wrote;
  }
  return true;
}

bool qs_read_all(int fd, qs_buffer *out, size_t limit) {
  while (qs_buffer_reserve(out, 4096)) {
    size_t room = out->capacity - out->length - 1;
    ssize_t got = TEMP_FAILURE_RETRY(read(fd, out->data + out->length, room));
    if (got <= 0) return got == 0;
    out->length += (size_t)got;
    out->data[out->length] = '\0';
    if (out->length > limit) break;
  }
  errno = out->failed ? ENOMEM : EFBIG;
  return false;
}

ssize_t qs_read_small(int folder, const char *name, char *text, size_t size) {
  assert(size > 0);
  int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  ssize_t got = fd < 0 ? -1 : TEMP_FAILURE_RETRY(read(fd, text, size - 1));
  text[got < 0 ? 0 : got] = '\0';
  qs_close(&fd);
  return got;
}

bool qs_write_small(int folder, const char *name, const char *text) {
  int fd = openat(folder, name, O_WRONLY | O_CLOEXEC);
  bool wrote = fd >= 0 && qs_write_all(fd, text, strlen(text));
  qs_close(&fd);
  return wrote;
}

uint64_t qs_number_after(const char *text, const char *label, int base) {
  const char *at = strstr(text, label);
  return at ? strtoull(at + strlen(label), NULL, base) : 0;
}

typedef union {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(sizeof(int) * QS_MOST_PASSED)];
} rights;

/* Where descriptors may come, a frame follows a word with a bit for each that does. */
bool qs_send_frame(int socket, const qs_buffer *frame, const int *fds, size_t count) {
  assert(count <= QS_MOST_PASSED);
  if (frame->failed) {
    errno = ENOMEM;
    return false;
  }
  uint32_t present = 0;
  size_t passed = 0;
  rights control = {0};
  for (size_t i = 0; i < count; i++) {
    if (fds[i] < 0) continue;
    present |= 1U << i;
    memcpy(CMSG_DATA(&control.header) + sizeof(int) * passed++, &fds[i], sizeof(int));
  }
  control.header.cmsg_len = CMSG_LEN(sizeof(int) * passed);
  control.header.cmsg_level = SOL_SOCKET;
  control.header.cmsg_type = SCM_RIGHTS;
  struct iovec parts[] = {{&present, count ? sizeof present : 0}, {frame->data, frame->length}};
  struct msghdr message = {.msg_iov = parts, .msg_iovlen = QS_COUNT(parts)};
  if (passed) {
    message.msg_control = &control;
    message.msg_controllen = CMSG_SPACE(sizeof(int) * passed);
  }
  ssize_t sent = TEMP_FAILURE_RETRY(sendmsg(socket, &message, MSG_NOSIGNAL));
  if (sent < (ssize_t)parts[0].iov_len) return false;
  for (size_t done = (size_t)sent - parts[0].iov_len; done < frame->length; done += (size_t)sent) {
    sent = TEMP_FAILURE_RETRY(send(socket, frame->data + done, frame->length - done, MSG_NOSIGNAL));
    if (sent < 0) return false;
  }
  return true;
}

static bool receive_exactly(int socket, qs_buffer *out, size_t length) {
  errno = ENOMEM;
  if (!qs_buffer_reserve(out, length)) return false;
  while (length > 0) {
    ssize_t got = TEMP_FAILURE_RETRY(recv(socket, out->data + out->length, length, 0));
    if (got == 0) errno = EPIPE;
    if (got <= 0) return false;
    out->length += (size_t)got;
    length -= (size_t)got;
  }
  return true;
}

static bool receive_descriptors(int socket, int *fds, size_t count) {
  uint32_t present = 0;
  rights control = {0};
  struct iovec part = {&present, sizeof present};
  struct msghdr message = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  ssize_t got = TEMP_FAILURE_RETRY(recvmsg(socket, &message, MSG_CMSG_CLOEXEC | MSG_WAITALL));
  if (got == 0) errno = EPIPE;
  if (got <= 0) return false;
  int came[QS_MOST_PASSED];
  size_t came_count = 0, used = 0;
  if (message.msg_controllen > 0 && control.header.cmsg_type == SCM_RIGHTS)
    came_count = (control.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
  memcpy(came, CMSG_DATA(&control.header), came_count * sizeof(int));
  bool whole = got == sizeof present;
  for (size_t i = 0; i < count; i++) {
    if (!(present & 1U << i)) continue;
    if (used < came_count) fds[i] = came[used++];
    whole = whole && fds[i] >= 0;
  }
  qs_close_all(came + used, came_count - used);
  errno = EMFILE;
  return whole;
}

bool qs_receive_frame(int socket, qs_buffer *frame, int *fds, size_t count) {
  assert(count <= QS_MOST_PASSED);
  for (size_t i = 0; i < count; i++) fds[i] = -1;
  qs_buffer_truncate(frame, 0);
  if ((count == 0 || receive_descriptors(socket, fds, count)) &&
      receive_exactly(socket, frame, QS_FRAME_HEADER)) {
    size_t size = qs_frame_size(frame->data);
    errno = EPROTO;
    if (size && receive_exactly(socket, frame, size - QS_FRAME_HEADER)) return true;
  }
  qs_close_all(fds, count);
  return false;
}

void qs_send_failure(int channel, const qs_error *err, bool may_retry) {
  qs_buffer frame = {0};
  qs_put_failure(&frame, err, may_retry);
  qs_send_frame(channel, &frame, NULL, 0);
  qs_buffer_free(&frame);
}

bool qs_wait_readable(int fd, int timeout_ms) {
  struct pollfd wanted = {fd, POLLIN, 0};
  return TEMP_FAILURE_RETRY(poll(&wanted, 1, timeout_ms)) > 0;
}

uint64_t qs_now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}
