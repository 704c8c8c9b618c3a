#include "os/linux/shared/git_guard.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "os/linux/shared/disk.h"
#include "policy/git_config.h"
#include "policy/path.h"

#define ELSEWHERE QS_GIT_RULE("this would point git at a repository elsewhere")

/* Names are compared without case throughout, which at worst guards a file that git ignores. */
bool qs_git_name_matters(const char *name) {
  static const char *const names[] = {".git",      "config", "config.worktree",
                                      "commondir", "hooks",  "HEAD",
                                      "objects",   "refs",   "worktrees"};
  for (size_t i = 0; i < QS_COUNT(names); i++)
    if (qs_equal_fold(name, names[i])) return true;
  return false;
}

bool qs_git_view_has(qs_git_view *view, const char *folder, const char *name) {
  struct stat status;
  const char *path = qs_path_join(view->arena, folder, name);
  if (view->made && qs_equal_fold(path, view->made)) return true;
  const char *below = view->made ? qs_path_below(path, view->made, false) : NULL;
  if (below && !view->from) return false;
  if (below) path = qs_path_join(view->arena, view->from, below);
  if (qs_stat_path(path, &status) == 0) return true;
  if (errno != ENOENT && errno != ENOTDIR) view->blind = true;
  return false;
}

bool qs_is_git_folder(qs_git_view *view, const char *folder) {
  if (qs_equal_fold(qs_path_name(folder), ".git")) return true;
  bool head = qs_git_view_has(view, folder, "HEAD");
  if (head && qs_git_view_has(view, folder, "commondir")) return true;
  /* A worktree's common folder needs no HEAD of its own. */
  return (head || qs_git_view_has(view, folder, "worktrees")) &&
         qs_git_view_has(view, folder, "objects") && qs_git_view_has(view, folder, "refs");
}

qs_git_role qs_git_role_of(qs_git_view *view, const char *path) {
  const char *name = qs_path_name(path);
  qs_git_role role = QS_GIT_NOTHING;
  for (const char *at = strchr(path, '/'); at && at + 1 < name; at = strchr(at + 1, '/')) {
    if (!qs_same_start(at, "/hooks/", strlen("/hooks/"), true)) continue;
    const char *folder = at == path ? "/" : qs_arena_slice(view->arena, path, (size_t)(at - path));
    if (!qs_ends_with(name, ".sample") && qs_is_git_folder(view, folder)) return QS_GIT_HOOK;
  }
  if (qs_equal_fold(name, ".git")) return QS_GIT_POINTER;
  if (qs_equal_fold(name, "hooks")) role = QS_GIT_HOOKS_FOLDER;
  if (qs_equal_fold(name, "commondir")) role = QS_GIT_COMMONDIR;
  if (qs_equal_fold(name, "config") || qs_equal_fold(name, "config.worktree")) role = QS_GIT_CONFIG;
  return role && qs_is_git_folder(view, qs_path_parent(view->arena, path)) ? role : QS_GIT_NOTHING;
}

const char *qs_git_location_refusal(qs_arena *arena, const char *path, qs_git_role role) {
  if (role != QS_GIT_COMMONDIR) return NULL;
  const char *list = qs_path_parent(arena, qs_path_parent(arena, path));
  return qs_equal(qs_path_name(list), "worktrees") ? NULL : ELSEWHERE;
}

static bool in_project(const qs_policy *policy, const char *path) {
  return qs_path_within(path, policy->workspace) ||
         (policy->linked_repository[0] && qs_path_within(path, policy->linked_repository));
}

/* The real path that `value` names from the folder of the file `path`, if it stays in the project.
 */
static const char *stays_near(qs_resolver *resolver, const qs_policy *policy, const char *path,
                              const char *value) {
  qs_arena *arena = resolver->arena;
  if (value[0] != '/') value = qs_path_join(arena, qs_path_parent(arena, path), value);
  const char *target = qs_resolve(resolver, value).path;
  if (in_project(policy, target)) return target;
  bool both_outside = !in_project(policy, path);
  return both_outside && qs_folder_verdict(policy, target, true).allowed ? target : NULL;
}

static const char *config_refusal(qs_resolver *resolver, const qs_policy *policy, const char *path,
                                  const qs_buffer *before, const qs_buffer *after) {
  qs_arena *arena = resolver->arena;
  qs_git_config was = {0}, now = {0};
  if (before->length) qs_git_config_parse(arena, before->data, before->length, &was);
  if (after->length && !qs_git_config_parse(arena, after->data, after->length, &now))
    return QS_GIT_RULE("this is not a well-formed git config");
  const char *key = qs_git_config_unsafe_change(
      &was, &now,
      in_project(policy, path) ? &policy->harmless_git_keys : &policy->harmless_git_keys_elsewhere);
  /* Another work tree would have the host's git write there. */
  const char *old_tree = qs_git_config_get(&was, "core.worktree");
  const char *tree = qs_git_config_get(&now, "core.worktree");
  if (!key && tree && !(old_tree && qs_equal(tree, old_tree)) &&
      (tree[0] == '~' || !stays_near(resolver, policy, path, tree)))
    key = "core.worktree";
  if (!key) return NULL;
  if (qs_equal(key, "core.hookspath"))
    return QS_GIT_RULE("core.hooksPath names hooks that git would run outside the sandbox");
  return qs_arena_format(arena, QS_GIT_RULE("git's %.100s is not known to be harmless"), key);
}

/* The content without its line end, or NULL unless it is one line of text. */
static const char *single_line(qs_arena *arena, const qs_buffer *text) {
  size_t length = strcspn(text->data, "\r\n");
  if (length + strspn(text->data + length, "\r\n") != text->length) return NULL;
  return qs_arena_slice(arena, text->data, length);
}

const char *qs_git_content_refusal(qs_resolver *resolver, const qs_policy *policy, const char *path,
                                   qs_git_role role, const qs_buffer *before,
                                   const qs_buffer *after, const char **target) {
  static const char prefix[] = "gitdir: ";
  *target = NULL;
  if (role == QS_GIT_CONFIG) return config_refusal(resolver, policy, path, before, after);
  if (after->length == 0 || qs_buffer_equal(before, after)) return NULL;
  const char *line = single_line(resolver->arena, after);
  if (!line || qs_git_location_refusal(resolver->arena, path, role)) return ELSEWHERE;
  if (role == QS_GIT_COMMONDIR) return qs_equal(line, "../..") ? NULL : ELSEWHERE;
  if (qs_starts_with(line, prefix))
    *target = stays_near(resolver, policy, path, line + strlen(prefix));
  return *target ? NULL : ELSEWHERE;
}
