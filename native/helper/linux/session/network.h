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

bool qs_network_open(qs_session_network *network, int session_memory);

/* Call for each launcher of sandboxed commands, with its namespace or -1. The first call counts. */
bool qs_network_adopt(qs_session_network *network, int namespace, qs_error *err);

/* Joins what comes to `fds[0]`, a listener of the host's, to `port` of the session's localhost,
 * over the link `fds[1]`. Sets those that it takes over to -1. */
void qs_network_expose(qs_session_network *network, unsigned port, int *fds);

void qs_network_serve(qs_session_network *network);

#endif
