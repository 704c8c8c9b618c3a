/* Absolute paths as text. Unless said otherwise they are normalised: no ".", "..", doubled or
 * trailing slash. A result points into the arguments or lives in `arena`. Once the arena has
 * failed, qs_path_join and qs_path_absolute return a placeholder that is too long for any system
 * call. */
#ifndef QS_POLICY_PATH_H
#define QS_POLICY_PATH_H

#include <stdint.h>

#include "base/arena.h"

/* Returns what follows `folder` in `path`, with no leading slash. That is "" for the folder itself,
 * and NULL for a path outside it. `fold` ignores letter case. */
const char *qs_path_below(const char *path, const char *folder, bool fold);

/* Whether `path` is `folder` or lies in it. */
bool qs_path_within(const char *path, const char *folder);
bool qs_path_within_any(const char *path, const qs_strings *folders);

/* These return the last part of `path`, and the folder above it. The parent of "/" is "/". */
const char *qs_path_name(const char *path);
const char *qs_path_parent(qs_arena *arena, const char *path);

/* Appends the relative path `rest`, without normalising it. */
const char *qs_path_join(qs_arena *arena, const char *folder, const char *rest);

/* Normalises any `path` by its text alone. A relative one starts at `base`. */
const char *qs_path_absolute(qs_arena *arena, const char *base, const char *path);

/* Returns the name of the layer's folder for a workspace's real path. */
const char *qs_layer_name(qs_arena *arena, const char *workspace);

/* The name that a file has for a moment, beside the one that it replaces or stands in for. */
enum { QS_TEMPORARY_NAME_BYTES = 25 };
void qs_temporary_name(char name[QS_TEMPORARY_NAME_BYTES], uint64_t unique);
bool qs_is_temporary_name(const char *name);

#endif
