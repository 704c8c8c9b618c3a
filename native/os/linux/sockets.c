#include "os/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/linux/shared/inet.h"
#include "os/linux/shared/io.h"

enum { CHUTE_BYTES = 1 << 20, KEEPALIVE_S = 60 };

static void switch_on(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

int qs_os_connect(const qs_ip *ip, unsigned port, int *fd) {
  qs_address address = qs_address_of(ip, port, false);
  *fd = socket(address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (*fd < 0) return -errno;
  /* The command's own socket has already gathered small writes, and its keep-alives end with us. */
  switch_on(*fd, IPPROTO_TCP, TCP_NODELAY, 1);
  switch_on(*fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  switch_on(*fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_S);
  if (connect(*fd, &address.any, address.length) == 0 || errno == EINPROGRESS) return 0;
  qs_close(fd);
  return -errno;
}

int qs_os_connect_result(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? -error : -errno;
}

int qs_os_accept(int listener, int *socket) {
  *socket = accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
  if (*socket < 0) return -errno;
  switch_on(*socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return 0;
}

ptrdiff_t qs_os_receive(int socket, char *bytes, size_t size) {
  ssize_t got = recv(socket, bytes, size, MSG_DONTWAIT);
  return got < 0 ? -errno : got;
}

ptrdiff_t qs_os_send(int socket, const char *bytes, size_t length) {
  ssize_t sent = send(socket, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent < 0 ? -errno : sent;
}

void qs_os_end_sending(int socket) {
  shutdown(socket, SHUT_WR);
}

void qs_os_close_socket(int socket, bool reset) {
  const struct linger at_once = {1, 0};
  if (reset) setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close(socket);
}

/* A new descriptor has the lowest free number, so its number tells how many are in use. */
bool qs_os_can_spare(int socket) {
  struct rlimit limit;
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)socket < limit.rlim_cur / 4 * 3;
}

ptrdiff_t qs_os_pass(qs_chute *chute, int from, int to, size_t most, qs_buffer *rest) {
  if (!chute->open) {
    if (pipe2(chute->ends, O_CLOEXEC | O_NONBLOCK) != 0) return 0;
    fcntl(chute->ends[0], F_SETPIPE_SZ, CHUTE_BYTES);
    chute->open = true;
  }
  ssize_t taken = splice(from, NULL, chute->ends[1], NULL, most, SPLICE_F_NONBLOCK);
  if (taken <= 0)
    return taken < 0 && errno != EAGAIN && errno != EINVAL && errno != EINTR ? -errno : 0;
  ssize_t sent = splice(chute->ends[0], NULL, to, NULL, (size_t)taken, SPLICE_F_NONBLOCK);
  size_t left = (size_t)(sent > 0 ? taken - sent : taken);
  if (left == 0) return taken;
  /* All connections share the pipe, so nothing may stay in it. */
  if (qs_buffer_reserve(rest, left) &&
      read(chute->ends[0], rest->data + rest->length, left) == (ssize_t)left) {
    rest->length += left;
    rest->data[rest->length] = '\0';
  } else {
    rest->failed = true;
    qs_os_close_chute(chute);
  }
  return taken;
}

void qs_os_close_chute(qs_chute *chute) {
  if (chute->open) qs_close_all(chute->ends, 2);
  chute->open = false;
}

static bool is_routed_away(const qs_ip *ip) {
  bool v4 = qs_ip_is_v4(ip);
  unsigned size = v4 ? 4 : 16;
  struct {
    struct nlmsghdr header;
    struct rtmsg route;
    struct rtattr attribute;
    char bytes[1024];
  } message = {.header = {.nlmsg_len = NLMSG_LENGTH(sizeof(struct rtmsg)) + RTA_LENGTH(size),
                          .nlmsg_type = RTM_GETROUTE,
                          .nlmsg_flags = NLM_F_REQUEST},
               .route = {.rtm_family = v4 ? AF_INET : AF_INET6, .rtm_dst_len = (uint8_t)(8 * size)},
               .attribute = {(unsigned short)RTA_LENGTH(size), RTA_DST}};
  memcpy(message.bytes, ip->bytes + 16 - size, size);
  int fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE);
  bool away = fd >= 0 && send(fd, &message, message.header.nlmsg_len, 0) > 0 &&
              recv(fd, &message, sizeof message, MSG_DONTWAIT) > (ssize_t)sizeof message.header &&
              message.header.nlmsg_type == RTM_NEWROUTE && message.route.rtm_type == RTN_UNICAST;
  qs_close(&fd);
  return away;
}

/* Only an address of this machine's can be bound, unless ip_nonlocal_bind lets all be. */
bool qs_os_is_own_address(const qs_ip *ip) {
  qs_address address = qs_address_of(ip, 0, false);
  int fd = socket(address.any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0);
  bool foreign = fd < 0 ? errno == EAFNOSUPPORT
                        : bind(fd, &address.any, address.length) != 0 && errno == EADDRNOTAVAIL;
  qs_close(&fd);
  return !foreign && !is_routed_away(ip);
}

static void note_port(void *context, unsigned port, uint64_t inode) {
  (void)inode;
  qs_ports *ports = context;
  ports->bits[port / 8] |= (uint8_t)(1U << port % 8);
}

void qs_os_served_ports(qs_ports *ports) {
  *ports = (qs_ports){.known = true};
  qs_visit_port_holders(true, note_port, ports);
}

size_t qs_os_resolve(const char *name, qs_ip *addresses, size_t most) {
  const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
  struct addrinfo *found;
  size_t count = 0;
  if (getaddrinfo(name, NULL, &hints, &found) != 0) return 0;
  for (const struct addrinfo *one = found; one && count < most; one = one->ai_next)
    if (one->ai_family == AF_INET || one->ai_family == AF_INET6)
      addresses[count++] = qs_ip_of(one->ai_addr);
  freeaddrinfo(found);
  return count;
}

bool qs_os_run_detached(void *(*work)(void *argument), void *argument) {
  pthread_t thread;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = pthread_create(&thread, NULL, work, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (started) pthread_detach(thread);
  return started;
}
