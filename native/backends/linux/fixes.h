/* What the user should do about a missing feature, chosen by the machine's own settings. */
#ifndef QS_BACKENDS_LINUX_FIXES_H
#define QS_BACKENDS_LINUX_FIXES_H

#include <stdbool.h>
#include <stddef.h>

/* Writes to `fix` what would let `program`, an installed bubblewrap, work. */
void qs_fix_bubblewrap(const char *program, char *fix, size_t size);

/* These return static advice for missing seccomp notification and for missing cgroups. */
const char *qs_fix_notification(void);
const char *qs_fix_cgroups(bool in_scope);

#endif
