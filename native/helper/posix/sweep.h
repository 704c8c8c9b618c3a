/* Removes what a session leaves on the disk. */
#ifndef QS_HELPER_POSIX_SWEEP_H
#define QS_HELPER_POSIX_SWEEP_H

#include <dirent.h>

/* Gives the folder `name` mode 0700 and opens it, unless it is a symlink. The caller closes the
 * result, which is NULL after a failure. */
DIR *qs_open_as_owner(int parent, const char *name);

/* Removes as much of a tree as it can, without following any symlink. */
void qs_remove_tree(const char *folder);

/* Calls `clear_up` for each session folder beside `own_folder` that its host no longer holds a lock
 * on. */
void qs_sweep_sessions(const char *own_folder, void (*clear_up)(const char *folder));

#endif
