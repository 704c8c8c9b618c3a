/* The hooks that git-lfs installs. They start nothing but `git lfs`, so a command may add them. */
#ifndef QS_GUARD_POSIX_LFS_HOOKS_H
#define QS_GUARD_POSIX_LFS_HOOKS_H

#include "base/buffer.h"

enum { QS_LONGEST_LFS_HOOK = 1024 };

/* Whether git-lfs has a hook with this file name. */
bool qs_is_lfs_hook_name(const char *name);

/* Whether `text` is, byte for byte, what some git-lfs from 2.0 on writes for the hook `name`. */
bool qs_is_lfs_hook(const char *name, const qs_buffer *text);

#endif
