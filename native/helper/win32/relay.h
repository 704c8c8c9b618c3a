/* Carries TCP connections across an AppContainer's wall, which its loopback does not cross, over a
 * named pipe each. One side listens and the other connects; the side outside serves the pipe. */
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
SOCKET qs_listen_on_loopback(unsigned *port);

/* Outside: makes the pipe, before the other side starts. */
bool qs_relay_serve(qs_relay *relay);

/* For qs_start_thread. Returns when the other side has gone, or at `stop`. */
unsigned __stdcall qs_relay_run(void *relay);

#endif
