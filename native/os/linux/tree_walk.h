/* Visits all that lies below a folder, following no symlink. */
#ifndef QS_OS_LINUX_TREE_WALK_H
#define QS_OS_LINUX_TREE_WALK_H

#include <stdbool.h>
#include <sys/types.h>

/* Gets each entry's absolute path and type (S_IFREG and so on), a folder before what it holds.
 * Returns false to stop. */
typedef bool qs_tree_visitor(void *context, const char *path, mode_t type);

/* Returns false if it was stopped or could not see everything. A folder that its owner has closed
 * is opened for the visit, and closed again. */
bool qs_walk_tree(const char *folder, qs_tree_visitor *visit, void *context);

#endif
