/* Gives the user what an account has made. An owner may rewrite a file's ACL, so no denial holds
 * against an account on a file of its own, and git distrusts a repository that has another owner.
 */
#ifndef QS_HELPER_WIN32_ACCOUNT_RECLAIM_H
#define QS_HELPER_WIN32_ACCOUNT_RECLAIM_H

#include "os/win32/users.h"
#include "policy/policy.h"

/* Whether `sid` is that of one of this user's accounts. */
bool qs_is_account(PSID sid);

/* Makes the user the owner of an entry that the account `owner` owns, and gives it the ACL that a
 * new entry would get there. Nothing below it changes. Returns false with the cause in
 * GetLastError. */
bool qs_reclaim(const char *path, PSID owner);

/* Reclaims what git looks at of each repository near the top of the workspace. */
void qs_reclaim_repositories(const qs_policy *policy);

#endif
