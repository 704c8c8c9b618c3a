/* Absolute paths as text. Unless said otherwise they are normalised: no ".", "..", doubled or
 * trailing slash. */
#ifndef QS_POLICY_PATH_H
#define QS_POLICY_PATH_H

#include "base/arena.h"

/* What follows `folder` in `path`, with no leading slash; "" for the folder itself; NULL for a path
 * outside it. `fold` ignores letter case. */
const char *qs_path_below(const char *path, const char *folder, bool fold);

/* Whether `path` is `folder` or lies in it. */
bool qs_path_within(const char *path, const char *folder);

const char *qs_path_name(const char *path);
const char *qs_path_parent(qs_arena *arena, const char *path);
const char *qs_path_join(qs_arena *arena, const char *folder, const char *rest);

/* Normalises any `path` by its text alone. A relative one starts at `base`. */
const char *qs_path_absolute(qs_arena *arena, const char *base, const char *path);

/* What a workspace's layer is called, given the workspace's real path. */
const char *qs_layer_name(qs_arena *arena, const char *workspace);

#endif
