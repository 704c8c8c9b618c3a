#include "helper/linux/broker/sockets.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/inet_sockets.h"
#include "helper/linux/broker/unix_sockets.h"
#include "os/posix/io.h"

static uint64_t inode_of(int fd) {
  struct stat status;
  return fstat(fd, &status) == 0 && S_ISSOCK(status.st_mode) ? status.st_ino : 0;
}

/* A copy that we keep would hold a closed socket's port, so drop those that their maker has let go.
 */
static void drop_closed(qs_broker *broker) {
  for (qs_kept_socket *kept = broker->kept; kept < broker->kept + QS_MOST_KEPT_SOCKETS; kept++) {
    char path[48];
    struct stat status;
    if (kept->fd < 0 || kept->number < 0) continue;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", kept->task, kept->number);
    if (stat(path, &status) != 0 || status.st_ino != inode_of(kept->fd)) qs_close(&kept->fd);
  }
}

/* Container runtimes forbid pidfd_getfd. There the broker makes each socket itself, and keeps a
 * copy until it is connected or listening. The filter then allows no datagram socket. */
long qs_on_socket(qs_call *call) {
  qs_broker *broker = call->broker;
  int domain = (int)qs_argument(call, 0), type = (int)qs_argument(call, 1);
  int fd = socket(domain, type | SOCK_CLOEXEC, (int)qs_argument(call, 2));
  if (fd < 0) return -errno;
  pthread_mutex_lock(&broker->mutex);
  drop_closed(broker);
  qs_kept_socket *kept = broker->kept;
  while (kept < broker->kept + QS_MOST_KEPT_SOCKETS - 1 && kept->fd >= 0) kept++;
  long result = -EMFILE;
  if (kept->fd < 0) {
    *kept = (qs_kept_socket){fcntl(fd, F_DUPFD_CLOEXEC, 0), call->proc_view.task, -1};
    result = qs_give_descriptor(call, fd, -1, type & SOCK_CLOEXEC, true);
    kept->number = (int)result;
    if (result < 0) qs_close(&kept->fd);
  } else {
    close(fd);
  }
  pthread_mutex_unlock(&broker->mutex);
  return result;
}

/* A copy of the kept socket with this inode; or with `release`, the end of keeping it. */
static int find_kept(qs_broker *broker, uint64_t inode, bool release) {
  int copy = -EISCONN;
  pthread_mutex_lock(&broker->mutex);
  for (qs_kept_socket *kept = broker->kept; kept < broker->kept + QS_MOST_KEPT_SOCKETS; kept++) {
    if (kept->fd < 0 || inode_of(kept->fd) != inode) continue;
    if (release)
      qs_close(&kept->fd);
    else
      copy = (int)qs_result(fcntl(kept->fd, F_DUPFD_CLOEXEC, 0));
  }
  drop_closed(broker);
  pthread_mutex_unlock(&broker->mutex);
  return copy;
}

static void release_kept(qs_call *call, const qs_socket *socket) {
  if (!call->broker->setup.spec->features.borrows_sockets)
    find_kept(call->broker, socket->inode, true);
}

long qs_hold_socket(qs_call *call, qs_socket *socket) {
  bool borrows = call->broker->setup.spec->features.borrows_sockets;
  int number = (int)qs_argument(call, 0);
  socklen_t size = sizeof(int);
  socket->inode = 0;
  socket->fd = number < 0 ? -EBADF : borrows ? qs_borrow(call, number) : qs_reach(call, number);
  if (socket->fd < 0) return socket->fd;
  if (!(socket->inode = inode_of(socket->fd))) return -ENOTSOCK;
  if (!borrows) {
    close(socket->fd);
    if ((socket->fd = find_kept(call->broker, socket->inode, false)) < 0) return socket->fd;
  }
  socket->blocking = !(fcntl(socket->fd, F_GETFL) & O_NONBLOCK);
  if (getsockopt(socket->fd, SOL_SOCKET, SO_DOMAIN, &socket->domain, &size) != 0) return -errno;
  return qs_result(getsockopt(socket->fd, SOL_SOCKET, SO_TYPE, &socket->type, &size));
}

long qs_read_address(const qs_call *call, uint64_t at, uint64_t length, qs_address *address) {
  memset(address, 0, sizeof *address);
  address->length = (socklen_t)length;
  if (address->length > sizeof(struct sockaddr_storage)) return -EINVAL;
  return qs_read_caller(call, at, address->bytes, address->length);
}

static bool is_inet(const qs_socket *socket) {
  return socket->domain == AF_INET || socket->domain == AF_INET6;
}

long qs_on_bind(qs_call *call) {
  qs_socket socket;
  qs_address address;
  long result = qs_hold_socket(call, &socket);
  if (result == 0)
    result = qs_read_address(call, qs_argument(call, 1), qs_argument(call, 2), &address);
  if (result == 0 && is_inet(&socket)) result = qs_claim_inet(call, &socket);
  if (result == 0)
    result = socket.domain == AF_UNIX ? qs_bind_unix(call, &socket, &address)
                                      : qs_result(bind(socket.fd, &address.any, address.length));
  qs_close(&socket.fd);
  return result == -EISCONN ? -EINVAL : result;
}

long qs_on_listen(qs_call *call) {
  qs_socket socket;
  long result = qs_hold_socket(call, &socket);
  if (result == 0 && is_inet(&socket)) result = qs_claim_inet(call, &socket);
  if (result == 0) result = qs_result(listen(socket.fd, (int)qs_argument(call, 1)));
  if (result == 0) release_kept(call, &socket);
  qs_close(&socket.fd);
  return result == -EISCONN ? 0 : result;
}

typedef struct {
  const qs_socket *socket;
  const qs_address *address;
} connection;

static long try_connect(void *context) {
  const connection *c = context;
  return qs_result(connect(c->socket->fd, &c->address->any, c->address->length));
}

long qs_connect(qs_call *call, const qs_socket *socket, const qs_address *address) {
  connection c = {socket, address};
  bool waits = socket->blocking && socket->type != SOCK_DGRAM && socket->domain != AF_NETLINK;
  return waits ? qs_wait_for(call, try_connect, &c) : try_connect(&c);
}

/* To sort a name's addresses, glibc connects one IPv6 socket to each and disconnects it between.
 * Where that is refused the socket keeps its IPv6 source, and glibc aborts if it finds that after
 * connecting to an IPv4 address. An address that cannot be reached is only sorted last. */
static bool has_wrong_source(const qs_socket *socket, const qs_address *address) {
  if (socket->domain != AF_INET6 || address->any.sa_family != AF_INET) return false;
  qs_address own = qs_own_address(socket->fd);
  return !IN6_IS_ADDR_UNSPECIFIED(&own.v6.sin6_addr) && !IN6_IS_ADDR_V4MAPPED(&own.v6.sin6_addr);
}

static long connect_checked(qs_call *call, const qs_socket *socket, qs_address *address) {
  /* AF_UNSPEC undoes a connection, and for UDP also the socket's tie to the loopback. */
  if (address->any.sa_family == AF_UNSPEC && is_inet(socket) && socket->type == SOCK_DGRAM &&
      !call->broker->setup.spec->features.own_network)
    return -EOPNOTSUPP;
  if (address->any.sa_family == AF_UNSPEC || socket->domain == AF_NETLINK)
    return qs_connect(call, socket, address);
  if (socket->domain == AF_UNIX) return qs_connect_unix(call, socket, address);
  if (!is_inet(socket)) return -EAFNOSUPPORT;
  if (socket->type == SOCK_STREAM) return qs_connect_stream(call, socket, address);
  if (has_wrong_source(socket, address)) return -ENETUNREACH;
  long result = qs_route_datagram(call, socket, address, true);
  return result != 0 ? result : qs_connect(call, socket, address);
}

long qs_on_connect(qs_call *call) {
  qs_socket socket;
  qs_address address;
  long result = qs_hold_socket(call, &socket);
  if (result == 0)
    result = qs_read_address(call, qs_argument(call, 1), qs_argument(call, 2), &address);
  if (result == 0) result = connect_checked(call, &socket, &address);
  if (result == 0 || result == -EINPROGRESS) release_kept(call, &socket);
  qs_close(&socket.fd);
  return result;
}
