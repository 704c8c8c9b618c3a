/* Tells from its name alone that the rules treat an entry as they treat its folder, so that a large
 * tree can be checked at the speed at which it can be listed. */
#ifndef QS_GUARD_LINUX_PLAIN_NAMES_H
#define QS_GUARD_LINUX_PLAIN_NAMES_H

#include "policy/policy.h"

/* Returns whether `policy` lets every entry directly in the real `folder` be written, as long as
 * its name matches none of `patterns`. It adds to that list, in `arena`, what the list lacks. */
bool qs_allows_plain_names(qs_arena *arena, const qs_policy *policy, const char *folder,
                           qs_strings *patterns);

/* Returns whether `name` matches none of `patterns`, and means nothing to git or to an exemption.
 */
bool qs_is_plain_name(const qs_policy *policy, const qs_strings *patterns, const char *name);

#endif
