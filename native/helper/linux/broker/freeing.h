/* A deleted file is freed by whichever call drops the last reference to it, and that is most of
 * what a deletion costs. So the broker holds the file across the deletion, and chooses when to let
 * go: of a large one once the tree lock is released, and of a small one on another thread. */
#ifndef QS_HELPER_LINUX_BROKER_FREEING_H
#define QS_HELPER_LINUX_BROKER_FREEING_H

#include "helper/linux/broker/call.h"

typedef enum { QS_NOT_HELD, QS_HELD_SMALL, QS_HELD_LARGE } qs_hold;

/* Call this just before a place's entry, whose `status` is known, is removed or replaced. */
qs_hold qs_hold_entry(qs_place *place);

/* Call this afterwards. It may release the tree lock. About 8 MiB at most are still to be freed
 * when the caller is answered, and only for a moment. */
void qs_release_entry(qs_call *call, qs_place *place, qs_hold hold);

#endif
