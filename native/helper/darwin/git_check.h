/* Judges changes to git's files after the fact, by the rules that Linux applies before each. */
#ifndef QS_HELPER_DARWIN_GIT_CHECK_H
#define QS_HELPER_DARWIN_GIT_CHECK_H

#include "helper/darwin/git_scan.h"
#include "ipc/refusals.h"

/* Renames each file that has changed since `before` so that it could start a program, puts the
 * earlier one back, and adds a violation. With `hooks_held`, the profile has kept commands out of
 * the workspace's own hooks folder, so changes there are the user's while it is the same folder.
 *
 * It leaves what is on the disk afterwards in `now`, which the caller frees. It returns false, with
 * a violation, if `now` is not whole. */
bool qs_check_git_files(const qs_policy *policy, bool hooks_held, const qs_git_scan *before,
                        qs_git_scan *now, qs_refusals *refusals);

#endif
