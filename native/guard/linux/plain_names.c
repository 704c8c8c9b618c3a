#include "guard/linux/plain_names.h"

#include <string.h>

#include "guard/linux/exemptions.h"
#include "guard/posix/git_guard.h"
#include "policy/path.h"
#include "policy/pattern.h"

/* A rule that covers an entry and not its folder either names that entry, or has a pattern whose
 * last part matches the entry's name. */
bool qs_allows_plain_names(qs_arena *arena, const qs_policy *policy, const char *folder,
                           qs_strings *patterns) {
  /* What an exemption or the user's answer allows for a folder need not hold below it. */
  qs_policy strict = *policy;
  strict.exempt = NULL;
  strict.approved = NULL;
  if (!qs_may_write(&strict, folder).allowed) return false;
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    const char *rest = qs_path_below(rule->path, folder, policy->ignore_case);
    if (rest && rest[0] && !strchr(rest, '/')) return false;
    const char *last = qs_path_name(rule->pattern);
    if (rule->pattern[0] && qs_path_below(folder, rule->path, policy->ignore_case) &&
        !qs_strings_has(patterns, last))
      qs_strings_add(arena, patterns, last);
  }
  return !arena->failed;
}

bool qs_is_plain_name(const qs_policy *policy, const qs_strings *patterns, const char *name) {
  for (size_t i = 0; i < patterns->count; i++)
    if (qs_pattern_matches_name(patterns->items[i], name, policy->ignore_case)) return false;
  return !qs_git_name_matters(name) && !qs_is_manifest(name);
}
