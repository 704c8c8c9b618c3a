/* Abstract sockets, and the kernel's tables of sockets. */
#ifndef QS_OS_LINUX_SOCKET_TABLES_H
#define QS_OS_LINUX_SOCKET_TABLES_H

#include "os/posix/inet.h"

qs_address qs_abstract_address(const char *name);

/* Whether a connection to the loopback that was just begun has already been turned away. */
bool qs_was_turned_away(int socket);

/* A non-blocking socket to that port, over IPv4 or else IPv6; or -1. */
int qs_connect_to_localhost(unsigned port);

/* Visits the rows of a table in /proc/net until `visit` returns false. False if it is unreadable.
 */
typedef bool qs_row_visitor(void *context, const char *row);
bool qs_read_socket_table(const char *name, qs_row_visitor *visit, void *context);
const char *qs_row_field(const char *row, unsigned index);

/* Visits each TCP listener, or each UDP socket, in this network. */
typedef void qs_holder_visitor(void *context, unsigned port, uint64_t inode);
bool qs_visit_port_holders(bool stream, qs_holder_visitor *visit, void *context);

#endif
