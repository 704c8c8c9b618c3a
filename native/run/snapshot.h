/* A disk that remembers what it was asked, so that it can later tell, with far fewer calls than a
 * new compilation needs, whether every answer would still be the same. */
#ifndef QS_RUN_SNAPSHOT_H
#define QS_RUN_SNAPSHOT_H

#include "policy/resolver.h"

typedef struct {
  qs_disk disk; /* give this to the resolver */
  const qs_disk *real;
  qs_arena arena;
  qs_table paths;
} qs_snapshot;

/* `real` must outlive the snapshot, which must not be moved afterwards. */
void qs_snapshot_init(qs_snapshot *snapshot, const qs_disk *real);

/* Returns whether every answer still holds. After it returns false, the snapshot can only be freed.
 */
bool qs_snapshot_is_current(qs_snapshot *snapshot);
void qs_snapshot_free(qs_snapshot *snapshot);

#endif
