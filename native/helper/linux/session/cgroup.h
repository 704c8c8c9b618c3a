/* A cgroup for each command, beneath this process's own, where the kernel lets us make one. */
#ifndef QS_HELPER_LINUX_SESSION_CGROUP_H
#define QS_HELPER_LINUX_SESSION_CGROUP_H

#include "policy/policy.h"

enum { QS_CONTROLLERS = 3 };

typedef struct {
  qs_arena arena;
  /* The session's folder for the memory, pids and cpu controllers, or NULL. They may be the same.
   */
  const char *folders[QS_CONTROLLERS];
  bool unified[QS_CONTROLLERS]; /* v2 */
} qs_cgroups;

/* Makes the session's cgroups, and notes them in its folder for qs_cgroups_remove_all. `cgroups`
 * starts zeroed. A controller that cannot be used is left with no folder. */
void qs_cgroups_open(qs_cgroups *cgroups, const char *session_folder);

/* Makes a command's cgroups, and puts their descriptors, which the caller closes, in a slot's
 * `fds`. Returns a bit for each qs_aspect that they limit; the supervisor watches the others.
 * `*refused` tells whether the kernel refused one that the session has a cgroup for. */
unsigned qs_cgroups_add(const qs_cgroups *cgroups, unsigned serial, const qs_limits *limits,
                        int *fds, bool *refused);

/* Removes a command's cgroups. Returns false while a process is still in one of them. */
bool qs_cgroups_remove(const qs_cgroups *cgroups, unsigned serial);

/* Removes the cgroups that are noted in a session's folder, even if its session helper has died. */
void qs_cgroups_remove_all(const char *session_folder);

/* Removes the session's own cgroups, even if its folder and the note in it are gone. */
void qs_cgroups_close(const qs_cgroups *cgroups);

#endif
