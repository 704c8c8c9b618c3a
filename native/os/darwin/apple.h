/* The calls of the host's side that only macOS has. */
#ifndef QS_OS_DARWIN_APPLE_H
#define QS_OS_DARWIN_APPLE_H

#include "base/arena.h"

/* Returns, in `arena`, the path by which the kernel and Seatbelt know an existing entry. Returns
 * NULL if that is `path` itself or cannot be found out. */
const char *qs_kernel_spelling(qs_arena *arena, const char *path);

/* Returns the user's temporary folder below /var/folders, in `arena`, or NULL. */
const char *qs_user_temp(qs_arena *arena);

#endif
