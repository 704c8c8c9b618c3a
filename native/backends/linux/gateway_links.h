/* The gateway's end of the links that os/linux/gateway_link.h describes. */
#ifndef QS_BACKENDS_LINUX_GATEWAY_LINKS_H
#define QS_BACKENDS_LINUX_GATEWAY_LINKS_H

#include "net/client.h"
#include "net/gateway.h"

/* Has the gateway serve a new link under `rules`, from qs_put_client, until its other end closes.
 * Returns that end, which the caller closes, or -1. It stores the new client in `id`. */
int qs_open_link(qs_gateway *gateway, qs_reader rules, qs_client_id *id);

#endif
