/* Network rules. Each check returns NULL if the connection may be made, else the rule against it.
 */
#ifndef QS_POLICY_DOMAINS_H
#define QS_POLICY_DOMAINS_H

#include "policy/address.h"
#include "policy/policy.h"

/* Rewrites an entry, as people type it, in the one form that a policy holds. Returns what is wrong
 * with it, or NULL. */
const char *qs_normalise_domain(qs_arena *arena, const char **entry);

/* The entry of `list` that covers `to` as it is given, or NULL. */
const char *qs_find_domain(const qs_strings *list, const qs_destination *to);

/* Before any look-up: by the name, or by the address that stands in its place. */
const char *qs_destination_refusal(qs_arena *arena, const qs_policy *policy,
                                   const qs_destination *to);

/* For an address that an allowed destination turned out to have. `own`: one of this machine's. */
const char *qs_address_refusal(qs_arena *arena, const qs_policy *policy, const qs_ip *ip,
                               unsigned port, bool own);

/* For the TLS server name or HTTP Host in a connection that went to the address `reached`. */
const char *qs_presented_refusal(qs_arena *arena, const qs_policy *policy,
                                 const qs_destination *presented, const qs_ip *reached);

/* Whether any name at all would be refused. */
bool qs_limits_names(const qs_policy *policy);

#endif
