/* What the store needs from the OS besides SQLite. Each OS's folder has a store_files.c. */
#ifndef QS_OS_STORE_FILES_H
#define QS_OS_STORE_FILES_H

#include <stdbool.h>
#include <stdint.h>

/* A file as it was at one moment. Zeroed, it is a missing file. */
typedef struct {
  enum { QS_STAMP_MISSING, QS_STAMP_FILE, QS_STAMP_OTHER } kind;
  uint64_t device, inode, size, changed_ns;
} qs_stamp;

/* Each of these returns 0 or an errno. */

/* Follows symlinks. A missing file is no error. */
int qs_file_stamp(const char *path, qs_stamp *stamp);

/* Makes the missing folders above `path`, open to their owner alone. */
int qs_file_make_parents(const char *path);

/* Takes from the group and from others whatever they may do with the file. */
int qs_file_make_private(const char *path);

int qs_file_rename(const char *from, const char *to);

/* The errno for what sqlite3_system_errno gives. A full quota is ENOSPC. */
int qs_file_errno(int system_error);

/* Waits a short while for other processes that hold the lock of the folder above `path`. Returns
 * what qs_folder_unlock takes, also where the lock cannot be had. */
intptr_t qs_folder_lock(const char *path);
void qs_folder_unlock(intptr_t lock);

#endif
