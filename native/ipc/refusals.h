/* A command's violations, each once, as frames that wait to be passed on. Start it zeroed. */
#ifndef QS_IPC_REFUSALS_H
#define QS_IPC_REFUSALS_H

#include "base/table.h"
#include "ipc/protocol.h"

typedef struct {
  qs_arena arena;
  qs_table seen[QS_OP_COUNT];
  size_t count;
  qs_buffer frames;
  bool truncated;
} qs_refusals;

/* Appends a QS_VIOLATION frame, unless this operation on this target has one already. Past
 * QS_MOST_VIOLATIONS, or if memory runs out, it sets `truncated` instead. */
void qs_refusals_add(qs_refusals *refusals, qs_operation operation, const char *target,
                     const char *rule);
void qs_refusals_free(qs_refusals *refusals);

#endif
