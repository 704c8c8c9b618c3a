/* Turns a compiled policy into a container's mounts, and the policy for the helper inside it. It
 * changes nothing on the machine. */
#ifndef QS_PLANS_CONTAINER_H
#define QS_PLANS_CONTAINER_H

#include "policy/compiled.h"

typedef struct {
  const char *source, *target;
  bool write;
  qs_entry entry;
} qs_bind;

typedef struct {
  qs_policy policy;
  qs_bind *binds;
  size_t bind_count;
  bool denies_inside; /* a rule other than a pattern needs the broker */
} qs_container_plan;

/* Returns a plan that lives in the resolver's arena. If memory runs out, only the arena's `failed`
 * shows it, and the plan must not be used. */
qs_container_plan qs_plan_container(qs_resolver *resolver, const qs_compiled *compiled,
                                    const qs_host_facts *facts);

#endif
