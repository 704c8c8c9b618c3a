#include "os/sockets.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/rtnetlink.h>
#include <string.h>
#include <unistd.h>

#include "os/linux/socket_tables.h"
#include "os/posix/io.h"

enum { SPLICE_PIPE_BYTES = 1 << 20 };

ptrdiff_t qs_os_pass(qs_splice_pipe *splice_pipe, int from, int to, size_t most, qs_buffer *rest) {
  if (!splice_pipe->open) {
    if (pipe2(splice_pipe->ends, O_CLOEXEC | O_NONBLOCK) != 0) return 0;
    fcntl(splice_pipe->ends[0], F_SETPIPE_SZ, SPLICE_PIPE_BYTES);
    splice_pipe->open = true;
  }
  ssize_t taken = splice(from, NULL, splice_pipe->ends[1], NULL, most, SPLICE_F_NONBLOCK);
  if (taken <= 0)
    return taken < 0 && errno != EAGAIN && errno != EINVAL && errno != EINTR ? -errno : 0;
  ssize_t sent = splice(splice_pipe->ends[0], NULL, to, NULL, (size_t)taken, SPLICE_F_NONBLOCK);
  size_t left = (size_t)(sent > 0 ? taken - sent : taken);
  if (left == 0) return taken;
  /* All connections share the pipe, so nothing may stay in it. */
  if (qs_buffer_reserve(rest, left) &&
      read(splice_pipe->ends[0], rest->data + rest->length, left) == (ssize_t)left) {
    rest->length += left;
    rest->data[rest->length] = '\0';
  } else {
    rest->failed = true;
    qs_os_close_splice_pipe(splice_pipe);
  }
  return taken;
}

void qs_os_close_splice_pipe(qs_splice_pipe *splice_pipe) {
  if (splice_pipe->open) qs_close_all(splice_pipe->ends, 2);
  splice_pipe->open = false;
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

/* With ip_nonlocal_bind any address can be bound. */
bool qs_os_is_own_address(const qs_ip *ip) {
  return qs_can_bind(ip) && !is_routed_away(ip);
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
