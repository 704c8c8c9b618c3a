/* The two places that denyWrite's entries with no slash skip because of the session's past:
 *
 * - "vendor", beside a go.mod or composer.json that the session did not create;
 * - what the session makes in a new repository, which is a repository or worktree that it made at a
 *   path where nothing older stood.
 *
 * An entry is "older" unless the session made it. Paths are real, and without the workspace's
 * alias. Whoever changes the disk for a session holds the tree lock, and reports the change here.
 */
#ifndef QS_GUARD_LINUX_EXEMPTIONS_H
#define QS_GUARD_LINUX_EXEMPTIONS_H

#include "guard/linux/history.h"
#include "policy/policy.h"

typedef struct {
  const qs_policy *policy;
  qs_history *history;   /* NULL outside a session: nothing is then exempt, and nothing recorded */
  const char *from, *to; /* answer as if `from` had been moved to `to`; or both NULL */
  int *error; /* gets the errno if qs_is_exempt says no because it could not look; may be NULL */
} qs_exemptions;

/* Returns whether `path` is in one of the two places. It serves as a policy's `exempt`, with a
 * qs_exemptions as its first argument. `path` need not exist, and may have the alias. */
bool qs_is_exempt(void *exemptions, const char *path);

/* Call after making the entry `name` in `folder`. With "" it is the file behind that descriptor. */
void qs_record_made(const qs_exemptions *exemptions, int folder, const char *name);

/* Call before an entry is made at `path`, or is moved or linked there. */
void qs_record_arrival(const qs_exemptions *exemptions, const char *path);

/* Call before the entry at `path`, if there is one, is removed, replaced or moved away. */
void qs_record_departure(const qs_exemptions *exemptions, const char *path);

/* Works as qs_record_departure does for an entry that is no manifest, and takes it for an older one
 * without a look at the disk. */
void qs_record_older_departure(const qs_exemptions *exemptions, const char *path);

/* Whether the session made the entry at `path`, or the entry `name` in `folder`. */
bool qs_session_made(const qs_exemptions *exemptions, const char *path);
bool qs_session_made_at(const qs_exemptions *exemptions, int folder, const char *name);

/* Whether the last part of `path` is a name such as go.mod. */
bool qs_is_manifest(const char *path);

/* Checks the move that `exemptions` describes, which takes an older entry along. Returns the rule
 * if it leads into a new repository. Otherwise it returns NULL, and no folder that the move enters
 * can become a new repository afterwards. */
const char *qs_admit_older(const qs_exemptions *exemptions);

/* Returns the rule if that move would put a new repository in an older entry's place, and otherwise
 * NULL. */
const char *qs_replacement_refusal(const qs_exemptions *exemptions);

#endif
