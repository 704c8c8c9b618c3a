/* A compiled policy as a container's mounts, and the policy for the helper in there. Pure. */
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
  bool denies_inside; /* more than patterns, that only a broker can hold */
} qs_container_plan;

/* Check the arena afterwards. */
qs_container_plan qs_plan_container(qs_resolver *resolver, const qs_compiled *compiled,
                                    const qs_host_facts *facts);

#endif
