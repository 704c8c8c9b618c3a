/* Removes what a session leaves on the disk. */
#ifndef QS_HELPER_WIN32_SWEEP_H
#define QS_HELPER_WIN32_SWEEP_H

#include <stdbool.h>

/* Removes a tree. A junction in it is removed itself, and not followed. Returns whether `path` is
 * gone. */
bool qs_remove_tree(const char *path);

#endif
