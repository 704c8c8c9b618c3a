#include "guard/posix/git_content.h"

#include <string.h>

#include "base/text.h"
#include "policy/git_config.h"
#include "policy/git_places.h"
#include "policy/path.h"

bool qs_in_project(const qs_policy *policy, const char *path) {
  return qs_path_within(path, policy->workspace) ||
         (policy->linked_repository[0] && qs_path_within(path, policy->linked_repository));
}

/* The path that `value` names from the folder of the file `path`, if it stays in the project, and
 * passes no symlink and no folder but those above the two. */
static const char *plain_target(qs_git_view *view, qs_resolver *resolver, const qs_policy *policy,
                                const char *path, const char *value) {
  qs_arena *arena = resolver->arena;
  const char *names = value;
  while (qs_starts_with(names, "../")) names += strlen("../");
  if (value[0] == '~' || strstr(names, "/../") || qs_ends_with(names, "/..")) return NULL;
  if (value[0] != '/') value = qs_path_join(arena, qs_path_parent(arena, path), value);
  qs_resolved target = qs_resolve(resolver, value);
  /* This sets the view's error if a closed folder could hide a link. */
  qs_git_view_has(view, target.path, "HEAD");
  if (target.links.count > 0) return NULL;
  if (qs_in_project(policy, target.path)) return target.path;
  bool both_outside = !qs_in_project(policy, path);
  return both_outside && qs_folder_verdict(policy, target.path, true).allowed ? target.path : NULL;
}

/* ---- Config files ---- */

/* Another work tree would have the host's git write there, and look there for a hooksPath. Only a
 * submodule has one, inside its superproject's. */
static bool may_set_work_tree(qs_git_view *view, qs_resolver *resolver, const qs_policy *policy,
                              qs_git_edit *edit, const char *value) {
  const char *top = qs_git_folder_above(view, edit->path);
  if (!top) return false;
  const char *rest = qs_path_below(edit->path, top, false);
  const char *after_id =
      qs_starts_with(rest, "worktrees/") ? rest + strcspn(rest, "/") + 1 : rest + strlen(rest);
  after_id += strcspn(after_id, "/");
  bool of_worktree = qs_starts_with(after_id, "/modules/");
  if (!of_worktree && !qs_starts_with(rest, "modules/")) return false;
  if (!value) return true;
  const char *tree = plain_target(view, resolver, policy, edit->path, value);
  const char *below = tree ? qs_path_below(tree, qs_path_parent(view->arena, top), false) : NULL;
  if (!tree || (!of_worktree && !(below && below[0])) || qs_is_git_folder(view, tree) ||
      qs_git_folder_above(view, qs_path_join(view->arena, tree, "any")))
    return false;
  edit->work_tree = tree;
  edit->git_folder = qs_path_parent(view->arena, edit->path);
  return true;
}

/* The first key that names a place which is protected where the repository is now. */
static const char *key_with_place(const qs_git_config *config) {
  for (size_t i = 0; i < config->count; i++) {
    const char *key = config->items[i].key;
    if (qs_equal(key, "core.hookspath") || qs_starts_with(key, "include")) return key;
  }
  return NULL;
}

static bool is_worktree_config(const char *path) {
  return qs_same_start(qs_path_name(path), "config.worktree", strlen("config.worktree"), true);
}

/* The other files that git reads along with the config at `path`, in any of the worktrees. */
static qs_strings files_beside(qs_resolver *resolver, const qs_policy *policy, const char *path) {
  qs_arena *arena = resolver->arena;
  const char *common = qs_path_parent(arena, path), *list = qs_path_parent(arena, common);
  if (is_worktree_config(path) && qs_equal(qs_path_name(list), "worktrees"))
    common = qs_path_parent(arena, list);
  list = qs_path_join(arena, common, "worktrees");
  qs_git_places places = {0};
  qs_git_add_settings(resolver, policy->home, qs_path_join(arena, common, "config"), &places);
  qs_git_add_settings(resolver, policy->home, qs_path_join(arena, common, "config.worktree"),
                      &places);
  qs_strings ids = resolver->disk->list(resolver->disk, arena, list, QS_FOLDERS);
  for (size_t i = 0; i < ids.count; i++)
    qs_git_add_settings(resolver, policy->home,
                        qs_arena_format(arena, "%s/%s/config.worktree", list, ids.items[i]),
                        &places);
  return places.settings;
}

static void append_settings(qs_arena *arena, qs_git_config *config, const qs_git_config *more) {
  for (size_t i = 0; i < more->count; i++) {
    qs_git_setting *items = qs_arena_grow(arena, config->items, config->count, sizeof *items);
    if (!items) return;
    items[config->count++] = more->items[i];
    config->items = items;
  }
}

/* The file must pass alone, since the others may be removed or be yet to come. It must also pass
 * with them, since one may name a promisor and another its URL. */
static const char *local_promisor(qs_resolver *resolver, const qs_policy *policy, const char *path,
                                  qs_git_config was, qs_git_config now) {
  qs_arena *arena = resolver->arena;
  const char *key = qs_git_config_local_promisor(&was, &now);
  qs_strings files = key ? (qs_strings){0} : files_beside(resolver, policy, path);
  for (size_t i = 0; i < files.count; i++) {
    const char *text =
        qs_equal(files.items[i], path) ? NULL : qs_read_text(resolver, files.items[i]);
    qs_git_config other = {0};
    if (text) qs_git_config_parse(arena, text, strlen(text), &other);
    append_settings(arena, &was, &other);
    append_settings(arena, &now, &other);
  }
  return key ? key : qs_git_config_local_promisor(&was, &now);
}

static const char *key_refusal(qs_arena *arena, const char *key, const char *problem) {
  const char *entry = qs_arena_format(arena, "%.100s", key);
  const char *text =
      qs_arena_format(arena, QS_PROTECTED_PREFIX "git's %s %s" QS_GIT_ADVICE, entry, problem);
  return qs_reason_make(arena, (qs_reason){"git-config", "", entry, text});
}

static const char *config_refusal(qs_git_view *view, qs_resolver *resolver, const qs_policy *policy,
                                  qs_git_edit *edit) {
  qs_arena *arena = resolver->arena;
  const qs_buffer *before = edit->before, *after = edit->after;
  qs_git_config was = {0}, now = {0};
  if (before->length) qs_git_config_parse(arena, before->data, before->length, &was);
  if (after->length && !qs_git_config_parse(arena, after->data, after->length, &now))
    return QS_GIT_RULE("git-config", "this is not a well-formed git config");
  /* The longer list adds the keys of a partial clone, which git keeps in the main config. */
  bool in_project = qs_in_project(policy, edit->path);
  const qs_strings *harmless = in_project && is_worktree_config(edit->path)
                                   ? &policy->harmless_git_keys
                                   : &policy->harmless_git_keys_elsewhere;
  const char *key =
      edit->carried ? key_with_place(&now) : qs_git_config_unsafe_change(&was, &now, harmless);
  const char *old_tree = qs_git_config_get(&was, "core.worktree");
  const char *tree = qs_git_config_get(&now, "core.worktree");
  if (!key && (tree && old_tree ? !qs_equal(tree, old_tree) : tree != old_tree) &&
      !may_set_work_tree(view, resolver, policy, edit, tree))
    key = "core.worktree";
  if (!key) {
    if (in_project && !edit->carried) key = local_promisor(resolver, policy, edit->path, was, now);
    return key ? key_refusal(arena, key, "is only allowed for a remote on a server") : NULL;
  }
  if (qs_equal(key, "core.hookspath"))
    return QS_GIT_RULE("git-hook",
                       "core.hooksPath names hooks that git would run outside the sandbox");
  return key_refusal(arena, key, "is not known to be harmless");
}

/* ---- Pointers ---- */

/* Whether a pointer in `tree` may lead to `target`. A later command must not be able to put a
 * symlink on the way unnoticed, and it finds only the pointers above the place where it writes.
 * git writes the pointer first, so a target inside a git folder need not exist yet. */
static bool is_fit_target(qs_git_view *view, const qs_policy *policy, const char *tree,
                          const char *target) {
  const char *top = qs_git_folder_above(view, qs_path_join(view->arena, target, "HEAD"));
  const char *rest = top ? qs_path_below(target, top, false) : NULL;
  bool of_worktree = rest && qs_starts_with(rest, "worktrees/");
  if (!rest || (rest[0] && !of_worktree && !qs_starts_with(rest, "modules/"))) return false;
  if (qs_path_within(target, tree)) return qs_git_view_has(view, top, "HEAD");
  if (policy->linked_repository[0] && qs_path_within(target, policy->linked_repository))
    return true;
  if (qs_equal(qs_path_name(top), ".git") && qs_path_within(tree, qs_path_parent(view->arena, top)))
    return true;
  /* What `git worktree add` makes beside a repository. */
  return of_worktree && qs_git_view_has(view, top, "objects");
}

/* The content without its line end, or NULL unless it is one line of text. */
static const char *single_line(qs_arena *arena, const qs_buffer *text) {
  size_t length = strcspn(text->data, "\r\n");
  if (length + strspn(text->data + length, "\r\n") != text->length) return NULL;
  return qs_arena_slice(arena, text->data, length);
}

bool qs_git_anchor_pointer(qs_arena *arena, const char *path, qs_buffer *text) {
  const char *line = text->length ? single_line(arena, text) : NULL;
  if (!line || !qs_starts_with(line, QS_GIT_POINTER_PREFIX "../")) return false;
  const char *value = line + strlen(QS_GIT_POINTER_PREFIX), *names = value;
  while (qs_starts_with(names, "../")) names += strlen("../");
  if (strstr(names, "..")) return false;
  const char *target = qs_path_absolute(arena, qs_path_parent(arena, path), value);
  qs_buffer_truncate(text, 0);
  qs_buffer_add_text(text, qs_arena_format(arena, QS_GIT_POINTER_PREFIX "%s\n", target));
  return !text->failed;
}

const char *qs_git_edit_refusal(qs_git_view *view, qs_resolver *resolver, const qs_policy *policy,
                                qs_git_edit *edit) {
  if (edit->role == QS_GIT_CONFIG) return config_refusal(view, resolver, policy, edit);
  if (edit->after->length == 0 || qs_buffer_equal(edit->before, edit->after)) return NULL;
  const char *line = single_line(view->arena, edit->after);
  if (!line || qs_git_location_refusal(view->arena, edit->path, edit->role))
    return QS_GIT_ELSEWHERE_RULE;
  if (edit->role == QS_GIT_COMMONDIR) return qs_equal(line, "../..") ? NULL : QS_GIT_ELSEWHERE_RULE;
  if (!qs_starts_with(line, QS_GIT_POINTER_PREFIX)) return QS_GIT_ELSEWHERE_RULE;
  const char *tree = qs_path_parent(view->arena, edit->path);
  const char *target =
      plain_target(view, resolver, policy, edit->path, line + strlen(QS_GIT_POINTER_PREFIX));
  if (!target || !is_fit_target(view, policy, tree, target)) return QS_GIT_ELSEWHERE_RULE;
  edit->work_tree = tree;
  edit->git_folder = target;
  return NULL;
}
