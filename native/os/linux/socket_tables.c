#include "os/linux/socket_tables.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "os/posix/io.h"

enum { LISTENING = 0x0a };

qs_address qs_abstract_address(const char *name) {
  qs_address address = {.local = {.sun_family = AF_UNIX}};
  size_t length = strnlen(name, sizeof address.local.sun_path - 1);
  memcpy(address.local.sun_path + 1, name, length);
  address.length = (socklen_t)(offsetof(struct sockaddr_un, sun_path) + 1 + length);
  return address;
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

static int connect_inside(unsigned port, bool v6) {
  qs_ip loopback = qs_loopback(v6);
  qs_address address = qs_address_of(&loopback, port, v6);
  int fd = qs_new_socket(address.any.sa_family, SOCK_STREAM);
  if (fd >= 0 && ((connect(fd, &address.any, address.length) != 0 && errno != EINPROGRESS) ||
                  qs_was_turned_away(fd)))
    qs_close(&fd);
  return fd;
}

int qs_connect_to_localhost(unsigned port) {
  int fd = connect_inside(port, false);
  return fd >= 0 ? fd : connect_inside(port, true);
}
