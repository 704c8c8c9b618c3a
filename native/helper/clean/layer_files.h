/* What removing layers asks of an operating system. Commands wrote a layer's content, so nothing
 * here follows a link in one. */
#ifndef QS_HELPER_CLEAN_LAYER_FILES_H
#define QS_HELPER_CLEAN_LAYER_FILES_H

#include "ipc/protocol.h"
#include "plans/pruning.h"

enum { QS_LONGEST_WORKSPACE = 4096, QS_DEEPEST_MEASURED = 128 };

/* Gives way to other programs, on the processor and the disk. */
void qs_lower_priority(void);

/* A path of the host's, in the form that the functions below and the real disk take. */
const char *qs_own_path(qs_arena *arena, const char *path);

/* The real folders directly in `root`. There are none unless it is a real folder of this user's. */
qs_strings qs_list_folders(qs_arena *arena, const char *root);

/* Whether the session folder holds the file `marker`, and its host still holds its lock. */
bool qs_session_has_marker(qs_arena *arena, const char *session, const char *marker);

/* Fills in the workspace, the last use and the size, given `root`, `name` and `in_use`. The layer
 * is left as it was. */
void qs_measure_layer(qs_arena *arena, qs_layer *layer);

bool qs_rename_layer(qs_arena *arena, const char *root, const char *from, const char *to);

/* Returns whether it is gone. */
bool qs_remove_layer(qs_arena *arena, const char *root, const char *name);

#endif
