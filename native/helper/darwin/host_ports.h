/* Opens the loopback to a command, less the ports on which programs outside its session listen.
 *
 * On some versions of macOS, Seatbelt ignores the denial of about every second port once all are
 * allowed. So the exec stub tries each such port, and ports can also be allowed one by one. */
#ifndef QS_HELPER_DARWIN_HOST_PORTS_H
#define QS_HELPER_DARWIN_HOST_PORTS_H

#include "ipc/proxy_only_orders.h"

typedef struct {
  qs_buffer rules;  /* for the profile */
  qs_buffer closed; /* the ports that must be out of reach, each followed by a comma */
} qs_loopback_rules;

/* Returns rules that the caller frees. They open all other ports if `features` has
 * QS_SEATBELT_ALL_PORTS, and otherwise likely ones if it has QS_SEATBELT_SOME_PORTS. If the host's
 * ports cannot be found out, they are empty. `session_mark` is as in qs_has_mark. */
qs_loopback_rules qs_survey_loopback(const qs_order *order, unsigned features,
                                     const char *session_mark);
void qs_loopback_rules_free(qs_loopback_rules *loopback);

#endif
