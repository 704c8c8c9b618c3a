/* The broker's part in a layer that is made of symlinks, on a host that cannot mount overlays. */
#ifndef QS_HELPER_LINUX_BROKER_LINKED_CACHES_H
#define QS_HELPER_LINUX_BROKER_LINKED_CACHES_H

#include "helper/linux/broker/call.h"

qs_handler qs_on_stat, qs_on_statx, qs_on_access;

/* For a call that writes, holds the lock, and has found `place` with the outcome `found`. If the
 * place lies in a cache of the user's, it becomes the same place in the layer: each symlink on the
 * way is first replaced, a folder's with a folder of symlinks and a file's with a copy. A folder at
 * the end stays a symlink unless `changes_entry`. The lock is then held exclusively.
 *
 * Returns the outcome for the place as it is now, and sets `*moved` if it is another. After a
 * failure the place may still lead to the user's cache, where the rules refuse the write. */
int qs_redirect_write(qs_call *call, qs_place *place, int found, bool changes_entry, bool *moved);

/* For a call that reads: rewrites `path`, as the caller gave it, if it names a settings file that
 * has a stand-in, or an entry of a cache that the layer has its own version of. Returns whether it
 * did. */
bool qs_redirect_read(qs_call *call, int folder, char path[PATH_MAX]);

/* Whether the opened place is a symlink that stands for a file of the user's cache. */
bool qs_is_cache_link(const qs_call *call, const qs_place *place);

#endif
