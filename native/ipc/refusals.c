#include "ipc/refusals.h"

#include <string.h>

void qs_refusals_add(qs_refusals *refusals, qs_operation operation, const char *target,
                     const char *rule) {
  qs_table *seen = &refusals->seen[operation];
  size_t length = strlen(target), before = refusals->frames.length;
  if (qs_table_find(seen, target, length)) return;
  if (refusals->count < QS_MOST_VIOLATIONS &&
      qs_table_add(&refusals->arena, seen, target, length)) {
    refusals->count++;
    qs_put_violation(&refusals->frames, operation, target, rule, false);
    if (!refusals->frames.failed) return;
    qs_buffer_truncate(&refusals->frames, before);
  }
  refusals->truncated = true;
}

void qs_refusals_free(qs_refusals *refusals) {
  qs_arena_free(&refusals->arena);
  qs_buffer_free(&refusals->frames);
}
