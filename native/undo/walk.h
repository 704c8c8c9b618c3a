/* Visits a tree level by level, so that a limit leaves out the deepest entries. */
#ifndef QS_UNDO_WALK_H
#define QS_UNDO_WALK_H

#include "os/entries.h"

typedef enum { QS_DESCEND, QS_PASS_OVER, QS_STOP_WALK } qs_walk_choice;

typedef struct {
  /* Gets each entry below the top. `path` lasts only for the call. */
  qs_walk_choice (*visit)(void *context, const char *path, const qs_state *state);
  /* Gets each folder, the top too, once all that is directly in it has been visited; or NULL. */
  void (*listed)(void *context, const char *folder);
  void *context;
} qs_walker;

/* Returns whether it saw all that it was to descend into. It goes on past a folder that cannot be
 * listed. */
bool qs_walk(const char *top, const qs_walker *walker);

#endif
