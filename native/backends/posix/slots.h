/* A slot's descriptors. */
#ifndef QS_BACKENDS_POSIX_SLOTS_H
#define QS_BACKENDS_POSIX_SLOTS_H

#include "backends/backend.h"

/* Fills `slot` with the host's ends, and the QS_SLOT_FDS items of `far` with the command's. The
 * caller sets all to -1 first, and closes them afterwards, also after a failure. */
bool qs_make_slot_ends(qs_slot *slot, int *far, qs_error *err);

#endif
