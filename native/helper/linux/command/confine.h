/* The kernel's side of the boundary: mounts, capabilities and Landlock. Each function returns false
 * with `err` set on failure, and the command must then not run. */
#ifndef QS_HELPER_LINUX_COMMAND_CONFINE_H
#define QS_HELPER_LINUX_COMMAND_CONFINE_H

#include "ipc/linux_spec.h"

/* Gives a supervisor in new namespaces its own /proc. It sets `*own_shm` if it also got its own
 * /dev/shm. */
bool qs_mount_private(const qs_spec *spec, bool *own_shm, qs_error *err);

/* Leaves the supervisor with no more than the policy's folders, for good. `*command_rules` gets the
 * narrower Landlock rules for the command, or -1 without Landlock. `*stale` is set if a granted
 * path is no longer the file that the policy was compiled for. */
bool qs_confine_supervisor(const qs_spec *spec, int *command_rules, bool *stale, qs_error *err);

/* Restricts the calling thread to the Landlock ruleset `rules`, for good. */
bool qs_apply_landlock(int rules, qs_error *err);

#endif
