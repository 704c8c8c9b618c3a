/* Violations, from what Seatbelt writes to the system's log. */
#ifndef QS_HELPER_DARWIN_DENIALS_H
#define QS_HELPER_DARWIN_DENIALS_H

#include "ipc/proxy_only_orders.h"
#include "ipc/refusals.h"

/* Takes the whole lines out of `lines`, which came from `log stream --style ndjson`, and adds the
 * denials that carry `mark`. */
void qs_read_denials(qs_buffer *lines, const char *mark, const qs_order *order,
                     qs_refusals *refusals);

#endif
