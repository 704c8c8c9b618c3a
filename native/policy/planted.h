/* Keeps a symlink that a command made from opening its target to a later command, whose workspace
 * or grant names that symlink.
 *
 * A symlink counts as planted if it lies in a temporary folder or one that allowWrite lists, or if
 * it lies in a workspace and is newer than the first command that ran there. */
#ifndef QS_POLICY_PLANTED_H
#define QS_POLICY_PLANTED_H

#include "policy/compiler.h"

/* Returns the first symlink on the way to `place` that counts as planted, or NULL. With `escaping`,
 * only one counts that leads out of the folder in which it could be planted. */
const char *qs_find_planted_link(qs_compiler *c, const qs_config *config, const qs_resolved *place,
                                 bool escaping);

/* Whether the file or symlink at this real path counts as planted. */
bool qs_is_planted(qs_compiler *c, const qs_config *config, const char *path);

/* Whether `folder` is the top of one of the system's temporary folders. */
bool qs_is_temporary_folder(qs_compiler *c, const char *folder);

/* Fills `err` for `path`, which is the `what` of a call and passes the planted `link`. Returns
 * false. */
bool qs_fail_planted(qs_compiler *c, const char *what, const char *path, const char *link,
                     qs_error *err);

/* Returns false, with `err` set, if a planted symlink leads the workspace to a folder that would
 * not be open otherwise. The caller's rules must be in the policy already. */
bool qs_check_workspace_links(qs_compiler *c, const qs_config *config, qs_error *err);

#endif
