#include "os/linux/shared/inet.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/linux/shared/io.h"

enum { LISTENING = 0x0a };

qs_address qs_address_of(const qs_ip *ip, unsigned port, bool v6) {
  qs_address address;
  memset(&address, 0, sizeof address);
  v6 = v6 || !qs_ip_is_v4(ip);
  address.any.sa_family = v6 ? AF_INET6 : AF_INET;
  address.v4.sin_port = htons((uint16_t)port);
  address.length = v6 ? sizeof address.v6 : sizeof address.v4;
  if (v6)
    memcpy(&address.v6.sin6_addr, ip->bytes, sizeof ip->bytes);
  else
    memcpy(&address.v4.sin_addr, ip->bytes + QS_V4_AT, sizeof address.v4.sin_addr);
  return address;
}

qs_address qs_abstract_address(const char *name) {
  qs_address address = {.local = {.sun_family = AF_UNIX}};
  size_t length = strnlen(name, sizeof address.local.sun_path - 1);
  memcpy(address.local.sun_path + 1, name, length);
  address.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
  return address;
}

qs_ip qs_loopback(bool v6) {
  return v6 ? (qs_ip){{[15] = 1}} : qs_ip_from_v4((uint8_t[]){127, 0, 0, 1});
}

qs_ip qs_ip_of(const struct sockaddr *address) {
  qs_ip ip;
  const char *bytes = (const char *)address;
  if (address->sa_family != AF_INET6)
    return qs_ip_from_v4(bytes + offsetof(struct sockaddr_in, sin_addr));
  memcpy(ip.bytes, bytes + offsetof(struct sockaddr_in6, sin6_addr), sizeof ip.bytes);
  return ip;
}

unsigned qs_port_of(const qs_address *address) {
  return ntohs(address->v4.sin_port);
}

qs_address qs_own_address(int socket) {
  qs_address address;
  memset(&address, 0, sizeof address);
  address.length = sizeof(struct sockaddr_storage);
  if (getsockname(socket, &address.any, &address.length) != 0) address.length = 0;
  return address;
}

int qs_serve_on_loopback(int type, bool v6, unsigned port) {
  qs_ip loopback = qs_loopback(v6);
  qs_address address = qs_address_of(&loopback, port, v6);
  int fd = socket(address.any.sa_family, type | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
  if (fd >= 0 && (bind(fd, &address.any, address.length) != 0 ||
                  (type == SOCK_STREAM && listen(fd, SOMAXCONN) != 0)))
    qs_close(&fd);
  return fd;
}

bool qs_was_turned_away(int socket) {
  struct pollfd state = {socket, 0, 0};
  return poll(&state, 1, 0) > 0 && state.revents & POLLERR;
}

const char *qs_row_field(const char *row, unsigned index) {
  for (row += strspn(row, " "); index > 0; index--) {
    row += strcspn(row, " ");
    row += strspn(row, " ");
  }
  return row;
}

bool qs_read_socket_table(const char *name, qs_row_visitor *visit, void *context) {
  char path[32], row[512];
  snprintf(path, sizeof path, "/proc/net/%s", name);
  FILE *table = fopen(path, "re");
  if (!table) return errno == ENOENT; /* a kernel without IPv6 */
  for (bool heading = true; fgets(row, sizeof row, table); heading = false)
    if (!heading && !visit(context, row)) break;
  bool whole = !ferror(table);
  fclose(table);
  return whole;
}

typedef struct {
  bool stream;
  qs_holder_visitor *visit;
  void *context;
} port_search;

static bool visit_row(void *context, const char *row) {
  const port_search *search = context;
  const char *port = strchr(qs_row_field(row, 1), ':');
  /* Listeners come first. */
  if (search->stream && strtoul(qs_row_field(row, 3), NULL, 16) != LISTENING) return false;
  if (port)
    search->visit(search->context, (uint16_t)strtoul(port + 1, NULL, 16),
                  strtoull(qs_row_field(row, 9), NULL, 10));
  return true;
}

bool qs_visit_port_holders(bool stream, qs_holder_visitor *visit, void *context) {
  port_search search = {stream, visit, context};
  return qs_read_socket_table(stream ? "tcp" : "udp", visit_row, &search) &&
         qs_read_socket_table(stream ? "tcp6" : "udp6", visit_row, &search);
}
