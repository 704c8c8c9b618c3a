/* commandPolicy: which programs may start. */
#ifndef QS_POLICY_PROGRAMS_H
#define QS_POLICY_PROGRAMS_H

#include "policy/policy.h"

/* Checks a program against commandPolicy. `named` is the path by which it was asked for, and `file`
 * is what that resolves to; both are real. Returns NULL if it may start, or else a reason in
 * `arena`. */
const char *qs_program_refusal(qs_arena *arena, const qs_policy *policy, const char *named,
                               const char *file);

/* Whether commandPolicy can refuse any program. */
bool qs_has_program_rules(const qs_policy *policy);

#endif
