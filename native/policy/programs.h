/* commandPolicy: which programs may start. */
#ifndef QS_POLICY_PROGRAMS_H
#define QS_POLICY_PROGRAMS_H

#include "policy/policy.h"

/* `named` is where the program was asked for and `file` what that resolves to; both are real.
 * Returns NULL if it may start, else the rule, made in `arena`. */
const char *qs_program_refusal(qs_arena *arena, const qs_policy *policy, const char *named,
                               const char *file);

bool qs_has_program_rules(const qs_policy *policy);

#endif
