/* The broker's part in a layer that is made of symlinks, on a host that cannot mount overlays. */
#ifndef QS_BROKER_LINKED_CACHES_H
#define QS_BROKER_LINKED_CACHES_H

#include "helper/linux/broker/call.h"

/* Whether the real path `path` lies in a cache of the user's that the layer links to. */
bool qs_is_in_linked_cache(const qs_spec *spec, const char *path);

/* Whether the opened place is a symlink that stands for a file of such a cache. */
bool qs_is_cache_link(const qs_call *call, const qs_place *place);

/* Replaces each of the layer's symlinks on the way to `path`, which lies in such a cache: a
 * folder's with a folder of symlinks, and a file's with a copy. A call that came through those
 * symlinks then stays in the layer when it is made again. After a failure the rest remain symlinks.
 */
void qs_unfold_cache(qs_call *call, const char *path);

/* For an open for reading: if `call->path` names a settings file that has a stand-in, makes it name
 * that instead. Returns whether it did. */
bool qs_use_stand_in(qs_call *call);

#endif
