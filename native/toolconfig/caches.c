/* Compiles the "folders" of config/caches.json: which of the user's caches a command sees, at what
 * path it finds each folder of the layer, and the variables that lead tools there. */
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/pattern.h"
#include "toolconfig/layer_builder.h"

enum { MOST_LINKS = 8 }; /* more than this on the way to a folder is taken for a loop */

static bool flag(const qs_tool_folder *folder, const char *key) {
  return cJSON_IsTrue(qs_json_at(folder->row, key));
}

/* The row whose name is `name` or the nearest above it, among those read so far; or NULL. */
static const qs_tool_folder *folder_holding(const qs_layer_builder *b, const char *name) {
  const qs_tool_folder *nearest = NULL;
  for (const qs_tool_folder *f = b->folders; f < b->folders + b->folder_count; f++)
    if (qs_path_within(name, f->name) && (!nearest || qs_path_within(f->name, nearest->name)))
      nearest = f;
  return nearest;
}

/* The path of the tree's entry `name`, given that of the row `holder` above it. */
static const char *below(const qs_layer_builder *b, const char *base, const qs_tool_folder *holder,
                         const char *name) {
  return qs_path_join(b->compiler->arena, base,
                      holder ? qs_path_below(name, holder->name, false) : name);
}

const char *qs_seen_path(const qs_layer_builder *b, const char *name) {
  const qs_tool_folder *holder = folder_holding(b, name);
  return below(b, holder ? holder->seen : b->layer->tree, holder, name);
}

const char *qs_fill_template(const qs_layer_builder *b, const char *text) {
  qs_arena *arena = b->compiler->arena;
  const char *open = strchr(text, '{'), *close = open ? strchr(open, '}') : NULL;
  if (!close) return text;
  const char *path = qs_seen_path(b, qs_arena_slice(arena, open + 1, (size_t)(close - open - 1)));
  return qs_arena_format(arena, "%.*s%s%s", (int)(open - text), text,
                         qs_path_for_commands(b->compiler, path), qs_fill_template(b, close + 1));
}

void qs_add_layer_entry(qs_layer_builder *b, qs_layer_entry entry) {
  qs_layer *layer = b->layer;
  for (size_t i = 0; i < layer->entry_count; i++)
    if (qs_path_within(layer->entries[i].name, entry.name) ||
        qs_path_within(entry.name, layer->entries[i].name))
      return;
  qs_layer_entry *all =
      qs_arena_grow(b->compiler->arena, layer->entries, layer->entry_count, sizeof entry);
  if (!all) return;
  all[layer->entry_count++] = entry;
  layer->entries = all;
}

/* ---- Where the user keeps each folder ---- */

/* The folder above the "bin" that holds a program on PATH, or NULL. */
static const char *prefix_of(const qs_compiler *c, const char *program) {
  const char *path = qs_program_on_path(c, program);
  if (!path || qs_may_write(c->policy, path).allowed) return NULL;
  return qs_path_parent(c->arena, qs_path_parent(c->arena, qs_resolve(c->resolver, path).path));
}

const char *qs_users_path(const qs_layer_builder *b, const char *entry) {
  const qs_compiler *c = b->compiler;
  size_t head = strcspn(entry, entry[0] == '{' ? "}" : "/");
  const char *name = qs_arena_slice(c->arena, entry + 1, head ? head - 1 : 0);
  const char *base = entry[0] == '~' ? c->facts->home : entry[0] == '/' ? "/" : NULL;
  if (entry[0] == '$') base = qs_inner_path(c->resolver, qs_json_text(c->facts->host_env, name));
  if (entry[0] == '{') {
    const qs_tool_folder *named = folder_holding(b, name);
    base = named ? named->usual : NULL;
    head++;
  }
  if (entry[0] == '^') base = prefix_of(c, name);
  if (!base || base[0] != '/') return NULL;
  /* GOPATH may be a list, of which the first takes the downloads. */
  if (!c->resolver->disk->windows && qs_equal(name, "GOPATH"))
    base = qs_arena_slice(c->arena, base, strcspn(base, ":"));
  return qs_path_absolute(c->arena, base, entry + head + (entry[head] == '/'));
}

/* A candidate is a path, or "file:key" for the value of a setting. */
static const char *expand_candidate(qs_layer_builder *b, const char *candidate) {
  const char *colon = strchr(candidate, ':');
  if (!colon) return qs_users_path(b, candidate);
  const char *value = qs_users_setting(
      b, qs_arena_slice(b->compiler->arena, candidate, (size_t)(colon - candidate)), colon + 1);
  return value && (value[0] == '/' || qs_starts_with(value, "~/")) ? qs_users_path(b, value) : NULL;
}

static const char *find_usual_path(qs_layer_builder *b, qs_tool_folder *folder) {
  qs_compiler *c = b->compiler;
  qs_strings variables = qs_json_strings(c->arena, folder->row, "variables");
  qs_strings candidates = qs_json_strings(c->arena, folder->row, "user");
  const char *path = NULL;
  for (size_t i = 0; !path && i < variables.count; i++)
    path = qs_users_path(b, qs_arena_format(c->arena, "$%s", variables.items[i]));
  for (size_t i = 0; !path && i < candidates.count; i++) {
    path = expand_candidate(b, candidates.items[i]);
    folder->from_setting = path && strchr(candidates.items[i], ':');
  }
  const qs_tool_folder *parent = folder->parent;
  return path ? path : below(b, parent ? parent->usual : c->facts->home, parent, folder->name);
}

static void read_folders(qs_layer_builder *b) {
  qs_compiler *c = b->compiler;
  const cJSON *rows = qs_json_at(b->table, "folders"), *row;
  b->folders = qs_arena_alloc(c->arena, (size_t)cJSON_GetArraySize(rows) * sizeof *b->folders);
  if (!b->folders) return;
  cJSON_ArrayForEach(row, rows) {
    qs_tool_folder folder = {.row = row, .name = qs_json_text(row, "name")};
    folder.parent = folder_holding(b, folder.name);
    folder.usual = find_usual_path(b, &folder);
    if (flag(&folder, "own"))
      folder.real.path = folder.usual;
    else
      folder.real = qs_resolve(c->resolver, folder.usual);
    b->folders[b->folder_count++] = folder;
  }
}

/* ---- Which caches are shown ---- */

static bool hides(const qs_policy *policy, const qs_rule *rule, const char *path) {
  if (rule->kind != QS_DENY_READ || qs_equal(rule->label, QS_OUTSIDE_READ)) return false;
  return rule->pattern[0] ? qs_rule_overrides(policy, rule, path) ||
                                (qs_is_for_everywhere(rule) &&
                                 qs_pattern_matches(rule->pattern, path + 1, policy->ignore_case))
                          : qs_path_below(path, rule->path, policy->ignore_case) != NULL;
}

bool qs_is_hidden(const qs_layer_builder *b, const char *path) {
  const qs_policy *policy = b->compiler->policy;
  const char *real = qs_resolve(b->compiler->resolver, path).path;
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if (hides(policy, rule, real) || hides(policy, rule, path)) return true;
  return false;
}

void qs_note_hidden(qs_layer_builder *b, const char *name) {
  b->hidden = b->hidden * 31 + qs_hash(name, strlen(name));
}

/* Whether a rule of this kind lies in `path`, or has a pattern that may match something in it and
 * would not match a copy elsewhere. */
static bool has_rule_inside(const qs_policy *policy, qs_rule_kind kind, const char *path) {
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    bool by_name = qs_is_for_everywhere(rule) && !strchr(rule->pattern + strlen("**/"), '/');
    if (rule->kind == kind && (qs_path_below(rule->path, path, policy->ignore_case) ||
                               (rule->pattern[0] && !by_name && qs_path_within(path, rule->path))))
      return true;
  }
  return false;
}

/* Whether commands may see the layer at the real path `path`, in place of what the host has there.
 * A folder that the caller allowed is never covered. Nor is one mounted inside the layer, where
 * another command could move it from under its rules. */
static bool may_mount_at(const qs_layer_builder *b, const char *path, bool shows_hosts_files) {
  const qs_compiler *c = b->compiler;
  const qs_policy *policy = c->policy;
  if (qs_path_within(policy->home, path) || qs_path_within(policy->workspace, path) ||
      qs_path_within(path, "/proc") || qs_path_within(path, "/dev") ||
      qs_path_within(path, "/tmp") || qs_is_hidden(b, path))
    return false;
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    if (rule->kind > QS_ALLOW_WRITE) continue;
    if (qs_path_within(path, rule->path) && (rule->kind == QS_ALLOW_WRITE || !shows_hosts_files))
      return false;
    if (qs_path_within(rule->path, path) && !(rule->flags & QS_RULE_SYSTEM)) return false;
  }
  /* For a writable path that is missing, the host's folder above it is mounted. The sandbox makes
   * no mount point in there. */
  for (const qs_root *root = c->out->roots; root < c->out->roots + c->out->root_count; root++)
    if (!shows_hosts_files && root->write && root->place.entry.type == QS_MISSING &&
        root->place.existing[1] && qs_path_within(path, root->place.existing))
      return false;
  return !qs_path_within(c->facts->temp, path) &&
         qs_equal(qs_folder_verdict(policy, path, true).rule, QS_OUTSIDE_WRITE);
}

/* Whether a variable can send the tool to another folder. */
static bool can_be_redirected(const qs_tool_folder *folder) {
  return !flag(folder, "own") &&
         (qs_json_at(folder->row, "variables") || qs_json_at(folder->row, "template"));
}

static bool may_share(const qs_layer_builder *b, const qs_tool_folder *folder) {
  const qs_policy *policy = b->compiler->policy;
  const char *path = folder->real.path;
  if (qs_is_hidden(b, folder->usual) || has_rule_inside(policy, QS_DENY_READ, path)) return false;
  /* Through a symlink, a write would reach the user's own cache. */
  return b->layer->kind == QS_LAYER_MOUNTED || !(qs_folder_verdict(policy, path, true).allowed ||
                                                 has_rule_inside(policy, QS_ALLOW_WRITE, path));
}

/* An earlier command that could write in ~/.cache or ~/.config may have left a symlink or a setting
 * that leads to any folder. It could not also make that folder look like a cache. */
static bool looks_like_a_cache(const qs_layer_builder *b, const qs_tool_folder *folder) {
  const qs_compiler *c = b->compiler;
  if (!folder->from_setting &&
      qs_equal(qs_path_name(folder->usual), qs_path_name(folder->real.path)))
    return true;
  const cJSON *marks = qs_json_at(b->table, "marksOfACache"), *mark;
  cJSON_ArrayForEach(mark, marks) {
    if (qs_look(c->resolver, qs_path_join(c->arena, folder->real.path, mark->valuestring)).type)
      return true;
  }
  return false;
}

static void choose_shared(qs_layer_builder *b) {
  const qs_compiler *c = b->compiler;
  for (qs_tool_folder *f = b->folders; f < b->folders + b->folder_count; f++) {
    if (!flag(f, "share") || f->real.entry.type != QS_FOLDER ||
        qs_path_within(c->policy->home, f->real.path) || qs_passes_planted_link(c, &f->real) ||
        !looks_like_a_cache(b, f))
      continue;
    f->shared = may_share(b, f);
    if (!f->shared) qs_note_hidden(b, f->name);
  }
}

/* Commands that may see different things get different trees, so that none finds a copy of what it
 * may not read. */
static void choose_tree(qs_layer_builder *b, bool sharing) {
  qs_compiler *c = b->compiler;
  qs_layer *layer = b->layer;
  const char *name = qs_arena_format(c->arena, "%s-%s", sharing ? "shared" : "private",
                                     layer->kind == QS_LAYER_MOUNTED ? "mounted" : "plain");
  if (b->hidden) name = qs_arena_format(c->arena, "%s-%llx", name, (unsigned long long)b->hidden);
  layer->tree = qs_path_join(c->arena, layer->root, name);
}

/* ---- Where commands find each folder ---- */

/* Whether the folder would cover an earlier row's at its usual path, or a tool would need to write
 * in it where denyRead forbids that. */
static bool is_in_the_way(const qs_layer_builder *b, const qs_tool_folder *folder) {
  for (const qs_tool_folder *other = b->folders; other < b->folders + b->folder_count; other++)
    if (other < folder
            ? qs_path_within(other->seen_real, folder->real.path)
            : other->parent == folder && !can_be_redirected(other) && qs_is_hidden(b, other->usual))
      return true;
  return false;
}

/* Whether a mount of the layer's hides a symlink on the way to the folder. */
static bool covers_a_link(const qs_layer_builder *b, const qs_tool_folder *folder) {
  for (size_t i = 0; i < folder->real.links.count; i++)
    for (const qs_tool_folder *other = b->folders; other < folder; other++)
      if (qs_path_within(folder->real.links.items[i], other->seen_real)) return true;
  return false;
}

static void add_layer_folder(qs_layer_builder *b, qs_layer_folder folder) {
  qs_layer *layer = b->layer;
  qs_layer_folder *all =
      qs_arena_grow(b->compiler->arena, layer->folders, layer->folder_count, sizeof folder);
  if (!all) return;
  all[layer->folder_count++] = folder;
  layer->folders = all;
}

static bool workspace_has(const qs_compiler *c, const char *name) {
  return name && qs_look(c->resolver, qs_path_join(c->arena, c->policy->workspace, name)).type;
}

/* Whether a tool writes this folder's path into the project, and stops if it ever differs. Without
 * mounts, keeping the path sends each of a command's look-ups to the broker. */
static bool is_recorded(const qs_layer_builder *b, const qs_tool_folder *folder) {
  const qs_compiler *c = b->compiler;
  const cJSON *recorded = qs_json_at(folder->row, "recorded");
  return workspace_has(c, qs_json_text(recorded, "beside")) &&
         qs_program_on_path(c, qs_json_text(recorded, "by"));
}

static void place_folder(qs_layer_builder *b, qs_tool_folder *f) {
  const qs_compiler *c = b->compiler;
  const qs_tool_folder *parent = f->parent;
  const char *tree = b->layer->tree, *own = qs_path_join(c->arena, tree, f->name);
  const char *inherited = below(b, parent ? parent->seen_real : tree, parent, f->name);
  bool mounts = b->layer->kind == QS_LAYER_MOUNTED;
  qs_layer_folder placed = {f->name, inherited, {0}, NULL, f->real.entry.inode};
  f->seen = below(b, parent ? parent->seen : tree, parent, f->name);
  if (mounts && can_be_redirected(f) && f->real.entry.type != QS_FILE &&
      f->real.links.count < MOST_LINKS && !qs_passes_planted_link(c, &f->real) &&
      !is_in_the_way(b, f) && may_mount_at(b, f->real.path, f->shared)) {
    placed.path = f->real.path;
    placed.links = f->real.links;
    f->seen = covers_a_link(b, f) ? f->real.path : f->usual;
  } else if (!qs_equal(inherited, own) && !may_mount_at(b, inherited, f->shared)) {
    placed.path = f->seen = own;
  }
  f->seen_real = placed.path;
  if (f->shared && !mounts && is_recorded(b, f)) {
    f->seen = f->real.path;
    b->layer->redirects_lookups = true;
  }
  if (f->shared) placed.cache = f->real.path;
  if (f->shared || !(qs_equal(placed.path, inherited) || qs_equal(placed.path, own)))
    add_layer_folder(b, placed);
}

/* ---- What else is readable in those folders ---- */

static void add_link(qs_layer_builder *b, const qs_tool_folder *folder, const char *path) {
  qs_compiler *c = b->compiler;
  const char *rest = qs_path_below(path, folder->real.path, false);
  if (!rest || !rest[0]) return;
  const char *name = qs_path_join(c->arena, folder->name, rest), *target = path;
  for (const qs_tool_folder *other = b->folders; other < b->folders + b->folder_count; other++)
    if (qs_path_within(other->name, name) || (other->shared && qs_path_within(name, other->name)))
      return;
  /* At its usual path the layer covers the host's symlinks. Files and folders are mounted on it. */
  if (qs_equal(folder->seen_real, folder->real.path)) target = qs_look(c->resolver, path).target;
  if (target) qs_add_layer_entry(b, (qs_layer_entry){name, target, true});
}

/* A tool that is sent to the layer must still find what it may read in the user's own folder, such
 * as git's settings in ~/.config. */
static void link_readable(qs_layer_builder *b, const qs_tool_folder *folder) {
  qs_compiler *c = b->compiler;
  const char *path = folder->real.path;
  if (flag(folder, "general") && qs_may_read(c->policy, path).allowed) {
    qs_strings names = c->resolver->disk->list(c->resolver->disk, c->arena, path, QS_ALL_NAMES);
    for (size_t i = 0; i < names.count; i++)
      add_link(b, folder, qs_path_join(c->arena, path, names.items[i]));
  }
  for (const qs_root *root = c->out->roots; root < c->out->roots + c->out->root_count; root++) {
    for (size_t i = 0; i < root->place.links.count; i++)
      add_link(b, folder, root->place.links.items[i]);
    add_link(b, folder, root->place.path);
  }
}

/* ---- Rules and variables ---- */

static void add_rules(qs_layer_builder *b) {
  qs_compiler *c = b->compiler;
  const char *tree = b->layer->tree;
  for (const qs_tool_folder *f = b->folders; f < b->folders + b->folder_count; f++) {
    if (!f->shared || qs_folder_verdict(c->policy, f->real.path, false).allowed) continue;
    qs_add_rule(c, (qs_rule){.kind = QS_ALLOW_READ, .path = f->real.path, .label = "caches"});
    if (b->layer->kind == QS_LAYER_LINKED) qs_add_root(c, f->real, false);
  }
  /* The host makes the tree once the policy has named it, so the disk is not asked about it. */
  qs_add_rule(
      c,
      (qs_rule){.kind = QS_ALLOW_WRITE, .flags = QS_RULE_SCRATCH, .path = tree, .label = "caches"});
  qs_add_root(c, (qs_resolved){.path = tree, .existing = tree, .entry.type = QS_FOLDER}, true);
}

/* Whether the caller means tools to write in the user's own folder, in a way that no symlink in the
 * layer could pass on. */
static bool is_opened_by_caller(const qs_compiler *c, const char *path) {
  for (const qs_root *root = c->out->roots; root < c->out->roots + c->out->root_count; root++)
    if (root->write && root->place.entry.type == QS_MISSING &&
        qs_path_within(root->place.path, path))
      return true;
  return qs_may_write(c->policy, path).allowed;
}

static void set_variables(qs_layer_builder *b, const qs_tool_folder *folder) {
  qs_compiler *c = b->compiler;
  const cJSON *variables = qs_json_at(folder->row, "variables"), *item;
  const cJSON *templates = qs_json_at(folder->row, "template");
  /* Windows has no symlinks for everyone, so the user's own files could not be linked there. */
  if (flag(folder, "general") && c->resolver->disk->windows && !c->facts->external) return;
  if (workspace_has(c, qs_json_text(folder->row, "unsetBeside"))) return;
  bool stays =
      flag(folder, "general") && !c->facts->shown_at && is_opened_by_caller(c, folder->real.path);
  if (variables) qs_strings_add(c->arena, &b->layer->named_folders, folder->name);
  cJSON_ArrayForEach(item, variables) {
    qs_set_variable(c, item->valuestring,
                    qs_path_for_commands(c, stays ? folder->usual : folder->seen));
  }
  /* The tools that read these split them at spaces. */
  if (strchr(b->layer->tree, ' ') || strchr(folder->seen, ' ')) templates = NULL;
  cJSON_ArrayForEach(item, templates) {
    qs_set_variable(c, item->string, qs_fill_template(b, item->valuestring));
  }
  /* Last, so that no command can put a program of its own in place of one that the user has. */
  const char *search_path = qs_environment_get(&c->out->environment, "PATH");
  if (flag(folder, "onPath") && search_path)
    qs_set_variable(c, "PATH",
                    qs_arena_format(c->arena, "%s%c%s", search_path,
                                    c->resolver->disk->windows && !c->facts->external ? ';' : ':',
                                    qs_path_for_commands(c, folder->seen)));
}

void qs_compile_layer(qs_compiler *c, qs_cache_sharing wanted) {
  const qs_host_facts *facts = c->facts;
  qs_layer *layer = &c->out->layer;
  qs_layer_builder b = {c, qs_json_at(facts->tables, "caches"), layer, NULL, 0, 0};
  layer->root = facts->layer;
  layer->kind = facts->shown_at ? QS_LAYER_PLAIN : facts->layer_kind;
  bool sharing = wanted == QS_CACHES_SHARED && layer->kind != QS_LAYER_PLAIN;
  read_folders(&b);
  if (sharing) choose_shared(&b);
  qs_note_hidden_settings(&b);
  choose_tree(&b, sharing);
  for (size_t i = 0; i < b.folder_count; i++) place_folder(&b, &b.folders[i]);
  qs_add_settings_copies(&b);
  for (const qs_tool_folder *f = b.folders; f < b.folders + b.folder_count; f++) {
    set_variables(&b, f);
    if (can_be_redirected(f) && !flag(f, "share") && !facts->external &&
        !c->resolver->disk->windows)
      link_readable(&b, f);
  }
  const cJSON *own_to_system = qs_json_at(facts->system, "caches"), *item;
  cJSON_ArrayForEach(item, own_to_system) {
    if (!facts->external)
      qs_set_variable(c, item->string,
                      qs_path_for_commands(c, qs_seen_path(&b, item->valuestring)));
  }
  if (facts->sitecustomize) {
    qs_add_layer_entry(
        &b, (qs_layer_entry){"python-site/sitecustomize.py", facts->sitecustomize, false});
    qs_set_variable(c, "PYTHONPATH", qs_fill_template(&b, "{python-site}"));
  }
  add_rules(&b);
}
