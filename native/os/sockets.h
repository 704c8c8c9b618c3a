/* What the gateway asks of an operating system. No socket here blocks, and a failure is a negative
 * libuv error code. */
#ifndef QS_OS_SOCKETS_H
#define QS_OS_SOCKETS_H

#include <uv.h>

#include "base/buffer.h"
#include "policy/address.h"

#define QS_NO_SOCKET ((uv_os_sock_t)-1)

/* Starts a connection. Once the socket is writable, qs_os_connect_result says how it went. */
int qs_os_connect(const qs_ip *ip, unsigned port, uv_os_sock_t *socket);
int qs_os_connect_result(uv_os_sock_t socket);

/* Connects to a Unix socket, at once or not at all. Windows gives UV_ENOTSUP. */
int qs_os_connect_path(const char *path, uv_os_sock_t *socket);

/* Listens on a free port of 127.0.0.1. Here and in qs_os_connect and qs_os_accept, the caller
 * closes the new socket, and there is none after a failure. */
int qs_os_listen(uv_os_sock_t *socket, unsigned *port);
int qs_os_accept(uv_os_sock_t listener, uv_os_sock_t *socket);

/* These return a count of bytes, or UV_EAGAIN if they would block. Receiving 0 bytes means the end
 * of the stream. */
ptrdiff_t qs_os_receive(uv_os_sock_t socket, char *bytes, size_t size);
ptrdiff_t qs_os_send(uv_os_sock_t socket, const char *bytes, size_t length);

/* Half-closes the socket: the peer sees the end of the stream, and can still send. */
void qs_os_end_sending(uv_os_sock_t socket);

/* With `reset` the peer sees an error, and not the end of the stream. */
void qs_os_close_socket(uv_os_sock_t socket, bool reset);

/* Whether the app would still have descriptors to spare if this new socket were kept. */
bool qs_os_can_spare(uv_os_sock_t socket);

/* A way to move bytes between sockets without copying them. Start it zeroed. */
typedef struct {
  bool open;
  int ends[2];
} qs_splice_pipe;

/* Splices up to `most` bytes, and appends to `rest` those that `to` has no room for. Returns how
 * many it took from `from`, or the error of `from`. It returns 0 at the end of the stream or if it
 * cannot splice; call qs_os_receive to tell which. */
ptrdiff_t qs_os_pass(qs_splice_pipe *splice_pipe, uv_os_sock_t from, uv_os_sock_t to, size_t most,
                     qs_buffer *rest);
void qs_os_close_splice_pipe(qs_splice_pipe *splice_pipe);

/* Whether a connection to `ip` would stay on this machine. True if that cannot be told. */
bool qs_os_is_own_address(const qs_ip *ip);

typedef struct {
  bool known;
  uint8_t bits[65536 / 8];
} qs_ports;

/* Stores the TCP ports on which this machine listens. It reads a table, and connects to nothing. */
void qs_os_served_ports(qs_ports *ports);

/* Blocks for the system's resolver. Returns how many addresses it stored, the best first. */
size_t qs_os_resolve(const char *name, qs_ip *addresses, size_t most);

/* Runs `work` on a detached thread with all signals blocked. Returns false if it could not start.
 */
bool qs_os_run_detached(void *(*work)(void *argument), void *argument);

#endif
