/* What the user should do about a missing feature, chosen by the machine's own settings. */
#ifndef QS_BACKENDS_LINUX_FIXES_H
#define QS_BACKENDS_LINUX_FIXES_H

#include "backends/backend.h"

/* Writes to `fix` what would let `program`, an installed bubblewrap, work. */
void qs_fix_bubblewrap(const char *program, char *fix, size_t size);

/* These return static advice for missing seccomp notification and for missing cgroups. */
const char *qs_fix_notification(void);
const char *qs_fix_cgroups(bool in_scope);

/* Returns the state of the set-up, given whether the bubblewrap at `program` works. */
qs_setup qs_apparmor_setup(const char *program, bool works);

#endif
