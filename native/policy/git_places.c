#include "policy/git_places.h"

#include <string.h>

#include "base/text.h"
#include "policy/git_config.h"
#include "policy/path.h"

enum { MOST_SETTINGS_FILES = 256, MOST_MODULE_ENTRIES = 4096, MOST_TEMPLATE_FOLDERS = 16 };

/* As git has it: "~/" is the home folder, and ".." is left for the disk to resolve. */
static const char *locate(qs_resolver *resolver, const char *home, const char *base,
                          const char *path) {
  qs_arena *arena = resolver->arena;
  path = qs_inner_path(resolver, path);
  if (home && qs_starts_with(path, "~/")) return qs_path_join(arena, home, path + 2);
  return path[0] == '/' ? path : qs_path_join(arena, base, path);
}

static qs_git_config read_config(qs_resolver *resolver, const char *path) {
  qs_git_config config = {0};
  const char *text = qs_read_text(resolver, path);
  if (text) qs_git_config_parse(resolver->arena, text, strlen(text), &config);
  return config;
}

static void add_once(qs_arena *arena, qs_strings *list, const char *path) {
  if (!qs_strings_has(list, path)) qs_strings_add(arena, list, path);
}

static bool is_include(const char *key) {
  return qs_equal(key, "include.path") ||
         (qs_starts_with(key, "includeif.") && qs_ends_with(key, ".path"));
}

/* Whether the key names a file that git only reads, and that holds no secret. */
static bool names_a_list(const char *key) {
  static const char *const keys[] = {"core.excludesfile",     "core.attributesfile",
                                     "commit.template",       "blame.ignorerevsfile",
                                     "diff.orderfile",        "mailmap.file",
                                     "fsck.skiplist",         "fetch.fsck.skiplist",
                                     "format.signaturefile",  "gpg.ssh.allowedsignersfile",
                                     "gpg.ssh.revocationfile"};
  for (size_t i = 0; i < QS_COUNT(keys); i++)
    if (qs_equal(key, keys[i])) return true;
  return false;
}

void qs_git_add_settings(qs_resolver *resolver, const char *home, const char *path,
                         qs_git_places *places) {
  qs_arena *arena = resolver->arena;
  size_t next = places->settings.count;
  add_once(arena, &places->settings, path);
  for (; next < places->settings.count && next < MOST_SETTINGS_FILES; next++) {
    const char *file = places->settings.items[next];
    qs_git_config config = read_config(resolver, file);
    for (size_t i = 0; i < config.count; i++) {
      const char *key = config.items[i].key, *value = config.items[i].value;
      if (!value || !value[0]) continue;
      bool loose = qs_inner_path(resolver, value)[0] != '/' && !qs_starts_with(value, "~/");
      if (is_include(key))
        add_once(arena, &places->settings,
                 locate(resolver, home, qs_path_parent(arena, file), value));
      else if (qs_equal(key, "core.hookspath") && loose)
        add_once(arena, &places->loose_hooks, qs_inner_path(resolver, value));
      else if (qs_equal(key, "core.hookspath"))
        add_once(arena, &places->hooks, locate(resolver, home, "/", value));
      else if (qs_equal(key, "core.worktree"))
        add_once(arena, &places->work_trees, value);
      else if (!loose && qs_equal(key, "init.templatedir"))
        qs_strings_add(arena, &places->templates, locate(resolver, home, "/", value));
      else if (!loose && qs_equal(key, "user.signingkey"))
        qs_strings_add(arena, &places->signing_keys, locate(resolver, home, "/", value));
      else if (!loose && names_a_list(key))
        qs_strings_add(arena, &places->lists, locate(resolver, home, "/", value));
    }
  }
}

/* The path that the one-line file `folder`/`name` gives after `prefix`, or NULL. */
static const char *named_in(qs_resolver *resolver, const char *folder, const char *name,
                            const char *prefix) {
  qs_arena *arena = resolver->arena;
  const char *text = qs_read_text(resolver, qs_path_join(arena, folder, name));
  if (!text || !qs_starts_with(text, prefix)) return NULL;
  text += strlen(prefix);
  return locate(resolver, NULL, folder, qs_arena_slice(arena, text, strcspn(text, "\r\n")));
}

static const char *follow(qs_resolver *resolver, const char *folder, const char *name,
                          const char *prefix) {
  const char *path = named_in(resolver, folder, name, prefix);
  return path ? qs_resolve(resolver, path).path : NULL;
}

/* A hook is often a symlink to a script in the work tree. */
static void add_linked_hooks(qs_resolver *resolver, const char *folder, qs_git_places *places) {
  qs_resolved hooks = qs_resolve(resolver, folder);
  if (hooks.entry.type != QS_FOLDER) return;
  qs_strings names = resolver->disk->list(resolver->disk, resolver->arena, hooks.path, QS_LINKS);
  for (size_t i = 0; i < names.count; i++)
    add_once(resolver->arena, &places->hooks,
             qs_path_join(resolver->arena, folder, names.items[i]));
}

void qs_git_add_hook_scripts(qs_resolver *resolver, qs_git_places *places) {
  for (size_t i = places->hooks.count; i-- > 0;)
    add_linked_hooks(resolver, places->hooks.items[i], places);
}

bool qs_git_is_plain_template(qs_resolver *resolver, const char *folder) {
  qs_arena *arena = resolver->arena;
  qs_strings open = {0};
  qs_strings_add(arena, &open, qs_resolve(resolver, folder).path);
  for (size_t next = 0; next < open.count; next++) {
    const char *at = open.items[next];
    qs_strings names = resolver->disk->list(resolver->disk, arena, at, QS_ALL_NAMES);
    for (size_t i = 0; i < names.count; i++) {
      const char *name = names.items[i], *path = qs_path_join(arena, at, name);
      qs_entry_type type = qs_look(resolver, path).type;
      bool is_hook = qs_equal(qs_path_name(at), "hooks") && !qs_ends_with(name, ".sample");
      if (type == QS_LINK || is_hook || qs_equal(name, "config")) return false;
      if (type == QS_FOLDER) qs_strings_add(arena, &open, path);
    }
    if (open.count > MOST_TEMPLATE_FOLDERS) return false;
  }
  return true;
}

bool qs_has_git_shape(const char *folder, qs_git_probe *has, void *disk) {
  if (qs_equal_fold(qs_path_name(folder), ".git")) return true;
  bool head = has(disk, folder, "HEAD");
  if (head && has(disk, folder, "commondir")) return true;
  /* A worktree's common folder needs no HEAD of its own. */
  return (head || has(disk, folder, "worktrees")) && has(disk, folder, "objects") &&
         has(disk, folder, "refs");
}

static bool has_entry(void *disk, const char *folder, const char *name) {
  qs_resolver *resolver = disk;
  return qs_look(resolver, qs_path_join(resolver->arena, folder, name)).type != QS_MISSING;
}

const char *qs_git_folder_of(qs_resolver *resolver, const char *work_tree) {
  qs_resolved dot_git = qs_resolve(resolver, qs_path_join(resolver->arena, work_tree, ".git"));
  if (dot_git.entry.type == QS_FILE)
    return follow(resolver, work_tree, ".git", QS_GIT_POINTER_PREFIX);
  return dot_git.entry.type == QS_FOLDER ? dot_git.path : NULL;
}

static void add_config(qs_resolver *resolver, const char *home, const char *file,
                       qs_git_places *places) {
  /* Elsewhere git ignores it and a command may write it. It is checked when the shape appears. */
  if (!qs_has_git_shape(qs_path_parent(resolver->arena, file), has_entry, resolver)) return;
  qs_git_places found = *places;
  found.settings = found.lists = found.signing_keys = found.templates = (qs_strings){0};
  qs_git_add_settings(resolver, home, file, &found);
  places->hooks = found.hooks;
  places->loose_hooks = found.loose_hooks;
  places->work_trees = found.work_trees;
  size_t first = qs_look(resolver, file).type == QS_LINK ? 0 : 1;
  for (size_t n = first; n < found.settings.count; n++)
    add_once(resolver->arena, &places->settings, found.settings.items[n]);
}

static void add_loose_hooks(qs_resolver *resolver, const char *base, qs_git_places *places) {
  qs_arena *arena = resolver->arena;
  for (size_t i = 0; i < places->loose_hooks.count; i++) {
    const char *folder = qs_path_join(arena, base, places->loose_hooks.items[i]);
    /* husky's hooks in "_" only run the scripts of the same names one folder up. */
    if (qs_ends_with(folder, ".husky/_") && qs_resolve(resolver, folder).entry.type == QS_FOLDER)
      folder = qs_path_parent(arena, folder);
    add_once(arena, &places->hooks, folder);
  }
}

void qs_git_add_repository(qs_resolver *resolver, const char *home, const char *work_tree,
                           const char *own, qs_git_places *places) {
  qs_arena *arena = resolver->arena;
  const char *list = qs_path_parent(arena, own), *common = follow(resolver, own, "commondir", "");
  add_config(resolver, home, qs_path_join(arena, common ? common : own, "config"), places);
  add_config(resolver, home, qs_path_join(arena, own, "config.worktree"), places);
  /* `git worktree add` writes the pointer before "commondir". */
  if (!common && qs_equal(qs_path_name(list), "worktrees"))
    add_config(resolver, home, qs_path_join(arena, qs_path_parent(arena, list), "config"), places);

  const char *pointed =
      work_tree ? named_in(resolver, work_tree, ".git", QS_GIT_POINTER_PREFIX) : NULL;
  if (pointed) add_once(arena, &places->routes, pointed);
  if (work_tree)
    add_loose_hooks(resolver, work_tree, places);
  else if (qs_equal(qs_path_name(own), ".git"))
    add_loose_hooks(resolver, list, places);
  for (size_t i = 0; i < places->work_trees.count; i++) {
    const char *tree = locate(resolver, NULL, own, places->work_trees.items[i]);
    add_once(arena, &places->routes, tree);
    add_loose_hooks(resolver, tree, places);
  }
  /* With core.bare, and when it takes a push, git runs hooks from inside the git folder. */
  add_loose_hooks(resolver, own, places);
  if (common) add_loose_hooks(resolver, common, places);

  const char *usual = qs_path_join(arena, common ? common : own, "hooks");
  if (qs_look(resolver, usual).type == QS_LINK) add_once(arena, &places->hooks, usual);
  qs_git_add_hook_scripts(resolver, places);
  add_linked_hooks(resolver, usual, places);
}

bool qs_git_add_submodules(qs_resolver *resolver, const char *work_tree, const char *own,
                           qs_strings *folders) {
  qs_arena *arena = resolver->arena;
  qs_git_config listed = read_config(resolver, qs_path_join(arena, work_tree, ".gitmodules"));
  size_t seen = 0;
  for (size_t i = 0; i < listed.count && i < MOST_MODULE_ENTRIES; i++) {
    const qs_git_setting *setting = &listed.items[i];
    if (!setting->value || !qs_ends_with(setting->key, ".path")) continue;
    const char *tree = qs_path_absolute(arena, work_tree, setting->value);
    const char *embedded = qs_path_join(arena, tree, ".git");
    if (qs_path_within(tree, work_tree) && qs_look(resolver, embedded).type == QS_FOLDER)
      add_once(arena, folders, embedded);
  }

  /* A submodule's name may have slashes, and its git folder has a "modules" of its own. */
  qs_strings open = {0};
  qs_strings_add(arena, &open, qs_path_join(arena, own, "modules"));
  for (size_t next = 0; next < open.count; next++) {
    const char *folder = open.items[next];
    if (qs_look(resolver, folder).type != QS_FOLDER) continue;
    bool is_git = qs_look(resolver, qs_path_join(arena, folder, "config")).type == QS_FILE;
    if (is_git) qs_strings_add(arena, folders, folder);
    qs_strings names = resolver->disk->list(resolver->disk, arena, folder, QS_ALL_NAMES);
    if (names.count > MOST_MODULE_ENTRIES) return false;
    for (size_t i = 0; i < names.count; i++) {
      const char *path = qs_path_join(arena, folder, names.items[i]);
      if (is_git && !qs_equal(names.items[i], "modules") &&
          qs_look(resolver, qs_path_join(arena, path, "config")).type != QS_FILE)
        continue;
      if (++seen > MOST_MODULE_ENTRIES) return false;
      qs_strings_add(arena, &open, path);
    }
  }
  return true;
}

bool qs_may_be_planted(const char *link, const char *workspace) {
  const char *in_workspace = qs_path_below(link, workspace, false);
  return (in_workspace && in_workspace[0]) || qs_starts_with(link, "/tmp/") ||
         qs_starts_with(link, "/private/tmp/") || qs_starts_with(link, "/private/var/folders/") ||
         strstr(link, "/AppData/Local/Temp/");
}

/* The real path of `path`, or NULL if a command may have made a symlink on the way. */
static const char *unless_linked(qs_resolver *resolver, const char *work_tree, const char *path) {
  if (!path) return NULL;
  qs_resolved place = qs_resolve(resolver, path);
  for (size_t i = 0; i < place.links.count; i++)
    if (qs_may_be_planted(place.links.items[i], work_tree)) return NULL;
  return place.path;
}

const char *qs_git_linked_repository(qs_resolver *resolver, const char *work_tree) {
  qs_arena *arena = resolver->arena;
  const char *pointer = qs_path_join(arena, work_tree, ".git");
  if (qs_look(resolver, pointer).type != QS_FILE) return NULL;
  const char *own = unless_linked(resolver, work_tree,
                                  named_in(resolver, work_tree, ".git", QS_GIT_POINTER_PREFIX));
  if (!own || qs_look(resolver, qs_path_join(arena, own, "HEAD")).type != QS_FILE) return NULL;

  const char *common = follow(resolver, own, "commondir", "");
  if (common) {
    const char *back = unless_linked(resolver, work_tree, named_in(resolver, own, "gitdir", ""));
    bool nested = qs_equal(qs_path_parent(arena, own), qs_path_join(arena, common, "worktrees"));
    bool real = qs_look(resolver, qs_path_join(arena, common, "objects")).type != QS_MISSING;
    return back && qs_equal(back, pointer) && nested && real ? common : NULL;
  }
  qs_git_config config = read_config(resolver, qs_path_join(arena, own, "config"));
  const char *back = qs_git_config_get(&config, "core.worktree");
  if (back) back = unless_linked(resolver, work_tree, locate(resolver, NULL, own, back));
  return back && qs_equal(back, work_tree) ? own : NULL;
}
