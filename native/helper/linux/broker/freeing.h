/* A deleted file is freed by whichever call drops the last reference to it, and that is most of
 * what a deletion costs. So the broker holds the file across the deletion, and chooses when to let
 * go: of a large one once the tree lock is released, and of a small one on another thread. */
#ifndef QS_HELPER_LINUX_BROKER_FREEING_H
#define QS_HELPER_LINUX_BROKER_FREEING_H

#include "helper/linux/broker/call.h"

/* Call this just before a place's entry, whose `status` is known, is removed or replaced. Returns
 * whether it is held. */
bool qs_hold_entry(qs_place *place);

/* Call this afterwards for one that is held. It may release the tree lock. At most 8 MiB are still
 * to be freed when the caller is answered, and only for a moment. */
void qs_release_entry(qs_call *call, qs_place *place);

#endif
