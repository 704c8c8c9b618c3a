/* The calls of the host's side that only macOS has. */
#ifndef QS_OS_DARWIN_APPLE_H
#define QS_OS_DARWIN_APPLE_H

#include "base/arena.h"

/* The path by which the kernel, and so Seatbelt, knows an entry that exists; NULL if it is `path`.
 */
const char *qs_kernel_spelling(qs_arena *arena, const char *path);

/* The user's folder below /var/folders, or NULL. */
const char *qs_user_temp(qs_arena *arena);

/* As open, but fails with ELOOP at a symlink anywhere in the path. */
int qs_open_real(const char *path, int flags);

#endif
