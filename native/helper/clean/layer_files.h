/* What removing layers asks of an operating system. Commands wrote a layer's content, so nothing
 * here follows a link in one. */
#ifndef QS_HELPER_CLEAN_LAYER_FILES_H
#define QS_HELPER_CLEAN_LAYER_FILES_H

#include "ipc/protocol.h"
#include "plans/pruning.h"

enum { QS_LONGEST_WORKSPACE = 4096, QS_DEEPEST_MEASURED = 128 };

/* Lowers this process's CPU and disk priority. */
void qs_lower_priority(void);

/* Converts a host's path to the form that the functions below and the real disk take. */
const char *qs_own_path(qs_arena *arena, const char *path);

/* Lists the folders directly in `root`, without symlinks. The list is empty unless `root` is a real
 * folder of this user's. */
qs_strings qs_list_folders(qs_arena *arena, const char *root);

/* Whether the session folder holds the file `marker`, and its host still holds its lock. */
bool qs_session_has_marker(qs_arena *arena, const char *session, const char *marker);

/* Fills in the workspace, the last use and the size, given `root`, `name` and `in_use`. The layer
 * is left as it was. */
void qs_measure_layer(qs_arena *arena, qs_layer_usage *layer);

/* Renames a folder within `root`, and returns whether that worked. */
bool qs_rename_layer(qs_arena *arena, const char *root, const char *from, const char *to);

/* Removes a layer, and returns whether it is gone. */
bool qs_remove_layer(qs_arena *arena, const char *root, const char *name);

#endif
