/* The real disk, reached by absolute paths of any length. */
#ifndef QS_OS_POSIX_DISK_H
#define QS_OS_POSIX_DISK_H

#include <sys/stat.h>

#include "os/entries.h"

extern const qs_disk qs_real_disk;

/* These work as open and lstat do, also for a path longer than PATH_MAX. */
int qs_open_path(const char *path, int flags);
int qs_stat_path(const char *path, struct stat *status);

/* Works like open(), but fails with ELOOP at a symlink anywhere in the path. */
int qs_open_real(const char *path, int flags);

qs_state qs_state_of(const struct stat *status);

/* Puts a file with these bytes at `name` in one step, or leaves what was there. It gets the mode,
 * and if it can the owner, of `like`; with NULL, those of a new file. Sets errno on failure. */
bool qs_replace_file(int folder, const char *name, const void *bytes, size_t length,
                     const struct stat *like);

#endif
