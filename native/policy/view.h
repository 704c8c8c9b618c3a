/* A workspace that commands see at another path. */
#ifndef QS_POLICY_VIEW_H
#define QS_POLICY_VIEW_H

#include "policy/policy.h"
#include "policy/resolver.h"

/* Where such commands find the helper, and what else the sandbox gives them. */
#define QS_VIEW_FOLDER "/.qiming"
#define QS_VIEW_HELPER QS_VIEW_FOLDER "/helper"

/* Returns `path` as commands see it. If `shown_at` is NULL or the path is outside the workspace, it
 * is returned as it is. */
const char *qs_shown_path(qs_arena *arena, const qs_policy *policy, const char *shown_at,
                          const char *path);

/* Returns a policy, in `arena`, that decides below `shown_at` as this one does in the workspace.
 * The rules also stay at their own paths, where an allowed folder may show the workspace a second
 * time. */
qs_policy qs_show_workspace(qs_arena *arena, const qs_policy *policy, const char *shown_at);

/* For a policy from qs_show_workspace, translates a host's path inside the workspace to the one
 * that commands see. */
const char *qs_without_alias(qs_arena *arena, const qs_policy *policy, const char *path);

/* A disk on which the host's path of the workspace is a symlink to the shown one. It is needed
 * because git's files name the workspace by the host's path. `real` must keep no state of its own.
 */
typedef struct {
  qs_disk disk;
  const qs_disk *real;
  const qs_policy *policy;
} qs_alias_disk;

/* Returns such a disk. `real` and `policy` must outlive it. */
qs_alias_disk qs_disk_with_alias(const qs_disk *real, const qs_policy *policy);

#endif
