/* Visits all that lies below a folder, following no symlink. */
#ifndef QS_OS_LINUX_TREE_WALK_H
#define QS_OS_LINUX_TREE_WALK_H

#include <stdbool.h>
#include <sys/types.h>

enum { QS_DEEPEST_TREE = 512 };

typedef struct {
  const char *path, *name; /* `path` is absolute */
  int folder;              /* a descriptor of the folder that holds it */
  int depth;               /* 0 directly in the folder that is walked; below QS_DEEPEST_TREE */
  mode_t type;             /* S_IFREG and so on */
} qs_tree_entry;

/* Gets each entry, a folder before what it holds. Returns false to stop. */
typedef bool qs_tree_visitor(void *context, const qs_tree_entry *entry);

/* Returns 0 if it saw everything, ECANCELED if it was stopped, ELOOP if the tree is too deep, and
 * otherwise the errno of what failed. A folder that its owner has closed is opened for the visit,
 * and closed again. */
int qs_walk_tree(const char *folder, qs_tree_visitor *visit, void *context);

#endif
