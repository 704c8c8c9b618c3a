/* Turns the entries of the caller's lists into rules. */
#include <assert.h>
#include <string.h>

#include "base/text.h"
#include "policy/agent_config.h"
#include "policy/compiler.h"
#include "policy/git_places.h"
#include "policy/path.h"
#include "policy/pattern.h"
#include "policy/planted.h"
#include "policy/values.h"
#include "policy/windows_path.h"

const char *qs_host_path(qs_arena *arena, const qs_host_facts *facts, const char *path) {
  const char *below = facts->shown_at && path ? qs_path_below(path, facts->shown_at, false) : NULL;
  if (!below || path[0] != '/' || qs_path_within(path, facts->workspace)) return path;
  return below[0] ? qs_path_join(arena, facts->workspace, below) : facts->workspace;
}

/* On Windows a path with no drive starts on the workspace's, and "/tmp" is the user's own. */
static const char *read_entry(qs_compiler *c, const char *given) {
  const char *entry = qs_host_path(c->arena, c->facts, given);
  if (!c->resolver->disk->windows) return entry;
  const char *path = qs_inner_path(c->resolver, entry), *in_tmp = qs_path_below(path, "/tmp", true);
  if (in_tmp && c->facts->user_temp) return qs_path_join(c->arena, c->facts->user_temp, in_tmp);
  return qs_on_volume_of(c->arena, c->facts->workspace, path);
}

/* Splits an entry into the folder that it starts at and the rest. The workspace's and the home
 * folder's own names are never read as patterns, even where an entry spells them out. */
static const char *split_base(qs_compiler *c, const char *entry, const char **rest) {
  const char *known[] = {c->facts->workspace, c->policy->workspace, c->facts->home, "/"};
  if (entry[0] == '~' && (!entry[1] || entry[1] == '/')) {
    *rest = entry + 1 + strspn(entry + 1, "/");
    return c->facts->home;
  }
  for (size_t i = 0; entry[0] == '/' && i < QS_COUNT(known); i++) {
    const char *below = qs_path_below(entry, known[i], c->resolver->disk->windows);
    if (!below) continue;
    *rest = below + strspn(below, "/");
    return known[i];
  }
  *rest = entry;
  return c->facts->workspace;
}

static const char *locate(qs_compiler *c, const char *entry) {
  const char *rest, *base = split_base(c, read_entry(c, entry), &rest);
  return qs_path_absolute(c->arena, base, rest);
}

static bool exists(qs_compiler *c, const char *path) {
  return qs_resolve(c->resolver, path).entry.type != QS_MISSING;
}

static const char *planted_link_to(qs_compiler *c, const qs_config *config, const char *path) {
  qs_resolved place = qs_resolve(c->resolver, path);
  /* The symlinks on the way to the workspace are checked with the workspace. */
  const qs_strings all = place.links,
                   known = all.count ? qs_resolve(c->resolver, c->facts->workspace).links : all;
  place.links = (qs_strings){0};
  for (size_t i = 0; i < all.count; i++)
    if (!qs_strings_has(&known, all.items[i])) qs_strings_add(c->arena, &place.links, all.items[i]);
  return qs_find_planted_link(c, config, &place, false);
}

/* A grant that passes a planted symlink opens nothing, so its target must be open already. */
static bool check_planted_grants(qs_compiler *c, const qs_config *config, qs_option option,
                                 qs_error *err) {
  const qs_strings *list = &config->values[option].list;
  for (size_t i = 0; i < list->count; i++) {
    const char *path = locate(c, list->items[i]), *link = planted_link_to(c, config, path);
    if (!link) continue;
    qs_resolved place = qs_resolve(c->resolver, path);
    if (!qs_folder_verdict(c->policy, place.path, option == QS_GRANT_WRITE).allowed)
      return qs_fail_planted(c, "the grant of", path, link, err);
    qs_add_root(c, place, false);
  }
  return true;
}

/* On Windows the default list leaves the user's temporary folder closed. Programs there find the
 * session's own by TEMP, and do not spell "/tmp". */
static bool is_default_on_windows(qs_compiler *c, const qs_strings *list) {
  if (!c->resolver->disk->windows) return false;
  qs_strings given =
      qs_json_strings(c->arena, qs_json_at(c->facts->tables, "defaults"), "allowWrite");
  bool same = given.count == list->count;
  for (size_t i = 0; same && i < list->count; i++) same = qs_equal(given.items[i], list->items[i]);
  return same;
}

static bool add_allowed(qs_compiler *c, const qs_config *config, qs_option option,
                        qs_rule_kind kind, const char *list, qs_error *err) {
  const qs_value *value = &config->values[option];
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
    if (qs_equal(entry, "/tmp") &&
        (c->facts->shown_at || (!literal && is_default_on_windows(c, &value->list))))
      continue;
    if (literal && planted_link_to(c, config, path)) continue;
    qs_add_path_rule(c, (qs_rule){kind, 0, path, "", qs_reason_listed(c->arena, list, entry)});
    if (c->facts->user_temp && qs_equal(path, "/tmp"))
      qs_add_path_rule(
          c, (qs_rule){kind, 0, c->facts->user_temp, "", qs_reason_listed(c->arena, list, entry)});
  }
  return true;
}

/* ---- The deny lists ---- */

enum { MOST_EXCEPTIONS = 4096 };

/* What an entry of a deny list stands for. Either it has a `name`, or one or both of the others. */
typedef struct {
  const char *name;            /* of an entry with no slash, or only a trailing one */
  const char *base;            /* the workspace, the home folder or "/" */
  const char *path;            /* the entry as a plain path */
  const char *start, *pattern; /* the entry as a pattern, and the folder where that starts */
  bool everywhere;             /* its first part is "**" */
} entry_parts;

/* Returns what is wrong with the entry, or NULL. */
static const char *split_entry(qs_compiler *c, const char *given, entry_parts *parts) {
  const char *entry = read_entry(c, qs_entry_text(given)), *rest = entry;
  size_t head = strcspn(entry, "/");
  const char *first = qs_arena_slice(c->arena, entry, head);
  bool is_place = !head || qs_equal(first, "~") || qs_equal(first, ".") || qs_equal(first, "..");
  if (!is_place && !entry[head + strspn(entry + head, "/")]) {
    parts->name = first;
    return NULL;
  }
  parts->everywhere = qs_equal(first, "**");
  parts->base = parts->everywhere ? "/" : split_base(c, entry, &rest);
  const char *path = qs_path_absolute(c->arena, parts->base, rest);
  /* "[id]" is a common name for a folder, so such an entry holds both as a path and a pattern. */
  if (!strpbrk(rest, "*?") || exists(c, path)) parts->path = path;
  if (!qs_is_pattern(rest)) return NULL;

  size_t plain = strcspn(rest, "*?[");
  while (plain > 0 && rest[plain - 1] != '/') plain--;
  if (strstr(rest + plain, "/../") || qs_ends_with(rest, "/.."))
    return "has \"..\" after a wildcard";
  const char *pattern = qs_path_absolute(c->arena, "/", rest + plain) + 1;
  const char *problem = qs_pattern_problem(pattern);
  if (problem) return exists(c, path) ? NULL : problem;
  parts->pattern = pattern;
  parts->start = qs_path_absolute(c->arena, parts->base, qs_arena_slice(c->arena, rest, plain));
  return NULL;
}

static bool may_be_planted(const qs_policy *policy, const char *link) {
  for (size_t i = 0; i < policy->rule_count; i++)
    if (policy->rules[i].kind == QS_ALLOW_WRITE && qs_path_within(link, policy->rules[i].path))
      return true;
  return qs_may_be_planted(link, policy->workspace);
}

/* The real path, unless a command may have made a symlink on the way to lead the exception to
 * other files. It then stays as it is written, and matches the symlink alone. */
static const char *excepted_path(qs_compiler *c, const char *base, const char *path) {
  const char *rest = qs_path_below(path, base, false);
  if (rest) path = qs_path_absolute(c->arena, qs_resolve(c->resolver, base).path, rest);
  qs_resolved place = qs_resolve(c->resolver, path);
  for (size_t i = 0; i < place.links.count; i++)
    if (may_be_planted(c->policy, place.links.items[i])) return path;
  return place.path;
}

static void add_exception(qs_compiler *c, const entry_parts *parts, unsigned first, unsigned last) {
  qs_policy *policy = c->policy;
  qs_exception exception = {policy->workspace, parts->pattern, first, last};
  if (parts->name) exception.pattern = qs_arena_format(c->arena, "**/%s", parts->name);
  if (parts->pattern && !parts->everywhere)
    exception.path = excepted_path(c, parts->base, parts->start);
  if (exception.pattern) qs_policy_except(c->arena, policy, exception);
  /* It starts in each allowed folder and not at "/", or the name of a folder above the workspace
   * could lift the rule for all of it. */
  for (size_t i = 0; parts->everywhere && parts->pattern && i < policy->rule_count; i++) {
    exception.path = policy->rules[i].path;
    if (policy->rules[i].kind <= QS_ALLOW_WRITE &&
        !qs_path_below(policy->workspace, exception.path, policy->ignore_case) &&
        !qs_path_below(exception.path, policy->workspace, policy->ignore_case))
      qs_policy_except(c->arena, policy, exception);
  }
  if (parts->path)
    qs_policy_except(c->arena, policy,
                     (qs_exception){excepted_path(c, parts->base, parts->path), "", first, last});
}

static void add_name(qs_compiler *c, qs_rule rule, const char *name) {
  const char *top = qs_path_join(c->arena, c->policy->workspace, name);
  /* What a symlink leads to is denied for the link's name, whatever its own is. */
  if (!qs_is_pattern(name) && qs_look(c->resolver, top).type == QS_LINK &&
      !qs_is_excepted(c->policy, &rule, top))
    qs_add_path_rule(c, (qs_rule){rule.kind, 0, top, "", rule.label});
  rule.path = c->facts->workspace;
  rule.pattern = name;
  rule.flags |= QS_RULE_SKIPS_DEPENDENCIES;
  qs_add_path_rule(c, rule);
}

static bool is_allowed_folder(const qs_policy *policy, const char *path) {
  for (size_t i = 0; i < policy->rule_count; i++)
    if (policy->rules[i].kind <= QS_ALLOW_WRITE && qs_equal(policy->rules[i].path, path))
      return true;
  return false;
}

/* Returns what is wrong with the entry, or NULL. */
static const char *add_denied_path(qs_compiler *c, qs_rule rule) {
  const qs_policy *policy = c->policy;
  const char *real = qs_resolve(c->resolver, rule.path).path;
  if (qs_is_excepted(policy, &rule, real)) return NULL;
  /* Such a folder is not mounted or granted at all, so nothing in it could be opened again. */
  if (is_allowed_folder(policy, real)) {
    for (size_t i = 0; i < policy->exception_count; i++)
      if (qs_exception_narrows(&policy->exceptions[i], &rule) &&
          qs_path_within(policy->exceptions[i].path, real))
        return "denies the whole of an allowed folder, so it takes no exception. Allow the paths "
               "inside it instead, or end it with \"/*\"";
    rule.flags = 0;
  }
  qs_add_path_rule(c, rule);
  return NULL;
}

static const char *add_denial(qs_compiler *c, const entry_parts *parts, qs_rule rule) {
  if (parts->name) add_name(c, rule, parts->name);
  rule.path = parts->path;
  const char *problem = parts->path ? add_denied_path(c, rule) : NULL;
  rule.path = parts->start;
  rule.pattern = parts->pattern;
  if (parts->pattern) qs_add_path_rule(c, rule);
  return problem;
}

/* The index of the first entry of the layer that the entry `at` belongs to. */
static size_t layer_start(const qs_strings *list, size_t at) {
  while (at > 0 && !qs_equal(list->items[at - 1], QS_LAYER_BREAK)) at--;
  return at;
}

static bool exception_follows(const qs_strings *list, size_t at) {
  while (++at < list->count && !qs_equal(list->items[at], QS_LAYER_BREAK))
    if (list->items[at][0] == '!') return true;
  return false;
}

/* Adds a list's exceptions, or else its rules. Its entries are numbered from `first`. */
static bool add_entries(qs_compiler *c, const qs_value *value, qs_rule_kind kind, size_t first,
                        bool exceptions, qs_error *err) {
  const qs_strings *list = &value->list;
  assert(first + list->count <= QS_MOST_ENTRY_NUMBER);
  for (size_t i = 0; i < list->count; i++) {
    const char *entry = list->items[i];
    if (qs_equal(entry, QS_LAYER_BREAK) || (entry[0] == '!') != exceptions) continue;
    entry_parts parts = {0};
    unsigned number = (unsigned)(first + i);
    const char *problem = split_entry(c, entry, &parts);
    if (!problem && exceptions) {
      add_exception(c, &parts, (unsigned)(first + layer_start(list, i)), number);
      if (c->policy->exception_count > MOST_EXCEPTIONS)
        problem = "is one exception too many. There may be 4096, and one that starts with \"**\" "
                  "counts once for each allowed folder";
    } else if (!problem) {
      const char *name = kind == QS_DENY_READ ? "denyRead" : "denyWrite";
      qs_rule rule = {.kind = kind, .label = qs_reason_listed(c->arena, name, entry)};
      if (exception_follows(list, i)) rule.flags = number << QS_ENTRY_SHIFT;
      problem = add_denial(c, &parts, rule);
    }
    if (problem) return qs_fail_field(err, value->field, "\"%.200s\" %s.", entry, problem);
  }
  return true;
}

static bool add_denied(qs_compiler *c, const qs_value *value, qs_rule_kind kind, size_t first,
                       qs_error *err) {
  return add_entries(c, value, kind, first, true, err) &&
         add_entries(c, value, kind, first, false, err);
}

static bool check_false_exceptions(qs_compiler *c, const qs_config *config, qs_option option,
                                   qs_error *err) {
  const qs_value *value = &config->values[option];
  bool allows = option == QS_ALLOW_READ_LIST || option == QS_ALLOW_WRITE_LIST;
  for (size_t i = 0; i < value->list.count; i++) {
    const char *entry = value->list.items[i];
    const char *problem = qs_false_exception(c->arena, entry, allows);
    if (problem && !(config->stored && qs_strings_has(&config->stored[option].list, entry)) &&
        !exists(c, locate(c, entry)))
      return qs_fail_field(err, value->field, "\"%.200s\" %s.", entry, problem);
  }
  return true;
}

static bool add_deny_lists(qs_compiler *c, const qs_value *values, qs_error *err) {
  const qs_value *hidden = &values[QS_DENY_READ_LIST];
  return add_denied(c, hidden, QS_DENY_READ, 1, err) &&
         add_denied(c, &values[QS_DENY_WRITE_LIST], QS_DENY_WRITE, 1 + hidden->list.count, err);
}

/* ---- The session's permissions ---- */

/* The user agreed to a real path, under the rules of that moment. So a permission follows no
 * symlink, and unlike a grant it gives way to a denied folder above it. */
static qs_strings still_permitted(qs_compiler *c, const qs_strings *entries, bool write) {
  qs_strings kept = {0};
  for (size_t i = 0; i < entries->count; i++) {
    qs_resolved place = qs_resolve(c->resolver, locate(c, entries->items[i]));
    qs_verdict read = qs_folder_verdict(c->policy, place.path, false),
               change = qs_folder_verdict(c->policy, place.path, true);
    if (place.links.count == 0 && (read.allowed || qs_equal(read.rule, QS_OUTSIDE_READ)) &&
        (!write || change.allowed || qs_equal(change.rule, QS_OUTSIDE_WRITE)))
      qs_strings_add(c->arena, &kept, entries->items[i]);
  }
  return kept;
}

static void add_permitted(qs_compiler *c, const qs_strings *entries, qs_rule_kind kind) {
  for (size_t i = 0; i < entries->count; i++)
    qs_add_path_rule(c, (qs_rule){kind, 0, locate(c, entries->items[i]), "",
                                  qs_reason_listed(c->arena, "grant", entries->items[i])});
}

/* The deny lists are compiled for a trial, since their final form depends on the allowed paths. */
static bool add_permissions(qs_compiler *c, const qs_value *values, qs_error *err) {
  const qs_host_facts *facts = c->facts;
  const qs_policy before = *c->policy;
  if (facts->permitted_read.count + facts->permitted_write.count == 0) return true;
  if (!add_deny_lists(c, values, err)) return false;
  const qs_strings read = still_permitted(c, &facts->permitted_read, false),
                   write = still_permitted(c, &facts->permitted_write, true);
  *c->policy = before;
  add_permitted(c, &read, QS_ALLOW_READ);
  add_permitted(c, &write, QS_ALLOW_WRITE);
  return true;
}

/* A permission's symlinks are shown where they lead to what is open anyway. */
static void show_permitted_links(qs_compiler *c, const qs_strings *entries) {
  for (size_t i = 0; i < entries->count; i++) {
    qs_resolved place = qs_resolve(c->resolver, locate(c, entries->items[i]));
    if (place.links.count > 0 && qs_folder_verdict(c->policy, place.path, false).allowed)
      qs_add_root(c, place, false);
  }
}

/* ---- The rest ---- */

void qs_compile_network(qs_arena *arena, const qs_config *config, qs_policy *policy) {
  const qs_value *values = config->values;
  const qs_strings *listed = &values[QS_ALLOWED_DOMAINS].list;
  const qs_strings *granted = &values[QS_GRANT_DOMAINS].list;
  bool on = values[QS_NETWORK_ENABLED].number;
  policy->network = on || granted->count > 0;
  /* A grant only adds: it opens its own names when the network is off, and narrows no open one. */
  if (on && listed->count == 0) qs_strings_add(arena, &policy->allowed_domains, "*");
  for (size_t i = 0; on && i < listed->count; i++)
    qs_strings_add(arena, &policy->allowed_domains, listed->items[i]);
  for (size_t i = 0; i < granted->count; i++)
    qs_strings_add(arena, &policy->allowed_domains, granted->items[i]);
  policy->denied_domains = values[QS_DENIED_DOMAINS].list;
}

static void add_unix_sockets(qs_compiler *c, const qs_value *values) {
  qs_policy *policy = c->policy;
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
    if (strchr(read_entry(c, entry), '/') && !(c->facts->external && entry[0] == '/'))
      entry = locate(c, entry);
    const char *file = entry[0] == '/' ? entry : qs_find_program(c->resolver, search_path, entry);
    qs_strings_add(c->arena, &c->policy->programs, entry);
    if (c->facts->external) file = NULL; /* the host's programs are not the command's */
    qs_strings_add(c->arena, &c->policy->program_files,
                   file ? qs_resolve(c->resolver, file).path : "");
  }
}

bool qs_compile_entries(qs_compiler *c, const qs_config *config, qs_error *err) {
  static const qs_option lists[] = {QS_ALLOW_READ_LIST, QS_ALLOW_WRITE_LIST, QS_DENY_READ_LIST,
                                    QS_DENY_WRITE_LIST};
  const qs_value *values = config->values;
  for (size_t i = 0; i < QS_COUNT(lists); i++)
    if (!check_false_exceptions(c, config, lists[i], err)) return false;
  if (!add_allowed(c, config, QS_ALLOW_READ_LIST, QS_ALLOW_READ, "allowRead", err) ||
      !add_allowed(c, config, QS_ALLOW_WRITE_LIST, QS_ALLOW_WRITE, "allowWrite", err) ||
      !add_allowed(c, config, QS_GRANT_READ, QS_ALLOW_READ, "grant", err) ||
      !add_allowed(c, config, QS_GRANT_WRITE, QS_ALLOW_WRITE, "grant", err) ||
      !add_permissions(c, values, err) || !add_deny_lists(c, values, err) ||
      !qs_check_workspace_links(c, config, err) ||
      !check_planted_grants(c, config, QS_GRANT_READ, err) ||
      !check_planted_grants(c, config, QS_GRANT_WRITE, err))
    return false;
  show_permitted_links(c, &c->facts->permitted_read);
  show_permitted_links(c, &c->facts->permitted_write);
  if (values[QS_PROTECT_AGENT_CONFIG].number) qs_protect_agent_config(c);
  add_unix_sockets(c, values);
  add_programs(c, values);
  return true;
}
