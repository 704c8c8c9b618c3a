/* Carries TCP connections into and out of an AppContainer, whose loopback is separate from the
 * host's, and out of an account, which may connect to its own ports alone. Each connection uses one
 * named pipe. One side listens and the other connects, and the side outside the container is always
 * the pipe's server. */
#ifndef QS_HELPER_WIN32_RELAY_H
#define QS_HELPER_WIN32_RELAY_H

#include "os/win32/system.h"

typedef struct {
  const wchar_t *pipe;
  SOCKET listener; /* INVALID_SOCKET on the side that connects */
  unsigned port;   /* to connect to */

  /* Outside. */
  PSECURITY_DESCRIPTOR access;
  HANDLE waiting; /* the instance for the next connection */
  HANDLE stop;    /* an event, or NULL */
} qs_relay;

struct sockaddr_in qs_loopback_address(unsigned port);

/* Listens on a free port and stores it. `first` is the first of an account's ports, or 0 for any
 * port. Returns a socket that the caller closes, or INVALID_SOCKET. */
SOCKET qs_listen_on_loopback(unsigned first, unsigned *port);

/* Creates the pipe. Call it outside the container, before the other side starts. */
bool qs_relay_serve(qs_relay *relay);

/* The body of the relay's thread, for qs_start_thread. It returns when the other side has gone or
 * `stop` is set. */
unsigned __stdcall qs_relay_run(void *relay);

#endif
