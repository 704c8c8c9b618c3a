#include "guard/posix/git_guard.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "os/posix/disk.h"
#include "policy/path.h"

/* Names are compared without case throughout, which at worst guards a file that git ignores. */
bool qs_git_name_matters(const char *name) {
  static const char *const names[] = {".git",      "config", "config.worktree",
                                      "commondir", "hooks",  "HEAD",
                                      "objects",   "refs",   "worktrees"};
  for (size_t i = 0; i < QS_COUNT(names); i++)
    if (qs_equal_fold(name, names[i])) return true;
  return false;
}

mode_t qs_git_view_type(qs_git_view *view, const char *path) {
  struct stat status;
  const char *below = view->made ? qs_path_below(path, view->made, false) : NULL;
  if (below && !view->from) return 0;
  if (below) path = qs_path_join(view->arena, view->from, below);
  if (qs_stat_path(path, &status) == 0) return status.st_mode & S_IFMT;
  if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) view->error = errno;
  return 0;
}

bool qs_git_view_has(qs_git_view *view, const char *folder, const char *name) {
  const char *path = qs_path_join(view->arena, folder, name);
  return (view->made && qs_equal_fold(path, view->made)) || qs_git_view_type(view, path) != 0;
}

static bool probe_view(void *view, const char *folder, const char *name) {
  return qs_git_view_has(view, folder, name);
}

bool qs_is_git_folder(qs_git_view *view, const char *folder) {
  return qs_has_git_shape(folder, probe_view, view);
}

/* Whether the path starts with one of the folders that git makes in a git folder. */
static bool starts_with_own_folder(const char *rest) {
  static const char *const names[] = {
      "objects/",   "refs/",     "logs/",    "info/",   "hooks/",      "modules/",
      "worktrees/", "branches/", "remotes/", "common/", "reftable/",   "rr-cache/",
      "sequencer/", "lfs/",      "svn/",     "rebase-", "lost-found/", "notes_merge_"};
  for (size_t i = 0; i < QS_COUNT(names); i++)
    if (qs_same_start(rest, names[i], strlen(names[i]), true)) return true;
  return false;
}

const char *qs_git_folder_above(qs_git_view *view, const char *path) {
  const char *holder = NULL;
  for (const char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
    const char *folder = qs_arena_slice(view->arena, path, (size_t)(end - path));
    if (qs_is_git_folder(view, folder)) {
      if (starts_with_own_folder(end + 1)) return folder;
      holder = folder;
    } else if (holder && qs_git_view_has(view, folder, ".git")) {
      holder = NULL;
    }
  }
  return holder;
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
  return qs_equal(qs_path_name(list), "worktrees") ? NULL : QS_GIT_ELSEWHERE_RULE;
}
