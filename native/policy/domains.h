/* Network rules. Each function named "refusal" returns NULL if the connection is allowed, or else a
 * reason (see base/reason.h) that lasts as long as `arena`. */
#ifndef QS_POLICY_DOMAINS_H
#define QS_POLICY_DOMAINS_H

#include "policy/address.h"
#include "policy/policy.h"

/* Replaces `*entry`, as a person typed it, by its normal form in `arena`. Returns NULL, or the end
 * of a sentence that says what is wrong with it. A Unicode name is refused: the caller converts it
 * first. */
const char *qs_normalise_domain(qs_arena *arena, const char **entry);

/* Returns the first entry of `list` that covers `to`, or NULL. No name is resolved. */
const char *qs_find_domain(const qs_strings *list, const qs_destination *to);

/* Checks a destination, by its name or literal address, before any look-up. */
const char *qs_destination_refusal(qs_arena *arena, const qs_policy *policy,
                                   const qs_destination *to);

/* Checks an address that an allowed name resolved to. `own` says that it is one of this machine's.
 */
const char *qs_address_refusal(qs_arena *arena, const qs_policy *policy, const qs_ip *ip,
                               unsigned port, bool own);

/* Checks the TLS server name or HTTP Host in a connection that went to the address `reached`. */
const char *qs_presented_refusal(qs_arena *arena, const qs_policy *policy,
                                 const qs_destination *presented, const qs_ip *reached);

/* Returns whether the policy refuses any name. If not, connections need no inspection. */
bool qs_limits_names(const qs_policy *policy);

#endif
