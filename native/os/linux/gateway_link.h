/* The link over which a supervisor, or a session helper, hands sockets to the session's gateway. */
#ifndef QS_OS_LINUX_GATEWAY_LINK_H
#define QS_OS_LINUX_GATEWAY_LINK_H

#include "policy/address.h"

enum { QS_LINK_FDS = 2 };

typedef enum {
  QS_LINK_DIAL,     /* `to`; a socket from the command, and one for the result, which is an int */
  QS_LINK_ABSTRACT, /* as that, to the host's abstract Unix socket `text` */
  QS_LINK_PROXY,    /* a listener to serve as a proxy, with the password `text` */
  QS_LINK_PAIR,     /* two sockets to join */
  QS_LINK_REFUSED   /* from the gateway: `to`, with the rule `text` */
} qs_link_kind;

typedef struct {
  uint32_t kind, approved;
  qs_destination to;
  char text[512];
} qs_link_message;

/* Sends a message with copies of `fds`, up to the first -1. `fds` may be NULL, and stays the
 * caller's. Returns false with errno set, to EPIPE if the other end has closed. */
bool qs_link_send(int link, const qs_link_message *message, const int fds[QS_LINK_FDS]);

/* Receives one message without blocking. Its texts end with a NUL. The caller closes `fds`, in
 * which one that did not come is -1. Returns false, with no descriptor open, and errno set to
 * EAGAIN if nothing is waiting or EPIPE if the other end has closed. */
bool qs_link_receive(int link, qs_link_message *message, int fds[QS_LINK_FDS]);

#endif
