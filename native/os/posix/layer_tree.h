/* Changes to a layer's tree. Commands write there, so nothing here follows a symlink in it. */
#ifndef QS_OS_POSIX_LAYER_TREE_H
#define QS_OS_POSIX_LAYER_TREE_H

#include <stdbool.h>

/* Opens the folder at the relative `path` below `base`, making each part that is missing, replacing
 * each that is no folder, and reopening each that its owner has closed. Returns a descriptor that
 * the caller closes, or -1 with errno set. */
int qs_make_way(int base, const char *path);

/* Frees the name `name` in `folder`. A folder is renamed, since it may be of any size. */
void qs_free_name(int folder, const char *name);

/* Gives `folder` a symlink to each entry that it lacks of the user's cache at `cache_path`. A
 * symlink in the cache is copied as it is. Returns false, with errno set, if one could not be made.
 */
bool qs_link_cache_entries(int folder, const char *cache_path);

/* Removes each file of `folder` that is older than the one of that name in the user's cache at
 * `cache_path`, and each symlink into the cache that no longer leads anywhere. */
void qs_drop_outdated(int folder, const char *cache_path);

/* Whether the entry `name` of `folder` is a symlink with this text. */
bool qs_links_to(int folder, const char *name, const char *target);

#endif
