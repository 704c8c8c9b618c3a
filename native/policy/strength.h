/* How well a machine enforces each kind of rule, and whether that is enough for a policy. */
#ifndef QS_POLICY_STRENGTH_H
#define QS_POLICY_STRENGTH_H

#include "policy/config.h"
#include "policy/policy.h"

typedef enum { QS_NONE, QS_PARTIAL, QS_MONITORED, QS_ENFORCED } qs_strength;

typedef enum {
  QS_FILES,
  QS_PATTERNS,
  QS_NETWORK,
  QS_MEMORY,
  QS_CPU,
  QS_PROCESSES,
  QS_COMMAND_POLICY, /* not part of the status */
  QS_ASPECT_COUNT
} qs_aspect;

typedef struct {
  qs_strength of[QS_ASPECT_COUNT];
  const char *gap[QS_ASPECT_COUNT]; /* if weak: what is not enforced, and how to fix it */
} qs_enforcement;

/* These return the static names that JavaScript sees. */
const char *qs_aspect_name(qs_aspect aspect);
const char *qs_strength_name(qs_strength strength);

/* Sets a bit in `weak` for each aspect that the policy needs and the host does not fully enforce.
 * Fails with SANDBOX_UNAVAILABLE where `tolerance` does not accept one of them. */
bool qs_check_strength(const qs_policy *policy, const qs_enforcement *host, qs_unenforced tolerance,
                       unsigned *weak, qs_error *err);

#endif
