/* Reads git's config format, and tells harmless settings from those that can start a program. */
#ifndef QS_POLICY_GIT_CONFIG_H
#define QS_POLICY_GIT_CONFIG_H

#include "base/arena.h"

typedef struct {
  const char *key; /* "section.name" or "section.Subsection.name", lower case but the subsection */
  const char *value; /* unquoted; NULL for a key with no "=" */
} qs_git_setting;

typedef struct {
  qs_git_setting *items;
  size_t count;
} qs_git_config;

/* Parses `length` bytes exactly as git does. Returns false where git would stop with an error, or
 * at a NUL byte; `config` then holds the settings before that point. It also returns false when
 * memory runs out, or when a huge section name is repeated in very many keys. Git may read more
 * than `config` holds after a failure, so such a text must not be taken for harmless. */
bool qs_git_config_parse(qs_arena *arena, const char *text, size_t length, qs_git_config *config);

/* Returns the last value of `key`, which points into `config`, or NULL. */
const char *qs_git_config_get(const qs_git_config *config, const char *key);

/* Returns NULL if `before` and `after` differ in harmless settings alone. Otherwise returns the key
 * of a setting that was added, changed, moved or removed and is not harmless.
 *
 * `harmless` lists keys, in which "*" stands for any subsection or any name ("remote.*.url"), and
 * a final ".*" for all that follows ("branch.*"). A listed key is still not harmless with a value
 * that would have git run something, such as a remote helper's URL. */
const char *qs_git_config_unsafe_change(const qs_git_config *before, const qs_git_config *after,
                                        const qs_strings *harmless);

/* git fetches missing objects from a promisor remote unasked, even for `git status`, and for a
 * local one it runs in a repository that a command may control. Returns a key that makes a remote a
 * promisor in `after` although not all its URLs are servers', unless `before` had that promisor
 * with the same URLs. Returns NULL if there is none. More than 64 such keys are refused in any
 * case. */
const char *qs_git_config_local_promisor(const qs_git_config *before, const qs_git_config *after);

#endif
