#include "helper/linux/broker/send.h"

#include <signal.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/inet_sockets.h"
#include "helper/linux/broker/sockets.h"
#include "helper/linux/broker/unix_sockets.h"
#include "os/posix/io.h"

enum { MOST_BYTES = 16 << 20, MOST_CONTROL = 65536, MOST_RIGHTS = 253, MOST_MESSAGES = 64 };

typedef struct {
  const qs_socket *socket;
  int flags;
  qs_address address;
  struct iovec data; /* what is left to send */
  struct msghdr header;
  long sent;
  int rights[MOST_RIGHTS];
  size_t right_count;
} message;

/* A clone that shares descriptors with a new process, as LeakSanitizer's does. It is noted before
 * it happens, and for the rest of the command. Its flags are in a register, so they cannot change.
 */
long qs_on_shared_descriptors(qs_call *call) {
  call->broker->descriptors_shared = true;
  return QS_CONTINUE;
}

/* Whether nobody can swap the caller's descriptor for one that takes an address. The threads are
 * counted first: a second one could share the descriptors with a new process, and then end. */
static bool caller_is_alone(qs_call *call) {
  char status[4096];
  return qs_caller_status(call, status, sizeof status) == 0 &&
         qs_number_after(status, "\nThreads:", 10) == 1 && !call->broker->descriptors_shared;
}

static long read_data(qs_call *call, const struct iovec *parts, size_t count, message *m) {
  size_t total = 0, done = 0;
  for (size_t i = 0; i < count; i++) {
    if (parts[i].iov_len > SSIZE_MAX) return -EINVAL;
    total += parts[i].iov_len < MOST_BYTES ? parts[i].iov_len : MOST_BYTES + 1;
  }
  if (total > MOST_BYTES && m->socket->type != SOCK_STREAM) return -EMSGSIZE;
  /* A stream may take less than it is offered, and takes little at a time when it must not wait. */
  size_t most = m->socket->blocking || m->socket->type != SOCK_STREAM ? MOST_BYTES : 256 << 10;
  if (total > most) total = most;
  char *bytes = qs_arena_alloc(&call->check.arena, total + 1);
  long result = bytes ? 0 : -ENOMEM;
  for (size_t i = 0; result == 0 && i < count && done < total; i++) {
    size_t size = parts[i].iov_len < total - done ? parts[i].iov_len : total - done;
    result = qs_read_caller(call, (uintptr_t)parts[i].iov_base, bytes + done, size);
    done += size;
  }
  m->data = (struct iovec){bytes, total};
  return result;
}

/* The descriptors and the process that a message names are the caller's; make them ours. */
static long translate_control(qs_call *call, message *m) {
  const char *end = (char *)m->header.msg_control + m->header.msg_controllen;
  /* Stepped by hand, exactly as the kernel will: a part that we skipped would pass our own files.
   */
  for (char *at = m->header.msg_control; end - at >= (ptrdiff_t)sizeof(struct cmsghdr);) {
    struct cmsghdr *part = (struct cmsghdr *)(void *)at;
    if (part->cmsg_len < sizeof *part || part->cmsg_len > (size_t)(end - at)) return -EINVAL;
    size_t count = (part->cmsg_len - sizeof *part) / sizeof(int);
    int *numbers = (int *)(void *)CMSG_DATA(part);
    at += CMSG_ALIGN(part->cmsg_len);
    if (part->cmsg_level != SOL_SOCKET) continue;
    if (part->cmsg_type == SCM_CREDENTIALS && count > 0) numbers[0] = getpid();
    for (size_t i = 0; part->cmsg_type == SCM_RIGHTS && i < count; i++) {
      if (m->right_count == MOST_RIGHTS) return -EINVAL;
      if ((numbers[i] = qs_borrow(call, numbers[i])) < 0) return -EBADF;
      m->rights[m->right_count++] = numbers[i];
    }
  }
  return 0;
}

static long read_message(qs_call *call, uint64_t at, message *m) {
  qs_arena *arena = &call->check.arena;
  struct msghdr given;
  long result = qs_read_caller(call, at, &given, sizeof given);
  if (result != 0) return result;
  if (given.msg_iovlen > IOV_MAX) return -EMSGSIZE;
  if (given.msg_controllen > MOST_CONTROL) return -ENOBUFS;
  size_t parts_size = given.msg_iovlen * sizeof(struct iovec);
  struct iovec *parts = qs_arena_alloc(arena, parts_size + 1);
  m->header.msg_control = qs_arena_alloc(arena, given.msg_controllen + sizeof(struct cmsghdr));
  m->header.msg_controllen = given.msg_controllen;
  if (!parts || !m->header.msg_control) return -ENOMEM;
  if (given.msg_name)
    result = qs_read_address(call, (uintptr_t)given.msg_name, given.msg_namelen, &m->address);
  if (result == 0) result = qs_read_caller(call, (uintptr_t)given.msg_iov, parts, parts_size);
  if (result == 0) result = read_data(call, parts, given.msg_iovlen, m);
  if (result == 0)
    result = qs_read_caller(call, (uintptr_t)given.msg_control, m->header.msg_control,
                            given.msg_controllen);
  return result == 0 ? translate_control(call, m) : result;
}

static long read_sendto(qs_call *call, message *m) {
  struct iovec part = {NULL, qs_argument(call, 2)};
  uint64_t at = qs_argument(call, 1);
  memcpy(&part.iov_base, &at, sizeof at);
  long result = qs_read_address(call, qs_argument(call, 4), qs_argument(call, 5), &m->address);
  return result == 0 ? read_data(call, &part, 1, m) : result;
}

/* Returns -EINTR while part of the data is left. */
static long send_some(void *context) {
  message *m = context;
  /* Not MSG_ZEROCOPY: the bytes are our copy, which is freed when the call ends. */
  ssize_t sent = sendmsg(m->socket->fd, &m->header, (m->flags | MSG_NOSIGNAL) & ~MSG_ZEROCOPY);
  if (sent < 0) return -errno;
  m->sent += sent;
  m->data = (struct iovec){(char *)m->data.iov_base + sent, m->data.iov_len - (size_t)sent};
  m->header.msg_controllen = 0;
  return m->data.iov_len ? -EINTR : 0;
}

static long route(qs_call *call, message *m) {
  const qs_socket *socket = m->socket;
  m->header.msg_iov = &m->data;
  m->header.msg_iovlen = 1;
  if (m->address.length == 0) return 0;
  long result = 0;
  if (socket->type == SOCK_DGRAM && socket->domain != AF_NETLINK)
    result = socket->domain == AF_UNIX ? qs_route_unix(call, socket, &m->address)
                                       : qs_route_datagram(call, socket, &m->address, false);
  m->header.msg_name = &m->address.any;
  m->header.msg_namelen = m->address.length;
  return result;
}

/* `at` is a msghdr, unless the call is sendto. */
static long send_one(qs_call *call, const qs_socket *socket, uint64_t at, int flags) {
  message m = {.socket = socket, .flags = flags | MSG_DONTWAIT};
  long result =
      call->request.data.nr == SYS_sendto ? read_sendto(call, &m) : read_message(call, at, &m);
  if (result == 0) result = route(call, &m);
  if (result == 0) {
    result = send_some(&m);
    m.flags = flags;
    if ((result == -EAGAIN || result == -EINTR) && socket->blocking && !(flags & MSG_DONTWAIT))
      result = qs_wait_for(call, send_some, &m);
  }
  qs_close_all(m.rights, m.right_count);
  qs_arena_free(&call->check.arena);
  if (result == -EPIPE && !m.sent && socket->type == SOCK_STREAM && !(flags & MSG_NOSIGNAL))
    syscall(SYS_tkill, call->proc_view.task, SIGPIPE);
  return m.sent ? m.sent : result;
}

static long send_several(qs_call *call, const qs_socket *socket, int flags) {
  long done = 0;
  for (; done < (uint32_t)qs_argument(call, 2) && done < MOST_MESSAGES; done++) {
    uint64_t at = qs_argument(call, 1) + (uint64_t)done * sizeof(struct mmsghdr);
    long result = send_one(call, socket, at, flags);
    unsigned length = (unsigned)result;
    if (result >= 0)
      result =
          qs_write_caller(call, at + offsetof(struct mmsghdr, msg_len), &length, sizeof length);
    if (result < 0) return done ? done : result;
  }
  return done;
}

long qs_on_send(qs_call *call) {
  int number = call->request.data.nr, flags = (int)qs_argument(call, number == SYS_sendmsg ? 2 : 3);
  qs_socket socket;
  bool alone =
      caller_is_alone(call); /* first: a second thread could swap the socket and then end */
  long result = qs_hold_socket(call, &socket);
  /* Where it is safe the kernel sends, and the receiver then sees the caller's own process id. */
  if (result == 0 && (socket.type != SOCK_DGRAM || socket.domain == AF_NETLINK) && alone)
    result = QS_CONTINUE;
  if (result == 0)
    result = number == SYS_sendmmsg ? send_several(call, &socket, flags)
                                    : send_one(call, &socket, qs_argument(call, 1), flags);
  qs_close(&socket.fd);
  return result;
}
