#include "policy/view.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/pattern.h"

const char *qs_shown_path(qs_arena *arena, const qs_policy *policy, const char *shown_at,
                          const char *path) {
  const char *below = shown_at ? qs_path_below(path, policy->workspace, policy->ignore_case) : NULL;
  return !below ? path : below[0] ? qs_path_join(arena, shown_at, below) : shown_at;
}

static bool at_any_depth(const char *pattern) {
  return qs_equal(pattern, "**") || qs_starts_with(pattern, "**/");
}

static void add_rest(qs_arena *arena, qs_strings *rests, const char *rest) {
  if (qs_strings_has(rests, rest)) return;
  qs_strings_add(arena, rests, rest);
  if (at_any_depth(rest)) add_rest(arena, rests, qs_next_part(rest));
}

/* What may be left of `pattern` once it has matched the parts of `way`; "" if it matched whole. */
static qs_strings rests_after(qs_arena *arena, const char *pattern, const char *way, bool fold) {
  qs_strings rests = {0};
  add_rest(arena, &rests, pattern);
  for (; *way; way = qs_next_part(way)) {
    qs_strings later = {0};
    for (size_t i = 0; i < rests.count; i++) {
      const char *rest = rests.items[i];
      if (!rest[0] || at_any_depth(rest))
        add_rest(arena, &later, rest);
      else if (qs_pattern_matches_name(qs_arena_slice(arena, rest, strcspn(rest, "/")), way, fold))
        add_rest(arena, &later, qs_next_part(rest));
    }
    rests = later;
  }
  return rests;
}

/* For a rule on a folder above the workspace that beats allowed folders. */
static void add_from_above(qs_arena *arena, qs_policy *shown, qs_rule rule, const char *way) {
  qs_strings rests = {0};
  if (rule.pattern[0]) rests = rests_after(arena, rule.pattern, way, shown->ignore_case);
  rule.path = shown->workspace;
  if (!rule.pattern[0] && rule.kind == QS_PROTECT) qs_policy_add(arena, shown, rule);
  for (size_t i = 0; i < rests.count; i++) {
    rule.pattern = rests.items[i];
    qs_policy_add(arena, shown, rule);
    if (rule.pattern[0]) continue;
    rule.pattern = "*"; /* unlike the rule on the folder, it beats allowed folders inside */
    qs_policy_add(arena, shown, rule);
  }
}

static void show_exception(qs_arena *arena, const qs_policy *policy, qs_policy *shown,
                           qs_exception exception) {
  const char *shown_at = shown->workspace;
  const char *way = qs_path_below(policy->workspace, exception.path, policy->ignore_case);
  /* At its own path it must not reach into the shown workspace, where it would match other files.
   */
  if (!qs_path_below(exception.path, shown_at, policy->ignore_case) &&
      !qs_path_below(shown_at, exception.path, policy->ignore_case))
    qs_policy_except(arena, shown, exception);
  qs_strings rests = {0};
  if (qs_exception_covers(policy, &exception, policy->workspace)) {
    qs_policy_except(arena, shown, (qs_exception){shown_at, "", exception.first, exception.last});
  } else if (qs_path_below(exception.path, policy->workspace, policy->ignore_case)) {
    exception.path = qs_shown_path(arena, policy, shown_at, exception.path);
    qs_policy_except(arena, shown, exception);
  } else if (way) {
    rests = rests_after(arena, exception.pattern, way, policy->ignore_case);
  }
  for (size_t i = 0; i < rests.count; i++)
    if (rests.items[i][0])
      qs_policy_except(arena, shown,
                       (qs_exception){shown_at, rests.items[i], exception.first, exception.last});
}

qs_policy qs_show_workspace(qs_arena *arena, const qs_policy *policy, const char *shown_at) {
  qs_policy shown = *policy;
  if (!shown_at || qs_equal(shown_at, policy->workspace)) return shown;
  shown.workspace = shown_at;
  if (!qs_path_within(shown_at, policy->workspace) && !qs_path_within(policy->workspace, shown_at))
    shown.alias = policy->workspace;
  shown.rules = NULL;
  shown.rule_count = 0;
  shown.exceptions = NULL;
  shown.exception_count = 0;
  for (size_t i = 0; i < policy->exception_count; i++)
    show_exception(arena, policy, &shown, policy->exceptions[i]);
  for (int write = 0; write < 2; write++) {
    qs_verdict top = qs_folder_verdict(policy, policy->workspace, write);
    qs_rule_kind kind = (top.allowed ? QS_ALLOW_READ : QS_DENY_READ) + write;
    /* It stands for all the folder rules above, so no exception to one of them lifts it. */
    unsigned flags = top.flags & ((1U << QS_ENTRY_SHIFT) - 1);
    qs_policy_add(arena, &shown, (qs_rule){kind, flags, shown_at, "", top.rule});
  }
  for (size_t i = 0; i < policy->rule_count; i++) {
    qs_rule rule = policy->rules[i];
    const char *way = qs_path_below(policy->workspace, rule.path, policy->ignore_case);
    if (!qs_path_within(rule.path, shown_at)) qs_policy_add(arena, &shown, rule);
    if (qs_path_below(rule.path, policy->workspace, policy->ignore_case)) {
      rule.path = qs_shown_path(arena, policy, shown_at, rule.path);
      qs_policy_add(arena, &shown, rule);
    } else if (way) {
      add_from_above(arena, &shown, rule, way);
    }
  }
  qs_strings *lists[] = {&shown.unix_sockets, &shown.programs, &shown.program_files};
  for (size_t i = 0; i < QS_COUNT(lists); i++) {
    qs_strings own = *lists[i];
    *lists[i] = (qs_strings){0};
    for (size_t n = 0; n < own.count; n++)
      qs_strings_add(arena, lists[i], qs_shown_path(arena, policy, shown_at, own.items[n]));
  }
  return shown;
}

const char *qs_without_alias(qs_arena *arena, const qs_policy *policy, const char *path) {
  if (!policy->alias || !policy->alias[0]) return path;
  const qs_policy on_host = {.workspace = policy->alias, .ignore_case = policy->ignore_case};
  return qs_shown_path(arena, &on_host, policy->workspace, path);
}

static const qs_alias_disk *alias_disk_of(const qs_disk *disk) {
  return (const qs_alias_disk *)disk;
}

static qs_entry look_with_alias(const qs_disk *disk, qs_arena *arena, const char *path) {
  const qs_policy *policy = alias_disk_of(disk)->policy;
  const qs_disk *real = alias_disk_of(disk)->real;
  if (qs_equal(path, policy->alias))
    return (qs_entry){.type = QS_LINK, .target = policy->workspace};
  return qs_path_within(policy->alias, path) ? (qs_entry){.type = QS_FOLDER}
                                             : real->look(real, arena, path);
}

qs_alias_disk qs_disk_with_alias(const qs_disk *real, const qs_policy *policy) {
  qs_alias_disk made = {*real, real, policy};
  if (policy->alias && policy->alias[0]) made.disk.look = look_with_alias;
  return made;
}
