/* File access that every system provides. */
#ifndef QS_OS_FILES_H
#define QS_OS_FILES_H

#include "base/buffer.h"
#include "policy/resolver.h"

enum { QS_LARGEST_FILE = 256 << 20 };

/* Returns this system's disk, for a resolver. It is static. */
const qs_disk *qs_os_disk(void);

/* Converts to UTF-8, in place, output that a program wrote in the system's code page. It does
 * nothing except on Windows. */
void qs_os_recode(qs_buffer *output);

/* These exist on macOS and Windows only. Each takes a real path, and returns 0 or an errno, which
 * is ELOOP if a symlink has appeared in the path since it was resolved. Reading appends to
 * `content`, and gives EFBIG for a file over QS_LARGEST_FILE. Writing replaces the file in one
 * step. */
int qs_read_real_file(const char *path, qs_buffer *content);
int qs_write_real_file(const char *path, const void *bytes, size_t length, unsigned mode);
int qs_make_real_folder(const char *path);
int qs_remove_real_entry(const char *path);

#endif
