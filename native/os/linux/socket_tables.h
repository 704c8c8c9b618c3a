/* Abstract sockets, and the kernel's tables of sockets. */
#ifndef QS_OS_LINUX_SOCKET_TABLES_H
#define QS_OS_LINUX_SOCKET_TABLES_H

#include "os/posix/inet.h"

/* Returns the address of the abstract Unix socket `name`, which is cut short if it is too long. */
qs_address qs_abstract_address(const char *name);

/* Returns whether a connection to the loopback that was just begun has already been refused. */
bool qs_was_turned_away(int socket);

/* Starts a connection to a port on the loopback, over IPv4 or else IPv6. Returns a non-blocking
 * socket that the caller closes, or -1. */
int qs_connect_to_localhost(unsigned port);

/* Gets one row, which lasts only for the call. Returns false to stop. */
typedef bool qs_row_visitor(void *context, const char *row);

/* Visits the rows of the table `name` in /proc/net. A table that does not exist is empty. Returns
 * false if it cannot be read. */
bool qs_read_socket_table(const char *name, qs_row_visitor *visit, void *context);

/* Returns the rest of `row` from its field `index` on, counted from 0. */
const char *qs_row_field(const char *row, unsigned index);

/* Gets a socket's port and inode. */
typedef void qs_holder_visitor(void *context, unsigned port, uint64_t inode);

/* Visits each TCP listener in this network, or without `stream` each UDP socket. Returns false if a
 * table cannot be read. */
bool qs_visit_port_holders(bool stream, qs_holder_visitor *visit, void *context);

#endif
