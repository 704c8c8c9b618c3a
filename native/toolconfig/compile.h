/* The entry point of the policy compiler. It turns options into one resolved policy, which includes
 * what the user's tools need. */
#ifndef QS_TOOLCONFIG_COMPILE_H
#define QS_TOOLCONFIG_COMPILE_H

#include "policy/compiled.h"

/* Sees the disk only through `resolver`. `out` lives in the resolver's arena, and points into
 * `config` and `facts`. After a failure `err` is set, and `out` must not be used. */
bool qs_compile(qs_resolver *resolver, const qs_config *config, const qs_host_facts *facts,
                qs_compiled *out, qs_error *err);

#endif
