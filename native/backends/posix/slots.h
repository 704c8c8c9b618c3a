/* A slot's descriptors. */
#ifndef QS_BACKENDS_POSIX_SLOTS_H
#define QS_BACKENDS_POSIX_SLOTS_H

#include "backends/backend.h"

/* Fills the slot with the host's ends, and `far` with the command's. After a failure, those that
 * were made are still to be closed. */
bool qs_make_slot_ends(qs_slot *slot, int *far, qs_error *err);

#endif
