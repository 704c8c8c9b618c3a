/* Files, as every system has them. */
#ifndef QS_OS_FILES_H
#define QS_OS_FILES_H

#include "base/buffer.h"
#include "policy/resolver.h"

enum { QS_LARGEST_FILE = 256 << 20 };

/* This system's disk, for a resolver. It is static. */
const qs_disk *qs_os_disk(void);

/* Makes UTF-8 of output that a program wrote in the system's own encoding. */
void qs_os_recode(qs_buffer *output);

/* The rest is for macOS and Windows. */

/* Each takes a real path, fails with ELOOP if that has come to pass through a symlink, and returns
 * 0 or an errno. A file over QS_LARGEST_FILE is EFBIG. The second replaces a file in one step. */
int qs_read_real_file(const char *path, qs_buffer *content);
int qs_write_real_file(const char *path, const void *bytes, size_t length, unsigned mode);
int qs_make_real_folder(const char *path);
int qs_remove_real_entry(const char *path);

#endif
