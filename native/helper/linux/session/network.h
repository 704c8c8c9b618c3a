/* What a session helper does for its session's network: it holds the namespace, answers DNS there,
 * and lets in the connections to exposed ports. */
#ifndef QS_HELPER_LINUX_SESSION_NETWORK_H
#define QS_HELPER_LINUX_SESSION_NETWORK_H

#include <sys/types.h>

#include "base/error.h"
#include "helper/linux/session_memory.h"

typedef struct {
  uid_t user; /* as they were outside any namespace */
  gid_t group;
  enum { QS_NETWORK_UNUSED, QS_NETWORK_OWN, QS_NETWORK_SHARED } kind;
  bool in_container;
  qs_session_memory *session_memory;
  int events; /* readable when there is something for qs_network_serve */
  int dns;
  struct exposed_port *exposed_ports;
} qs_session_network;

/* Sets up `network`, which lasts as long as the process. `session_memory` is a descriptor that
 * stays the caller's. Returns false on failure. */
bool qs_network_open(qs_session_network *network, int session_memory);

/* Makes a launcher's network namespace the session's, or with -1 the current one, and starts DNS
 * there. Only the first call that succeeds has an effect. Returns false with `err` set if the
 * namespace cannot be joined. */
bool qs_network_adopt(qs_session_network *network, int namespace, qs_error *err);

/* Forwards the connections that arrive at `fds[0]`, a listener of the host's, to `port` of the
 * session's localhost, over the gateway link `fds[1]`. On success it owns both and sets them to -1;
 * after a failure they stay the caller's. */
void qs_network_expose(qs_session_network *network, unsigned port, int *fds);

/* Handles one waiting DNS query or connection, if there is any. */
void qs_network_serve(qs_session_network *network);

#endif
