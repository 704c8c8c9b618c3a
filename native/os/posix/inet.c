#include "os/posix/inet.h"

#include <errno.h>
#include <stddef.h>
#include <string.h>

#include "os/posix/io.h"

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
  int fd = qs_new_socket(address.any.sa_family, type);
  if (fd >= 0 && (bind(fd, &address.any, address.length) != 0 ||
                  (type == SOCK_STREAM && listen(fd, SOMAXCONN) != 0)))
    qs_close(&fd);
  return fd;
}

bool qs_can_bind(const qs_ip *ip) {
  qs_address address = qs_address_of(ip, 0, false);
  int fd = qs_new_socket(address.any.sa_family, SOCK_DGRAM);
  bool foreign = fd < 0 ? errno == EAFNOSUPPORT
                        : bind(fd, &address.any, address.length) != 0 && errno == EADDRNOTAVAIL;
  qs_close(&fd);
  return !foreign;
}
