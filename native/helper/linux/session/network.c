#include "helper/linux/session/network.h"

#include <errno.h>
#include <linux/nsfs.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "os/linux/gateway_link.h"
#include "os/linux/socket_tables.h"
#include "os/posix/io.h"
#include "protocols/dns.h"

typedef struct exposed_port {
  struct exposed_port *next;
  int listener, link;
  unsigned port;
} exposed_port;

bool qs_network_open(qs_session_network *network, int session_memory) {
  *network = (qs_session_network){.user = getuid(),
                                  .group = getgid(),
                                  .session_memory = qs_session_memory_map(session_memory),
                                  .events = epoll_create1(EPOLL_CLOEXEC),
                                  .dns = -1};
  return network->session_memory && network->events >= 0;
}

/* The network lasts as long as we are in it, and later launchers inherit it from us. */
static bool join(int namespace) {
  int owner = ioctl(namespace, NS_GET_USERNS);
  bool joined =
      owner >= 0 && setns(owner, CLONE_NEWUSER) == 0 && setns(namespace, CLONE_NEWNET) == 0;
  qs_close(&owner);
  return joined;
}

/* With no address but 127.0.0.1, libc takes IPv4 for unconfigured and resolves no name to it. */
static void add_second_address(int socket) {
  struct ifreq request = {.ifr_name = "lo:1"};
  qs_ip ip = qs_ip_from_v4((uint8_t[]){127, 0, 1, 1});
  qs_address address = qs_address_of(&ip, 0, false);
  memcpy(&request.ifr_addr, &address.v4, sizeof address.v4);
  ioctl(socket, SIOCSIFADDR, &request);
}

bool qs_network_adopt(qs_session_network *network, int namespace, qs_error *err) {
  struct epoll_event questions = {EPOLLIN, {.ptr = NULL}};
  bool own = namespace >= 0;
  if (network->kind != QS_NETWORK_UNUSED) return true;
  if (own && !join(namespace)) return qs_fail_errno(err, "could not join the session's network");
  network->kind = own ? QS_NETWORK_OWN : QS_NETWORK_SHARED;
  /* AppArmor may withhold the right to a low port. The broker sends questions to whichever it is.
   */
  if (own || network->in_container)
    network->dns = qs_serve_on_loopback(SOCK_DGRAM, false, QS_DNS_PORT);
  if (network->dns < 0) network->dns = qs_serve_on_loopback(SOCK_DGRAM, false, 0);
  if (own) add_second_address(network->dns);
  if (epoll_ctl(network->events, EPOLL_CTL_ADD, network->dns, &questions) == 0) {
    qs_address address = qs_own_address(network->dns);
    qs_session_memory_set_dns_port(network->session_memory, qs_port_of(&address));
  }
  return true;
}

static void answer_question(const qs_session_network *network) {
  uint8_t query[QS_DNS_SIZE], answer[QS_DNS_SIZE];
  qs_address from = {.length = sizeof from.v6};
  ssize_t got = recvfrom(network->dns, query, sizeof query, 0, &from.any, &from.length);
  size_t size = got < 0 ? 0
                        : qs_dns_answer(query, (size_t)got, answer, qs_session_memory_name_number,
                                        network->session_memory);
  if (size > 0) sendto(network->dns, answer, size, 0, &from.any, from.length);
}

void qs_network_expose(qs_session_network *network, unsigned port, int *fds) {
  exposed_port *exposed = malloc(sizeof *exposed);
  struct epoll_event arrivals = {EPOLLIN, {.ptr = exposed}};
  if (!exposed || epoll_ctl(network->events, EPOLL_CTL_ADD, fds[0], &arrivals) != 0) {
    free(exposed);
    return;
  }
  *exposed = (exposed_port){network->exposed_ports, fds[0], fds[1], port};
  network->exposed_ports = exposed;
  fds[0] = fds[1] = -1;
}

static void let_in(const qs_session_network *network, const exposed_port *exposed) {
  const int on = 1;
  int fds[QS_LINK_FDS] = {-1, qs_accept(exposed->listener)};
  /* Before the first command we are still in the host's network, and nothing of ours listens. */
  if (network->kind != QS_NETWORK_UNUSED && fds[1] >= 0)
    fds[0] = qs_connect_to_localhost(exposed->port);
  if (fds[0] >= 0) {
    for (int i = 0; i < QS_LINK_FDS; i++)
      setsockopt(fds[i], IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    qs_link_send(exposed->link, &(qs_link_message){.kind = QS_LINK_PAIR}, fds);
  }
  qs_close_all(fds, QS_LINK_FDS);
}

void qs_network_serve(qs_session_network *network) {
  struct epoll_event event;
  if (epoll_wait(network->events, &event, 1, 0) != 1) return;
  if (event.data.ptr)
    let_in(network, event.data.ptr);
  else
    answer_question(network);
}
