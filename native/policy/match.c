#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/pattern.h"
#include "policy/policy.h"

static bool allows(const qs_rule *rule) {
  return rule->kind == QS_ALLOW_READ || rule->kind == QS_ALLOW_WRITE;
}

/* Ignoring case only ever denies more: an allowed folder may be on a case-sensitive volume. */
static const char *below(const qs_policy *policy, const qs_rule *rule, const char *path) {
  return qs_path_below(path, rule->path, policy->ignore_case && !allows(rule));
}

void qs_policy_index(qs_arena *arena, qs_policy *policy) {
  qs_rule *first = qs_arena_alloc(arena, policy->rule_count * sizeof *first), *end = first;
  for (const qs_rule *rule = policy->rules; first && rule < policy->rules + policy->rule_count;
       rule++)
    if (qs_path_below(policy->workspace, rule->path, true) ||
        qs_path_below(rule->path, policy->workspace, true))
      *end++ = *rule;
  policy->nearby.of = first ? policy->rules : NULL;
  policy->nearby.first = first;
  policy->nearby.end = end;
}

const qs_rule *qs_rules_for(const qs_policy *policy, const char *path, const qs_rule **end) {
  bool nearby = policy->rules && policy->nearby.of == policy->rules &&
                qs_path_within(path, policy->workspace);
  *end = nearby ? policy->nearby.end : policy->rules + policy->rule_count;
  return nearby ? policy->nearby.first : policy->rules;
}

static qs_verdict verdict_of(const qs_rule *rule) {
  return (qs_verdict){allows(rule), rule->label, rule->flags, rule->pattern[0] != '\0'};
}

void qs_policy_except(qs_arena *arena, qs_policy *policy, qs_exception exception) {
  qs_exception *all =
      qs_arena_grow(arena, policy->exceptions, policy->exception_count, sizeof exception);
  if (!all) return;
  all[policy->exception_count++] = exception;
  policy->exceptions = all;
}

bool qs_exception_narrows(const qs_exception *exception, const qs_rule *rule) {
  unsigned entry = QS_ENTRY_NUMBER(rule->flags);
  return entry != 0 && entry >= exception->first && entry <= exception->last;
}

bool qs_exception_covers(const qs_policy *policy, const qs_exception *exception, const char *path) {
  const char *rest = qs_path_below(path, exception->path, policy->ignore_case);
  return rest && (!exception->pattern[0] ||
                  qs_pattern_matches(exception->pattern, rest, policy->ignore_case));
}

bool qs_is_excepted(const qs_policy *policy, const qs_rule *rule, const char *path) {
  for (size_t i = 0; QS_ENTRY_NUMBER(rule->flags) && i < policy->exception_count; i++)
    if (qs_exception_narrows(&policy->exceptions[i], rule) &&
        qs_exception_covers(policy, &policy->exceptions[i], path))
      return true;
  return false;
}

qs_verdict qs_folder_verdict(const qs_policy *policy, const char *path, bool write) {
  qs_rule_kind other_side = write ? QS_ALLOW_READ : QS_DENY_WRITE;
  const qs_rule *winner = NULL, *end;
  const char *deepest = NULL;
  for (const qs_rule *rule = qs_rules_for(policy, path, &end); rule < end; rule++) {
    if (rule->kind > QS_DENY_WRITE || rule->kind == other_side || rule->pattern[0]) continue;
    const char *rest = below(policy, rule, path);
    if (rest && (!winner || rest > deepest || (rest == deepest && !allows(rule))) &&
        !qs_is_excepted(policy, rule, path)) {
      winner = rule;
      deepest = rest;
    }
  }
  if (winner) return verdict_of(winner);
  return (qs_verdict){false, write ? QS_OUTSIDE_WRITE : QS_OUTSIDE_READ, 0, false};
}

static bool is_dependency_folder(const qs_policy *policy, const char *name, size_t length) {
  for (size_t i = 0; i < policy->dependency_folders.count; i++) {
    const char *folder = policy->dependency_folders.items[i];
    if (strncmp(folder, name, length) == 0 && !folder[length]) return true;
  }
  return false;
}

/* Whether `pattern` matches the first parts of `rest`, or with `whole` all of them. */
static bool matches_from(const qs_policy *policy, const char *pattern, const char *rest,
                         bool whole) {
  for (; *pattern; pattern = qs_next_part(pattern), rest = qs_next_part(rest))
    if (!*rest || !qs_pattern_matches_name(pattern, rest, policy->ignore_case)) return false;
  return !whole || !*rest;
}

static bool matches_at_any_depth(const qs_policy *policy, const qs_rule *rule, const char *rest) {
  while (*rest) {
    size_t length = strcspn(rest, "/");
    if (matches_from(policy, rule->pattern, rest, rule->kind == QS_NO_LINK)) return true;
    if (is_dependency_folder(policy, rest, length)) return false;
    rest += length + (rest[length] == '/');
  }
  return false;
}

static bool only_system_allows(const qs_policy *policy, const char *path) {
  bool allowed = false;
  for (size_t i = 0; i < policy->rule_count; i++) {
    const qs_rule *rule = &policy->rules[i];
    if (!allows(rule) || !below(policy, rule, path)) continue;
    if (!(rule->flags & QS_RULE_SYSTEM)) return false;
    allowed = true;
  }
  return allowed;
}

bool qs_is_for_everywhere(const qs_rule *rule) {
  return qs_equal(rule->path, "/") && qs_starts_with(rule->pattern, "**/");
}

static bool covers(const qs_policy *policy, const qs_rule *rule, const char *path) {
  const char *rest = below(policy, rule, path);
  if (!rest) return false;
  if (!rule->pattern[0]) return rule->kind == QS_PROTECT || !rest[0];
  if (rule->kind == QS_PIN)
    return rest[0] &&
           qs_pattern_matches_name(rule->pattern, qs_path_name(rest), policy->ignore_case);
  if (rule->flags & QS_RULE_SKIPS_DEPENDENCIES)
    return matches_at_any_depth(policy, rule, rest) &&
           !(rule->kind == QS_DENY_WRITE && policy->exempt &&
             policy->exempt(policy->exemptions, path));
  if (!qs_pattern_matches(rule->pattern, rest, policy->ignore_case)) return false;
  /* A pattern for everywhere must not hide the system's certificates and libraries. */
  return !qs_is_for_everywhere(rule) || !only_system_allows(policy, path);
}

bool qs_rule_overrides(const qs_policy *policy, const qs_rule *rule, const char *path) {
  if (rule->kind == QS_NO_LINK || (rule->kind <= QS_DENY_WRITE && !rule->pattern[0])) return false;
  return covers(policy, rule, path) && !qs_is_excepted(policy, rule, path);
}

static bool is_approved(const qs_policy *policy, const char *path, const char *rule) {
  return policy->approved && policy->approved(policy->answers, path, rule) &&
         qs_may_approve(policy, path);
}

static qs_verdict decide(const qs_policy *policy, const char *path, bool write) {
  const qs_verdict answered = {true, "the user's answer", 0, false};
  qs_verdict verdict = qs_folder_verdict(policy, path, write);
  if (!verdict.allowed && is_approved(policy, path, write ? verdict.rule : QS_OUTSIDE_WRITE))
    verdict = answered;
  const qs_rule *end;
  for (const qs_rule *rule = qs_rules_for(policy, path, &end); verdict.allowed && rule < end;
       rule++) {
    if ((write || rule->kind == QS_DENY_READ) && qs_rule_overrides(policy, rule, path))
      verdict = is_approved(policy, path, rule->label) ? answered : verdict_of(rule);
  }
  return verdict;
}

qs_verdict qs_may_read(const qs_policy *policy, const char *path) {
  return decide(policy, path, false);
}

bool qs_may_hold_exceptions(const qs_policy *policy, const char *folder) {
  return policy->exception_count > 0 && (QS_ENTRY_NUMBER(decide(policy, folder, false).flags) ||
                                         QS_ENTRY_NUMBER(decide(policy, folder, true).flags));
}

bool qs_may_approve(const qs_policy *policy, const char *path) {
  qs_verdict read = qs_folder_verdict(policy, path, false);
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if ((rule->kind == QS_DENY_READ || rule->kind >= QS_PROTECT) &&
        qs_rule_overrides(policy, rule, path))
      return false;
  for (size_t i = 0; i < policy->protected_elsewhere.count; i++)
    if (qs_path_below(path, policy->protected_elsewhere.items[i], true)) return false;
  return (read.allowed || qs_equal(read.rule, QS_OUTSIDE_READ)) && !qs_path_within(path, "/dev") &&
         !qs_path_within(path, "/proc") && !qs_path_within(path, "/sys");
}

/* Letter case is ignored, since the path can be on any kind of volume. */
bool qs_may_approve_all_below(const qs_policy *policy, const char *path) {
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    const char *rest = qs_path_below(rule->path, path, true);
    if (rest && (rest[0] || rule->kind != QS_ALLOW_READ)) return false;
    /* On such a volume, another spelling of a denied folder is not shown to be denied. */
    if (rule->kind == QS_DENY_READ && !rule->pattern[0] && !qs_path_within(path, rule->path) &&
        qs_path_below(path, rule->path, true))
      return false;
  }
  for (size_t i = 0; i < policy->protected_elsewhere.count; i++)
    if (qs_path_below(policy->protected_elsewhere.items[i], path, true)) return false;
  return !qs_path_below(policy->home, path, true) && qs_may_approve(policy, path);
}

qs_verdict qs_may_write(const qs_policy *policy, const char *path) {
  return decide(policy, path, true);
}

qs_verdict qs_may_link(const qs_policy *policy, const char *path) {
  qs_verdict verdict = qs_may_write(policy, path);
  for (size_t i = 0; verdict.allowed && i < policy->rule_count; i++) {
    const qs_rule *rule = &policy->rules[i];
    bool on_the_way = qs_path_below(rule->path, path, policy->ignore_case) ||
                      (rule->kind == QS_NO_LINK && covers(policy, rule, path));
    if (rule->flags & QS_RULE_SYSTEM || !on_the_way) continue;
    verdict.allowed = false;
    verdict.rule = allows(rule)
                       ? QS_PROTECTED("on-the-way", "a symlink here would redirect an allowed path")
                       : rule->label;
  }
  return verdict;
}

bool qs_has_ssh_agent(const qs_policy *policy) {
  return policy->ssh_agent && policy->ssh_agent[0];
}

bool qs_lists_socket(const qs_policy *policy, const char *name) {
  for (size_t i = 0; i < policy->unix_sockets.count; i++) {
    const char *entry = policy->unix_sockets.items[i];
    if (entry[0] == '@' ? qs_equal(entry, name) : qs_path_within(name, entry)) return true;
  }
  return false;
}

bool qs_is_routine_write(const char *path, const char *rule) {
  static const char folder[] = "/__pycache__";
  const char *found = strstr(path, folder);
  if (!found || strcmp(rule, QS_OUTSIDE_WRITE) != 0) return false;
  const char *rest = found + sizeof folder - 1;
  return !rest[0] || (rest[0] == '/' && !strchr(rest + 1, '/') && strstr(rest, ".pyc"));
}

const char *qs_session_temp(const qs_policy *policy) {
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if (rule->flags & QS_RULE_SCRATCH && qs_equal(rule->label, QS_SESSION_TEMP_RULE))
      return rule->path;
  return NULL;
}
