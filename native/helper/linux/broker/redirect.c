#include "helper/linux/broker/redirect.h"

#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "helper/linux/broker/dispatch.h"
#include "os/posix/io.h"
#include "protocols/dns.h"

enum {
  ARRIVAL_WAIT_MS = 5000,
  RESULT_WAIT_MS = 100, /* for a caller that does not want to wait at all */
  SLOW_US = 5000,
  MOST_SLOW = 4096,
  DNS_WAIT_S = 10
};

bool qs_has_begun(const qs_socket *socket) {
  struct tcp_info info;
  socklen_t size = sizeof info;
  return getsockopt(socket->fd, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
         info.tcpi_state != TCP_CLOSE;
}

void qs_disconnect(const qs_socket *socket) {
  int error;
  socklen_t size = sizeof error;
  if (connect(socket->fd, &(struct sockaddr){.sa_family = AF_UNSPEC}, sizeof(struct sockaddr)) == 0)
    getsockopt(socket->fd, SOL_SOCKET, SO_ERROR, &error, &size);
}

static bool is_v6_only(const qs_socket *socket) {
  int only = 0;
  socklen_t size = sizeof only;
  return socket->domain == AF_INET6 &&
         getsockopt(socket->fd, IPPROTO_IPV6, IPV6_V6ONLY, &only, &size) == 0 && only;
}

static int listen_anonymously(void) {
  int fd = qs_new_socket(AF_UNIX, SOCK_STREAM);
  if (fd >= 0 && (bind(fd, &(struct sockaddr){.sa_family = AF_UNIX}, sizeof(sa_family_t)) != 0 ||
                  listen(fd, SOMAXCONN) != 0))
    qs_close(&fd);
  return fd;
}

/* Anybody in this network can connect to our listener. */
static bool comes_from(int accepted, const qs_address *peer, const qs_socket *socket) {
  struct ucred maker;
  socklen_t size = sizeof maker;
  if (socket->domain == AF_UNIX)
    return getsockopt(accepted, SOL_SOCKET, SO_PEERCRED, &maker, &size) == 0 &&
           maker.pid == getpid();
  qs_address own = qs_own_address(socket->fd);
  qs_ip ours = qs_ip_of(&own.any), theirs = qs_ip_of(&peer->any);
  return qs_port_of(&own) == qs_port_of(peer) && qs_ip_equal(&ours, &theirs);
}

static int accept_own(int listener, const qs_socket *socket) {
  uint64_t deadline = qs_now_us() + ARRIVAL_WAIT_MS * UINT64_C(1000);
  while (qs_now_us() < deadline) {
    qs_address peer = {.length = sizeof peer.local};
    int fd = accept4(listener, &peer.any, &peer.length, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (fd >= 0 && comes_from(fd, &peer, socket)) return fd;
    if (fd < 0 && errno != EAGAIN && errno != ECONNABORTED) return -errno;
    if (fd < 0) qs_wait_readable(listener, ARRIVAL_WAIT_MS);
    qs_close(&fd);
  }
  return -ETIMEDOUT;
}

/* Returns what connect gave, which is 0 or -EINPROGRESS if `*other_end` is set. */
static long redirect_socket(qs_broker *broker, const qs_socket *socket, int *other_end) {
  const int on = 1, off = 0;
  bool local = socket->domain == AF_UNIX, v6 = is_v6_only(socket);
  int *listener = &broker->redirect_listeners[local ? 2 : v6];
  *other_end = -1;
  /* With it, connect would do nothing until the first write. */
  setsockopt(socket->fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, &off, sizeof off);
  pthread_mutex_lock(&broker->redirect_mutex);
  if (*listener < 0)
    *listener = local ? listen_anonymously() : qs_serve_on_loopback(SOCK_STREAM, v6, 0);
  long result = qs_result(*listener);
  if (result >= 0) {
    qs_address address = qs_own_address(*listener);
    qs_ip loopback = qs_loopback(v6);
    if (!local)
      address = qs_address_of(&loopback, qs_port_of(&address), socket->domain == AF_INET6);
    result = qs_result(connect(socket->fd, &address.any, address.length));
  }
  if (result == 0 || result == -EINPROGRESS) *other_end = accept_own(*listener, socket);
  pthread_mutex_unlock(&broker->redirect_mutex);
  if (*other_end >= 0) setsockopt(*other_end, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (*other_end >= 0 || (result != 0 && result != -EINPROGRESS)) return result;
  qs_disconnect(socket);
  return *other_end;
}

/* ---- To the gateway ---- */

static long read_result(void *reply) {
  int result;
  ssize_t got = recv(*(int *)reply, &result, sizeof result, 0);
  if (got == sizeof result)
    return result <= 0 && result > -QS_ERESTARTSYS && result != -EINTR ? result : -EIO;
  return got < 0 ? -errno : -ENETDOWN;
}

static bool is_slow(qs_broker *broker, const char *target, bool note) {
  pthread_mutex_lock(&broker->mutex);
  bool slow = qs_table_find(&broker->slow_destinations, target, strlen(target)) != NULL;
  if (note && !slow && broker->slow_destinations.count < MOST_SLOW)
    qs_table_add(&broker->arena, &broker->slow_destinations, target, strlen(target));
  pthread_mutex_unlock(&broker->mutex);
  return slow;
}

/* The caller's socket is connected already, so only now can it be told the true error. One that
 * does not block waits for that briefly, and not at all for a destination that has proved to be
 * far: it then meets a failure as a reset. */
static long await_result(qs_call *call, const qs_socket *socket, int reply, const char *target) {
  uint64_t start = qs_now_us();
  if (!socket->blocking && socket->domain != AF_UNIX && is_slow(call->broker, target, false))
    return 0;
  if (qs_wait_readable(reply, 1)) return read_result(&reply);
  if (socket->blocking) return qs_wait_for(call, read_result, &reply);
  qs_may_block(call);
  long result = qs_wait_readable(reply, RESULT_WAIT_MS) ? read_result(&reply) : 0;
  if (result == 0 && qs_now_us() - start > SLOW_US) is_slow(call->broker, target, true);
  return result;
}

long qs_redirect_to_gateway(qs_call *call, const qs_socket *socket, const qs_link_message *message,
                            const char *target) {
  int reply[2], fds[QS_LINK_FDS];
  if (!qs_socket_pair(reply)) return -errno;
  long result = redirect_socket(call->broker, socket, &fds[0]);
  bool redirected = fds[0] >= 0;
  fds[1] = reply[1];
  bool sent = redirected && qs_link_send(call->broker->setup.fds[QS_FD_LINK], message, fds);
  qs_close_all(fds, QS_LINK_FDS);
  long failure = sent ? await_result(call, socket, reply[0], target) : redirected ? -ENETDOWN : 0;
  close(reply[0]);
  if (failure) qs_disconnect(socket);
  return failure ? failure : result;
}

/* ---- DNS over TCP ---- */

static bool answer_one(qs_session_memory *session_memory, int fd) {
  uint8_t query[2 + QS_DNS_SIZE], answer[2 + QS_DNS_SIZE];
  if (recv(fd, query, 2, MSG_WAITALL) != 2) return false;
  size_t size = (size_t)query[0] << 8 | query[1];
  if (size > QS_DNS_SIZE || recv(fd, query + 2, size, MSG_WAITALL) != (ssize_t)size) return false;
  size = qs_dns_answer(query + 2, size, answer + 2, qs_session_memory_name_number, session_memory);
  answer[0] = (uint8_t)(size >> 8);
  answer[1] = (uint8_t)size;
  return size > 0 && qs_write_all(fd, answer, 2 + size);
}

long qs_answer_dns_stream(qs_call *call, const qs_socket *socket) {
  const struct timeval patience = {DNS_WAIT_S, 0};
  long result = redirect_socket(call->broker, socket, &call->dns_stream);
  if (call->dns_stream < 0) return result;
  fcntl(call->dns_stream, F_SETFL, 0);
  setsockopt(call->dns_stream, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(call->dns_stream, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  return result;
}

void qs_serve_dns_stream(qs_call *call) {
  qs_may_block(call);
  while (answer_one(call->broker->session_memory, call->dns_stream)) continue;
  qs_close(&call->dns_stream);
}
