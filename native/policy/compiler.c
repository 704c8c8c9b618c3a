#include <string.h>

#include "base/text.h"
#include "policy/compiler.h"
#include "policy/git_places.h"
#include "policy/path.h"
#include "policy/pattern.h"

void qs_policy_add(qs_arena *arena, qs_policy *policy, qs_rule rule) {
  qs_rule *rules = qs_arena_grow(arena, policy->rules, policy->rule_count, sizeof rule);
  if (!rules) return;
  if (!rule.pattern) rule.pattern = "";
  if (qs_path_within(rule.path, "/dev")) rule.flags |= QS_RULE_DEVICE;
  rules[policy->rule_count++] = rule;
  policy->rules = rules;
  policy->nearby.of = NULL;
}

void qs_add_rule(qs_compiler *c, qs_rule rule) {
  qs_policy_add(c->arena, c->policy, rule);
}

void qs_add_root(qs_compiler *c, qs_resolved place, bool write) {
  qs_root *roots = qs_arena_grow(c->arena, c->out->roots, c->out->root_count, sizeof *roots);
  if (!roots) return;
  roots[c->out->root_count++] = (qs_root){place, write};
  c->out->roots = roots;
}

static bool is_in_undo_store(const qs_compiler *c, const char *path) {
  const qs_strings *roots = &c->facts->state_roots;
  for (size_t i = 0; i < roots->count; i++) {
    const char *rest = qs_path_below(path, roots->items[i], true);
    if (rest && qs_pattern_matches_name(QS_UNDO_FOLDER, rest, true)) return true;
  }
  return false;
}

void qs_add_path_rule(qs_compiler *c, qs_rule rule) {
  qs_resolved place = qs_resolve(c->resolver, rule.path);
  bool allows = rule.kind <= QS_ALLOW_WRITE;
  /* Being the deeper rule, it would beat the one that hides the store. */
  if (allows && is_in_undo_store(c, place.path)) return;
  const char *pinned =
      allows ? QS_PROTECTED("on-the-way", "this symlink leads to an allowed path") : rule.label;
  /* A link or a setting that leads to /dev/null turns something off, and leaves nothing to deny. */
  bool turned_off = !allows && (rule.kind == QS_PROTECT || place.links.count > 0) &&
                    qs_equal(place.path, "/dev/null");
  rule.path = place.path;
  if (!turned_off) qs_add_rule(c, rule);
  for (size_t i = 0; i < place.links.count; i++)
    qs_add_rule(c, (qs_rule){.kind = QS_PIN, .path = place.links.items[i], .label = pinned});
  if (allows) qs_add_root(c, place, rule.kind == QS_ALLOW_WRITE);
}

/* Whether a denyRead covers `path`, other than one on the whole home folder or more. */
static bool is_singled_out(const qs_policy *policy, const char *path) {
  for (size_t i = 0; i < policy->rule_count; i++) {
    const qs_rule *rule = &policy->rules[i];
    if (rule->kind == QS_DENY_READ && !rule->pattern[0] && qs_path_within(path, rule->path) &&
        !qs_path_within(policy->home, rule->path) && !qs_equal(rule->label, QS_OUTSIDE_READ))
      return true;
  }
  return false;
}

bool qs_passes_planted_link(const qs_compiler *c, const qs_resolved *place) {
  const qs_strings *state_roots = &c->facts->state_roots;
  for (size_t i = 0; i < place->links.count; i++) {
    const char *link = place->links.items[i];
    if (qs_may_write(c->policy, link).allowed || qs_may_be_planted(link, c->policy->workspace))
      return true;
    for (size_t n = 0; n < state_roots->count; n++)
      if (qs_path_within(link, state_roots->items[n])) return true;
  }
  return false;
}

void qs_add_system_path(qs_compiler *c, const char *path, const char *label) {
  qs_resolved place = qs_resolve(c->resolver, path);
  if (place.entry.type != QS_FILE && place.entry.type != QS_FOLDER) return;
  if (qs_passes_planted_link(c, &place)) return;
  if (!qs_folder_verdict(c->policy, place.path, false).allowed) {
    if (qs_path_within(c->policy->home, place.path) || is_singled_out(c->policy, place.path))
      return;
    qs_add_rule(c, (qs_rule){QS_ALLOW_READ, QS_RULE_SYSTEM, place.path, "", label});
  } else if (place.links.count == 0) {
    return;
  }
  qs_add_root(c, place, false);
}

const char *qs_table_path(qs_compiler *c, const char *entry) {
  size_t head = strcspn(entry, "/");
  const char *base = entry[0] == '~' ? c->facts->home : "/";
  if (entry[0] == '$') {
    const char *name = qs_arena_slice(c->arena, entry + 1, head - 1);
    base = qs_json_text(c->facts->env, name);
    if (!base) base = qs_json_text(c->facts->host_env, name);
    base = qs_inner_path(c->resolver, base);
    if (!base || base[0] != '/') return NULL;
  }
  return qs_path_absolute(c->arena, base, entry + head + (entry[head] == '/'));
}

qs_strings qs_table_paths(qs_compiler *c, const cJSON *table, const char *key) {
  qs_strings entries = qs_json_strings(c->arena, table, key), paths = {0};
  for (size_t i = 0; i < entries.count; i++) {
    const char *path = qs_table_path(c, entries.items[i]);
    if (path) qs_strings_add(c->arena, &paths, path);
  }
  return paths;
}

static void add_all(qs_compiler *c, const qs_strings *paths, qs_rule rule) {
  for (size_t i = 0; i < paths->count; i++) {
    rule.path = paths->items[i];
    (rule.flags & QS_RULE_PROVIDED ? qs_add_rule : qs_add_path_rule)(c, rule);
  }
}

static void add_system_paths(qs_compiler *c, const qs_strings *paths, const char *label) {
  for (size_t i = 0; i < paths->count; i++) qs_add_system_path(c, paths->items[i], label);
}

static void add_own_folders(qs_compiler *c) {
  const qs_host_facts *facts = c->facts;
  unsigned provided = QS_RULE_PROVIDED | QS_RULE_SYSTEM | QS_RULE_SCRATCH;
  add_all(c, &facts->state_roots,
          (qs_rule){.kind = QS_DENY_READ,
                    .label = QS_PROTECTED("sandbox-files",
                                          "other sessions' and workspaces' files are kept here")});
  add_all(c, &facts->hidden_paths, (qs_rule){.kind = QS_DENY_READ, .label = QS_OWN_FILES_RULE});
  if (!facts->ephemeral)
    qs_add_path_rule(
        c, (qs_rule){QS_ALLOW_WRITE, QS_RULE_SCRATCH, facts->temp, "", QS_SESSION_TEMP_RULE});
  add_all(c, &facts->provided_read, (qs_rule){QS_ALLOW_READ, provided, NULL, "", "system"});
  add_all(c, &facts->provided_write, (qs_rule){QS_ALLOW_WRITE, provided, NULL, "", "system"});
}

static void add_system_folders(qs_compiler *c) {
  qs_strings folders = qs_table_paths(c, c->facts->system, "readable");
  qs_strings left_out = qs_table_paths(c, c->facts->system, "leftOut");
  for (size_t i = 0; i < left_out.count; i++) {
    const char *path = qs_resolve(c->resolver, left_out.items[i]).path;
    if (!qs_folder_verdict(c->policy, path, false).allowed)
      qs_add_rule(c, (qs_rule){QS_DENY_READ, 0, path, "", QS_OUTSIDE_READ});
  }
  for (size_t i = 0; i < folders.count; i++) {
    qs_resolved place = qs_resolve(c->resolver, folders.items[i]);
    if (place.entry.type != QS_FOLDER && !c->facts->foreign) continue;
    const char *below = qs_path_below(c->policy->home, place.path, false);
    if (below && below[0] && !qs_folder_verdict(c->policy, c->policy->home, false).allowed)
      qs_add_rule(c, (qs_rule){QS_DENY_READ, 0, c->policy->home, "", QS_OUTSIDE_READ});
    qs_add_root(c, place, false);
    qs_add_rule(c, (qs_rule){QS_ALLOW_READ, QS_RULE_SYSTEM, place.path, "", "system"});
  }
  qs_strings linked_files = qs_table_paths(c, c->facts->system, "linkedFiles");
  add_system_paths(c, &linked_files, "system");
  c->out->empty_folders = qs_table_paths(c, c->facts->system, "emptyFolders");
  c->out->own_copies = qs_table_paths(c, c->facts->system, "ownCopies");
}

static void add_users_tools(qs_compiler *c, const qs_git_places *git) {
  add_system_paths(c, &c->facts->app_paths, "the app's own files");
  add_system_paths(c, &git->settings, "git's user settings");
  add_system_paths(c, &git->lists, "git's user settings");
  add_system_paths(c, &git->hooks, "git's user settings");
  /* git goes on without a template that it cannot see, but stops at one that it may not copy. */
  for (size_t i = 0; i < git->templates.count; i++)
    if (qs_git_is_plain_template(c->resolver, git->templates.items[i]))
      qs_add_system_path(c, git->templates.items[i], "git's user settings");
}

/* A container has another home folder, so its git is told where they are. */
static void lend_git_settings(qs_compiler *c, const qs_git_places *git) {
  qs_strings variables = {0};
  for (size_t i = 0; i < git->settings.count; i++) {
    qs_resolved file = qs_resolve(c->resolver, git->settings.items[i]);
    if (file.entry.type != QS_FILE || !qs_path_within(file.path, c->policy->home)) continue;
    qs_add_system_path(c, git->settings.items[i], "git's user settings");
    if (qs_may_read(c->policy, file.path).allowed)
      qs_strings_add(c->arena, &variables,
                     qs_arena_format(c->arena, "GIT_CONFIG_GLOBAL=%s", file.path));
  }
  qs_environment_fill(c->arena, &c->out->environment, &variables);
}

/* Where no broker can read what a command writes, git's files are known by their names alone. */
static void add_git_names(qs_compiler *c) {
  const qs_policy *policy = c->policy;
  qs_strings names =
      qs_json_strings(c->arena, qs_json_at(c->facts->tables, "protected"), "gitNames");
  qs_add_rule(c,
              (qs_rule){QS_PIN, QS_RULE_GIT_NAME, policy->workspace, ".git", QS_GIT_SETTINGS_RULE});
  for (size_t i = 0; i < names.count; i++) {
    const char *name = names.items[i];
    const char *label = qs_ends_with(name, "hooks") ? QS_GIT_HOOK_RULE : QS_GIT_SETTINGS_RULE;
    qs_add_rule(c, (qs_rule){QS_PROTECT, QS_RULE_GIT_NAME, policy->workspace,
                             qs_arena_format(c->arena, "**/.git/%s", name), label});
    if (policy->linked_repository[0])
      qs_add_rule(c,
                  (qs_rule){QS_PROTECT, QS_RULE_GIT_NAME, policy->linked_repository, name, label});
  }
}

/* Protects the places that git trusts, and returns the user's own files, which must be readable. */
static qs_git_places add_git(qs_compiler *c) {
  qs_policy *policy = c->policy;
  const cJSON *table = qs_json_at(qs_json_at(c->facts->tables, "toolchains"), "git");
  qs_strings configs = qs_table_paths(c, table, "config");
  qs_git_places user = {.lists = qs_table_paths(c, table, "read")};
  for (size_t i = 0; i < configs.count; i++)
    qs_git_add_settings(c->resolver, policy->home, configs.items[i], &user);
  qs_git_add_hook_scripts(c->resolver, &user);

  const char *linked = c->facts->linked_repository;
  if (!linked && !c->facts->ephemeral)
    linked = qs_git_linked_repository(c->resolver, policy->workspace);
  policy->linked_repository = "";
  if (linked && !qs_path_within(policy->home, linked) && !is_singled_out(policy, linked)) {
    bool write = qs_folder_verdict(policy, policy->workspace, true).allowed;
    qs_add_path_rule(c, (qs_rule){write ? QS_ALLOW_WRITE : QS_ALLOW_READ, 0, linked, "",
                                  "the worktree's repository"});
    policy->linked_repository = linked;
  }
  if (!policy->guard_git) return user;
  if (c->facts->git_by_name) add_git_names(c);

  qs_rule hook = {.kind = QS_PROTECT, .label = QS_GIT_HOOK_RULE};
  qs_rule settings = {.kind = QS_PROTECT, .label = QS_GIT_SETTINGS_RULE};
  add_all(c, &user.settings, settings);
  add_all(c, &user.hooks, hook);
  add_all(c, &user.templates, settings);
  for (size_t i = 0; i < user.loose_hooks.count; i++) {
    const char *name = qs_path_absolute(c->arena, "/", user.loose_hooks.items[i]);
    const char *pattern = qs_arena_format(c->arena, "**%s", name);
    if (name[1] && !qs_is_pattern(name) && !qs_pattern_problem(pattern))
      qs_add_rule(c, (qs_rule){QS_PROTECT, 0, "/", pattern, hook.label});
  }
  /* Repositories inside the workspace are found by the broker, when a command first writes there.
   */
  for (const char *tree = policy->workspace; tree[0] && tree[1];
       tree = qs_path_parent(c->arena, tree)) {
    qs_git_places places = {0};
    const char *own = qs_git_folder_of(c->resolver, tree);
    if (own) qs_git_add_repository(c->resolver, policy->home, tree, own, &places);
    add_all(c, &places.settings, settings);
    add_all(c, &places.hooks, hook);
  }
  return user;
}

static void add_protected_places(qs_compiler *c) {
  const cJSON *table = qs_json_at(c->facts->tables, "protected");
  qs_strings startup = qs_table_paths(c, table, "startup");
  qs_strings more = qs_table_paths(c, c->facts->system, "startup");
  for (size_t i = 0; i < more.count; i++) qs_strings_add(c->arena, &startup, more.items[i]);
  add_all(c, &startup,
          (qs_rule){.kind = QS_PROTECT,
                    .label = QS_PROTECTED("startup",
                                          "this runs outside the sandbox when the user logs in or "
                                          "opens a shell; ask the user to change it")});
  add_all(c, &c->facts->own_paths, (qs_rule){.kind = QS_PROTECT, .label = QS_OWN_FILES_RULE});
  c->policy->harmless_git_keys = qs_json_strings(c->arena, table, "harmlessGitKeys");
  qs_strings *elsewhere = &c->policy->harmless_git_keys_elsewhere;
  *elsewhere = qs_json_strings(c->arena, table, "harmlessGitKeysOutsideTheProject");
  for (size_t i = 0; i < c->policy->harmless_git_keys.count; i++)
    qs_strings_add(c->arena, elsewhere, c->policy->harmless_git_keys.items[i]);
}

/* Every brokered call is matched against every rule, so drop those that can decide nothing. */
static void drop_idle_rules(qs_arena *arena, qs_policy *policy, const qs_layer *layer) {
  size_t kept = 0;
  for (size_t i = 0; i < policy->rule_count; i++) {
    const qs_rule *rule = &policy->rules[i];
    bool needed = rule->kind < QS_PROTECT || rule->pattern[0];
    /* Overwritten entries are copies of kept ones, so every allow rule is still in the array. */
    for (size_t n = 0; !needed && n < policy->rule_count; n++) {
      const qs_rule *allow = &policy->rules[n];
      needed = allow->kind == QS_ALLOW_WRITE &&
               (qs_path_below(rule->path, allow->path, policy->ignore_case) ||
                qs_path_below(allow->path, rule->path, policy->ignore_case));
    }
    for (size_t n = 0; !needed && layer->kind == QS_LAYER_MOUNTED && n < layer->folder_count; n++)
      needed = qs_path_within(rule->path, layer->folders[n].path) ||
               qs_path_within(layer->folders[n].path, rule->path);
    if (needed)
      policy->rules[kept++] = *rule;
    else
      qs_strings_add(arena, &policy->protected_elsewhere, rule->path);
  }
  policy->rule_count = kept;
}

static void keep_read_only(qs_compiler *c, const char *path) {
  if (qs_path_within(path, "/tmp") && !qs_equal(path, "/tmp") &&
      !qs_folder_verdict(c->policy, path, true).allowed)
    qs_add_rule(c, (qs_rule){QS_DENY_WRITE, 0, path, "", QS_OUTSIDE_WRITE});
}

/* A private /tmp is writable, but for the host's folders that show through it. */
static void add_private_tmp(qs_compiler *c) {
  if (!c->facts->private_tmp || qs_folder_verdict(c->policy, "/tmp", false).allowed) return;
  for (size_t i = 0; i < c->out->root_count; i++) keep_read_only(c, c->out->roots[i].place.path);
  keep_read_only(c, c->policy->home);
  qs_add_rule(c, (qs_rule){QS_ALLOW_WRITE, QS_RULE_PROVIDED | QS_RULE_SCRATCH, "/tmp", "",
                           "the session's private /tmp"});
  c->out->private_tmp = qs_folder_verdict(c->policy, "/tmp", false).allowed;
}

qs_compiler qs_compile_begin(qs_resolver *resolver, const qs_config *config,
                             const qs_host_facts *facts, qs_compiled *out) {
  const qs_value *values = config->values;
  qs_policy *policy = &out->policy;
  qs_compiler c = {resolver->arena, resolver, facts, out, policy};
  memset(out, 0, sizeof *out);
  if (facts->user_temp) out->user_temp = qs_resolve(resolver, facts->user_temp).path;
  policy->workspace = qs_resolve(resolver, facts->workspace).path;
  policy->home = qs_resolve(resolver, facts->home).path;
  policy->ignore_case = resolver->disk->ignores_case(resolver->disk, policy->workspace);
  policy->dependency_folders =
      qs_json_strings(c.arena, qs_json_at(facts->tables, "toolchains"), "dependencyFolders");
  policy->guard_git = !values[QS_ALLOW_GIT_CONFIG].number;
  qs_compile_network(c.arena, config, policy);
  policy->limits = (qs_limits){values[QS_MEMORY_LIMIT].number, values[QS_CPU_LIMIT].number,
                               values[QS_PROCESS_LIMIT].number};
  return c;
}

static void add_undo_scope(qs_compiler *c, const qs_config *config) {
  const qs_host_facts *facts = c->facts;
  const char *linked = c->policy->linked_repository;
  qs_undo_scope *undo = &c->out->undo;
  *undo = qs_undo_limits(config);
  undo->stores = qs_undo_stores(c->arena, &facts->state_roots, c->policy->workspace);
  undo->enabled = undo->enabled && undo->stores.count > 0;
  qs_strings_add(c->arena, &undo->temporary, qs_resolve(c->resolver, "/tmp").path);
  if (c->out->user_temp) qs_strings_add(c->arena, &undo->temporary, c->out->user_temp);
  if (!undo->enabled) return;
  cJSON *json = cJSON_CreateObject();
  if (!cJSON_AddStringToObject(json, "workspace", c->policy->workspace) ||
      !cJSON_AddNumberToObject(json, "maxMs", (double)undo->max_ms) ||
      (facts->git_by_name && !cJSON_AddTrueToObject(json, "gitByName")) ||
      (facts->shown_at && !cJSON_AddStringToObject(json, "shownAt", facts->shown_at)) ||
      (linked[0] && !cJSON_AddStringToObject(json, "linkedRepository", linked)))
    c->arena->failed = true;
  undo->rules = qs_file_options_text(c->arena, config, json);
}

bool qs_compile_rules(qs_compiler *c, const qs_config *config, qs_error *err) {
  const qs_host_facts *facts = c->facts;
  bool network = c->policy->network;
  if (!qs_compile_entries(c, config, err)) return false;
  /* With the network off, proxies serve only connections that the user approves, so a bad proxy
   * setting must not stop the command. */
  qs_error ignored;
  if (!qs_choose_proxies(c->arena, config, facts->host_env, &c->out->proxies,
                         network ? err : &ignored) &&
      network)
    return false;
  add_own_folders(c);
  qs_git_places git = add_git(c);
  add_protected_places(c);
  add_undo_scope(c, config);
  if (!facts->external) add_system_folders(c);
  if (!facts->shown_at) add_users_tools(c, &git);
  if (facts->external && !facts->ephemeral) lend_git_settings(c, &git);
  return true;
}

bool qs_compile_finish(qs_compiler *c, qs_error *err) {
  drop_idle_rules(c->arena, c->policy, &c->out->layer);
  add_private_tmp(c);
  return !c->arena->failed ||
         qs_fail(
             err, QS_EXECUTION_FAILED,
             "the rules could not be resolved: memory or descriptors ran out, or a disk failed");
}
