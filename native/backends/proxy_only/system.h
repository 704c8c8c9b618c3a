/* macOS and Windows have no broker: the system alone holds the rules, and the network is a proxy.
 * So they share most of os.h, and this is the rest, which each supplies. */
#ifndef QS_BACKENDS_PROXY_ONLY_SYSTEM_H
#define QS_BACKENDS_PROXY_ONLY_SYSTEM_H

#include "backends/backend.h"
#include "backends/folders.h"

typedef struct qs_session_helper qs_session_helper;

struct qs_backend_session {
  const qs_context *context;
  qs_folders folders;
  qs_session_helper *session_helper; /* or NULL */
  unsigned generation;
  bool is_probe;
  struct qs_gateway *gateway; /* NULL until it is needed */
  struct {
    unsigned inside, outside;
  } exposures[QS_MOST_EXPOSURES]; /* those of the present session helper */
  size_t exposure_count;
};

/* Sends an order with a new slot, starting a session helper if need be. */
bool qs_order_slot(qs_backend_session *session, const qs_buffer *order, qs_slot *slot,
                   qs_error *err);

/* ---- Each system's part ---- */

/* `host` is NULL for the probe. */
void qs_system_gather_facts(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                            qs_host_facts *facts);
void qs_system_plan(const qs_context *context, const qs_host *host, qs_resolver *resolver,
                    const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan);

/* `first` is its QS_ORDER_OPEN_SESSION. NULL on failure. */
qs_session_helper *qs_session_helper_start(const char *helper, const qs_buffer *first,
                                           qs_error *err);
bool qs_session_helper_is_alive(const qs_session_helper *session_helper);

/* Makes the slot's descriptors, which the caller closes after a failure too. */
bool qs_session_helper_order(qs_session_helper *session_helper, const qs_buffer *order,
                             qs_slot *slot, qs_error *err);

/* Waits while it clears up, and frees it. */
void qs_session_helper_end(qs_session_helper *session_helper);

/* Both block, for a slot that libuv has not been given. */
bool qs_slot_send(const qs_slot *slot, const qs_buffer *frame);
bool qs_slot_receive(const qs_slot *slot, qs_buffer *frame, int timeout_ms);

#endif
