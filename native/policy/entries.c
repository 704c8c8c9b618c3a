/* Turns the entries of the caller's lists into rules. */
#include <string.h>

#include "base/text.h"
#include "policy/compiler.h"
#include "policy/path.h"
#include "policy/pattern.h"
#include "policy/windows_path.h"

const char *qs_host_path(qs_arena *arena, const qs_surroundings *around, const char *path) {
  const char *below =
      around->shown_at && path ? qs_path_below(path, around->shown_at, false) : NULL;
  if (!below || path[0] != '/' || qs_path_within(path, around->workspace)) return path;
  return below[0] ? qs_path_join(arena, around->workspace, below) : around->workspace;
}

/* On Windows a path with no drive starts on the workspace's, and "/tmp" is the user's own. */
static const char *read_entry(qs_compiler *c, const char *given) {
  const char *entry = qs_host_path(c->arena, c->around, given);
  if (!c->resolver->disk->windows) return entry;
  const char *path = qs_inner_path(c->resolver, entry), *in_tmp = qs_path_below(path, "/tmp", true);
  if (in_tmp && c->around->user_temp) return qs_path_join(c->arena, c->around->user_temp, in_tmp);
  return qs_on_volume_of(c->arena, c->around->workspace, path);
}

/* Splits an entry into the folder that it starts at and the rest. The workspace's and the home
 * folder's own names are never read as patterns, even where an entry spells them out. */
static const char *split_base(qs_compiler *c, const char *entry, const char **rest) {
  const char *known[] = {c->around->workspace, c->policy->workspace, c->around->home, "/"};
  if (entry[0] == '~' && (!entry[1] || entry[1] == '/')) {
    *rest = entry + 1 + strspn(entry + 1, "/");
    return c->around->home;
  }
  for (size_t i = 0; entry[0] == '/' && i < QS_COUNT(known); i++) {
    const char *below = qs_path_below(entry, known[i], c->resolver->disk->windows);
    if (!below) continue;
    *rest = below + strspn(below, "/");
    return known[i];
  }
  *rest = entry;
  return c->around->workspace;
}

static const char *locate(qs_compiler *c, const char *entry) {
  const char *rest, *base = split_base(c, read_entry(c, entry), &rest);
  return qs_path_absolute(c->arena, base, rest);
}

static bool exists(qs_compiler *c, const char *path) {
  return qs_resolve(c->resolver, path).entry.type != QS_MISSING;
}

static bool add_allowed(qs_compiler *c, const qs_value *value, qs_rule_kind kind, const char *list,
                        qs_error *err) {
  bool literal = qs_equal(list, "grant");
  for (size_t i = 0; i < value->list.count; i++) {
    const char *entry = value->list.items[i], *rest;
    const char *base = split_base(c, read_entry(c, entry), &rest);
    if (!literal && qs_equal(qs_path_name(rest), "**"))
      rest = qs_arena_slice(c->arena, rest, strlen(rest) - 2);
    const char *path = qs_path_absolute(c->arena, base, rest);
    if (!literal && strpbrk(rest, "*?") && !exists(c, path))
      return qs_fail_field(err, value->field,
                           "\"%s\" is a pattern, and only the deny lists take those. Name a folder "
                           "or a file.",
                           entry);
    if (c->around->shown_at && qs_equal(entry, "/tmp")) continue;
    qs_add_path_rule(c, (qs_rule){kind, 0, path, "", qs_reason_listed(c->arena, list, entry)});
    if (c->around->user_temp && qs_equal(path, "/tmp"))
      qs_add_path_rule(
          c, (qs_rule){kind, 0, c->around->user_temp, "", qs_reason_listed(c->arena, list, entry)});
  }
  return true;
}

/* An entry with no slash, or only a trailing one. */
static void add_name(qs_compiler *c, qs_rule rule, const char *name) {
  const char *top = qs_path_join(c->arena, c->policy->workspace, name);
  if (!qs_is_pattern(name) && qs_look(c->resolver, top).type == QS_LINK) {
    rule.path = top;
    qs_add_path_rule(c, rule);
  }
  rule.path = c->around->workspace;
  rule.pattern = name;
  rule.flags = QS_RULE_SKIPS_DEPENDENCIES;
  qs_add_path_rule(c, rule);
}

/* Returns what is wrong with the entry, or NULL. */
static const char *add_denied_entry(qs_compiler *c, qs_rule rule, const char *entry) {
  size_t head = strcspn(entry, "/");
  const char *first = qs_arena_slice(c->arena, entry, head);
  bool is_place = !head || qs_equal(first, "~") || qs_equal(first, ".") || qs_equal(first, "..");
  if (!is_place && !entry[head + strspn(entry + head, "/")]) {
    add_name(c, rule, first);
    return NULL;
  }
  const char *rest = entry, *base = qs_equal(first, "**") ? "/" : split_base(c, entry, &rest);
  rule.path = qs_path_absolute(c->arena, base, rest);
  /* "[id]" is a common name for a folder, so such an entry holds both as a path and a pattern. */
  if (!strpbrk(rest, "*?") || exists(c, rule.path)) qs_add_path_rule(c, rule);
  if (!qs_is_pattern(rest)) return NULL;

  size_t plain = strcspn(rest, "*?[");
  while (plain > 0 && rest[plain - 1] != '/') plain--;
  if (strstr(rest + plain, "/../") || qs_ends_with(rest, "/.."))
    return "has \"..\" after a wildcard";
  rule.pattern = qs_path_absolute(c->arena, "/", rest + plain) + 1;
  const char *problem = qs_pattern_problem(rule.pattern);
  if (problem) return exists(c, rule.path) ? NULL : problem;
  rule.path = qs_path_absolute(c->arena, base, qs_arena_slice(c->arena, rest, plain));
  qs_add_path_rule(c, rule);
  return NULL;
}

static bool add_denied(qs_compiler *c, const qs_value *value, qs_rule_kind kind, const char *list,
                       qs_error *err) {
  for (size_t i = 0; i < value->list.count; i++) {
    const char *entry = value->list.items[i];
    qs_rule rule = {.kind = kind, .label = qs_reason_listed(c->arena, list, entry)};
    const char *problem = add_denied_entry(c, rule, read_entry(c, entry));
    if (problem) return qs_fail_field(err, value->field, "\"%.200s\" %s.", entry, problem);
  }
  return true;
}

static void add_network(qs_compiler *c, const qs_value *values) {
  qs_policy *policy = c->policy;
  const qs_strings *listed = &values[QS_ALLOWED_DOMAINS].list;
  const qs_strings *granted = &values[QS_GRANT_DOMAINS].list;
  bool on = values[QS_NETWORK_ENABLED].number;
  /* A grant only adds: it opens its own names when the network is off, and narrows no open one. */
  if (on && listed->count == 0) qs_strings_add(c->arena, &policy->allowed_domains, "*");
  for (size_t i = 0; on && i < listed->count; i++)
    qs_strings_add(c->arena, &policy->allowed_domains, listed->items[i]);
  for (size_t i = 0; i < granted->count; i++)
    qs_strings_add(c->arena, &policy->allowed_domains, granted->items[i]);
  policy->denied_domains = values[QS_DENIED_DOMAINS].list;

  const qs_strings *sockets = &values[QS_ALLOW_UNIX_SOCKETS].list;
  for (size_t i = 0; i < sockets->count; i++) {
    const char *socket = sockets->items[i];
    if (socket[0] != '@') {
      const char *label = qs_reason_listed(c->arena, "allowUnixSockets", socket);
      socket = locate(c, socket);
      qs_add_path_rule(c, (qs_rule){QS_ALLOW_READ, 0, socket, "", label});
      socket = qs_resolve(c->resolver, socket).path;
    }
    qs_strings_add(c->arena, &policy->unix_sockets, socket);
  }
}

static void add_programs(qs_compiler *c, const qs_value *values) {
  const qs_strings *list = &values[QS_PROGRAM_LIST].list;
  const char *search_path = qs_environment_get(&c->out->environment, "PATH");
  c->policy->whitelist = values[QS_PROGRAM_MODE].number == QS_WHITELIST;
  for (size_t i = 0; i < list->count; i++) {
    const char *entry = list->items[i];
    if (strchr(read_entry(c, entry), '/') && !(c->around->hosted && entry[0] == '/'))
      entry = locate(c, entry);
    const char *file = entry[0] == '/' ? entry : qs_find_program(c->resolver, search_path, entry);
    qs_strings_add(c->arena, &c->policy->programs, entry);
    if (c->around->hosted) file = NULL; /* the host's programs are not the command's */
    qs_strings_add(c->arena, &c->policy->program_files,
                   file ? qs_resolve(c->resolver, file).path : "");
  }
}

bool qs_compile_entries(qs_compiler *c, const qs_config *config, qs_error *err) {
  const qs_value *values = config->values;
  if (!add_allowed(c, &values[QS_ALLOW_READ_LIST], QS_ALLOW_READ, "allowRead", err) ||
      !add_allowed(c, &values[QS_ALLOW_WRITE_LIST], QS_ALLOW_WRITE, "allowWrite", err) ||
      !add_allowed(c, &values[QS_GRANT_READ], QS_ALLOW_READ, "grant", err) ||
      !add_allowed(c, &values[QS_GRANT_WRITE], QS_ALLOW_WRITE, "grant", err) ||
      !add_denied(c, &values[QS_DENY_READ_LIST], QS_DENY_READ, "denyRead", err) ||
      !add_denied(c, &values[QS_DENY_WRITE_LIST], QS_DENY_WRITE, "denyWrite", err))
    return false;
  add_network(c, values);
  add_programs(c, values);
  return true;
}
