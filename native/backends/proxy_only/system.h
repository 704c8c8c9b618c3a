/* macOS and Windows have no broker: the system alone enforces the file rules, and the network is
 * reached through a proxy. So they share one implementation of most of backends/backend.h. This
 * file declares what each of them must add to it. */
#ifndef QS_BACKENDS_PROXY_ONLY_SYSTEM_H
#define QS_BACKENDS_PROXY_ONLY_SYSTEM_H

#include "backends/backend.h"
#include "backends/folders.h"

typedef struct qs_session_helper qs_session_helper;

struct qs_backend_session {
  const qs_context *context;
  qs_folders folders;
  qs_session_helper *helper; /* or NULL */
  unsigned generation;
  bool is_probe;
  unsigned features;          /* of the host for which facts were last gathered */
  struct qs_gateway *gateway; /* NULL until it is needed */
  struct {
    unsigned inside, outside;
  } exposures[QS_MOST_EXPOSURES]; /* those of the present session helper */
  size_t exposure_count;
};

/* Sends an order with a new slot, starting a session helper if need be. `slot` must have no
 * descriptors yet. After a failure `err` is set, and it still has none. */
bool qs_order_slot(qs_backend_session *session, const qs_buffer *order, qs_slot *slot,
                   qs_error *err);

/* ---- Each system's part ---- */

/* Fills in the system's part of `facts`. `host` is NULL during the probe. */
void qs_system_gather_facts(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                            qs_host_facts *facts);

/* Appends the system's part of a plan. The caller checks `plan` and the resolver's arena for
 * failure. */
void qs_system_plan(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                    const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan);

/* Starts the executable `program` and sends it `first`, a QS_ORDER_OPEN_SESSION frame. Returns what
 * the caller passes to qs_session_helper_end, or NULL with `err` set. */
qs_session_helper *qs_session_helper_start(const char *program, const qs_buffer *first,
                                           qs_error *err);
bool qs_session_helper_is_alive(const qs_session_helper *helper);

/* Makes the slot's descriptors, and sends the helper their other ends with `order`. The caller
 * closes the slot, also after a failure. */
bool qs_session_helper_order(qs_session_helper *helper, const qs_buffer *order, qs_slot *slot,
                             qs_error *err);

/* Tells the helper to clean up, waits a limited time for that, and frees `helper`. */
void qs_session_helper_end(qs_session_helper *helper);

/* These send and receive one frame on a slot's channel, and return false on failure. They block, so
 * the slot must not have been given to libuv. */
bool qs_slot_send(const qs_slot *slot, const qs_buffer *frame);
bool qs_slot_receive(const qs_slot *slot, qs_buffer *frame, int timeout_ms);

#endif
