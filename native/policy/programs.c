#include "policy/programs.h"

#include "base/text.h"
#include "policy/path.h"

bool qs_has_program_rules(const qs_policy *policy) {
  return policy->whitelist || policy->programs.count > 0;
}

static bool is_called(const char *entry, const char *path) {
  return qs_equal(entry, entry[0] == '/' ? path : qs_path_name(path));
}

/* A name vouches for a program only where a command could not have given it that name. */
static bool is_vouched_for(const qs_policy *policy, const char *entry, const char *path) {
  return is_called(entry, path) && (entry[0] == '/' || !qs_may_write(policy, path).allowed);
}

const char *qs_program_refusal(qs_arena *arena, const qs_policy *policy, const char *named,
                               const char *file) {
  for (size_t i = 0; i < policy->programs.count; i++) {
    const char *entry = policy->programs.items[i], *listed = policy->program_files.items[i];
    if (policy->whitelist) {
      if (is_vouched_for(policy, entry, named) || is_vouched_for(policy, entry, file) ||
          (qs_equal(listed, file) && (entry[0] == '/' || is_called(entry, named))))
        return NULL;
    } else if (is_called(entry, named) || is_called(entry, file) ||
               /* Not under another system name: one file, as busybox is, may be many programs. */
               (qs_equal(listed, file) &&
                (qs_equal(named, file) || qs_may_write(policy, named).allowed))) {
      const char *text = qs_arena_format(arena, "commandPolicy blacklist \"%s\"", entry);
      return qs_reason_make(arena, (qs_reason){"listed", "commandPolicy", entry, text});
    }
  }
  return policy->whitelist ? QS_REASON("outside", "commandPolicy", "", "commandPolicy whitelist")
                           : NULL;
}
