#include "os/linux/shared/guard.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "os/linux/shared/disk.h"
#include "os/linux/shared/io.h"
#include "os/linux/shared/tree_walk.h"
#include "policy/path.h"

enum { MOST_SEARCHED = 200000, MOST_CHECKED_BYTES = 1 << 20 };

#define NO_MEMORY_RULE QS_PROTECTED "memory ran out, so this cannot be checked"

/* ---- Places that the repositories below the workspace trust ---- */

static void add_found(qs_guard *guard, qs_rule_kind kind, const char *path, const char *label) {
  qs_policy *found = &guard->found;
  qs_rule *rules = qs_arena_grow(&guard->arena, found->rules, found->rule_count, sizeof *rules);
  if (!rules) return;
  rules[found->rule_count++] = (qs_rule){kind, 0, qs_arena_copy(&guard->arena, path), "", label};
  found->rules = rules;
}

static void protect_all(qs_guard *guard, qs_resolver *resolver, const qs_strings *paths,
                        const char *label) {
  for (size_t i = 0; i < paths->count; i++) {
    qs_resolved place = qs_resolve(resolver, paths->items[i]);
    add_found(guard, QS_PROTECT, place.path, label);
    for (size_t n = 0; n < place.links.count; n++)
      add_found(guard, QS_PIN, place.links.items[n], label);
  }
}

static void protect_places(qs_guard *guard, qs_resolver *resolver, const qs_git_places *places) {
  protect_all(guard, resolver, &places->hooks, QS_GIT_HOOK_RULE);
  protect_all(guard, resolver, &places->settings, QS_GIT_SETTINGS_RULE);
}

/* Looks for a repository in each folder above `path` that has not been searched yet. No command
 * can add a setting that names such places, so one look lasts. Returns false if it was blind. */
static bool search_above(qs_check *check, const char *path) {
  qs_guard *guard = check->guard;
  qs_git_view view = {.arena = &check->arena};
  size_t known = (size_t)(qs_path_name(path) - path) - 1;
  while (known > 0 && !qs_table_find(&guard->searched, path, known))
    while (path[--known] != '/') continue;
  for (const char *end = strchr(path + known + 1, '/'); end; end = strchr(end + 1, '/')) {
    const char *folder = qs_arena_slice(view.arena, path, (size_t)(end - path));
    /* The policy already has the workspace's own repository, and those above it. */
    if (!qs_path_within(guard->policy->workspace, folder) &&
        qs_git_view_has(&view, folder, ".git")) {
      qs_resolver resolver = {.disk = &qs_real_disk, .arena = view.arena};
      qs_git_places places = {0};
      const char *own = qs_git_folder_of(&resolver, folder);
      if (own) qs_git_add_repository(&resolver, guard->policy->home, folder, own, &places);
      protect_places(guard, &resolver, &places);
    }
    if (view.blind || view.arena->failed) return false;
    if (guard->searched.count < MOST_SEARCHED)
      qs_table_add(&guard->arena, &guard->searched, folder, strlen(folder));
  }
  return true;
}

void qs_guard_init(qs_guard *guard, const qs_policy *policy) {
  memset(guard, 0, sizeof *guard);
  guard->policy = policy;
  guard->found.ignore_case = policy->ignore_case;
  pthread_mutex_init(&guard->mutex, NULL);
  add_found(guard, QS_ALLOW_WRITE, "/", "");
}

void qs_guard_free(qs_guard *guard) {
  qs_arena_free(&guard->arena);
  pthread_mutex_destroy(&guard->mutex);
}

/* ---- One path ---- */

/* By the policy and the places found, and with `link` for a symlink. */
static const char *rule_against(qs_check *check, const char *path, bool link) {
  qs_guard *guard = check->guard;
  qs_verdict (*may)(const qs_policy *, const char *) = link ? qs_may_link : qs_may_write;
  qs_verdict verdict = may(guard->policy, path);
  if (!verdict.allowed) return verdict.rule;
  if (!guard->policy->guard_git || !path[1]) return NULL;
  pthread_mutex_lock(&guard->mutex);
  bool seen = search_above(check, path);
  verdict = may(&guard->found, path);
  bool failed = guard->arena.failed;
  pthread_mutex_unlock(&guard->mutex);
  return failed ? NO_MEMORY_RULE : !seen ? QS_UNSEEN_RULE : verdict.allowed ? NULL : verdict.rule;
}

static const char *settle(const qs_git_view *view, const char *rule) {
  return view->arena->failed ? NO_MEMORY_RULE : rule ? rule : view->blind ? QS_UNSEEN_RULE : NULL;
}

/* Whether an entry of `type` may be at `path`. `*role` is set only where content is left to check.
 */
static const char *check_entry(qs_check *check, qs_git_view *view, const char *path, mode_t type,
                               bool arriving, qs_git_role *role) {
  const char *rule = rule_against(check, path, arriving && S_ISLNK(type));
  *role = QS_GIT_NOTHING;
  if (rule || !check->guard->policy->guard_git) return rule;
  qs_git_role found = qs_git_role_of(view, path);
  if (found == QS_GIT_HOOK) return QS_GIT_HOOK_RULE;
  if (found == QS_GIT_NOTHING || S_ISDIR(type)) return settle(view, NULL);
  if (found == QS_GIT_HOOKS_FOLDER) return settle(view, S_ISLNK(type) ? QS_GIT_HOOK_RULE : NULL);
  if (!S_ISREG(type)) return arriving || found == QS_GIT_CONFIG ? QS_GIT_SETTINGS_RULE : NULL;
  *role = found;
  return settle(view, arriving ? qs_git_location_refusal(view->arena, path, found) : NULL);
}

int qs_guard_follow(const qs_guard *guard, qs_place *place, bool write, const char **rule) {
  int result;
  while ((result = qs_place_open(place)) == 0 && S_ISLNK(place->status.st_mode) &&
         place->folder >= 0) {
    qs_verdict verdict = (write ? qs_may_write : qs_may_read)(guard->policy, place->path);
    if (verdict.by_pattern) {
      *rule = verdict.rule;
      return -EACCES;
    }
    result = qs_place_follow(place);
    if (result != 0) {
      qs_place_close(place);
      break;
    }
  }
  return result;
}

const char *qs_check_change(qs_check *check, const char *path, qs_git_role *role) {
  qs_git_view view = {.arena = &check->arena};
  return check_entry(check, &view, path, S_IFREG, false, role);
}

const char *qs_check_hiding(qs_check *check, const char *path, bool folder) {
  qs_git_view view = {.arena = &check->arena};
  bool hides = folder && rule_against(check, path, true);
  if (!hides && check->guard->policy->guard_git)
    hides = qs_git_role_of(&view, path) || (folder && qs_is_git_folder(&view, path));
  return hides ? QS_PROTECTED "its owner must stay able to read this, for the rules to be checked"
               : NULL;
}

/* ---- Files that are checked by their content ---- */

/* Reads a regular file. One that is absent is empty. */
static bool read_checked(const char *path, qs_buffer *text, struct stat *status) {
  int fd = qs_open_path(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  if (fd < 0) return errno == ENOENT || errno == ENOTDIR;
  bool whole = fstat(fd, status) == 0 && S_ISREG(status->st_mode) &&
               qs_read_all(fd, text, MOST_CHECKED_BYTES);
  qs_close(&fd);
  return whole;
}

/* A new pointer makes its folder a work tree, where the repository's core.hooksPath then applies.
 */
static const char *check_new_work_tree(qs_check *check, qs_git_view *view, qs_resolver *resolver,
                                       const char *pointer, const char *own) {
  const char *tree = qs_path_parent(view->arena, pointer);
  qs_git_places places = {0};
  qs_git_add_repository(resolver, check->guard->policy->home, tree, own, &places);
  for (size_t i = 0; i < places.loose_hooks.count; i++)
    if (qs_git_view_has(view, tree, places.loose_hooks.items[i])) return QS_GIT_HOOK_RULE;
  pthread_mutex_lock(&check->guard->mutex);
  protect_places(check->guard, resolver, &places);
  pthread_mutex_unlock(&check->guard->mutex);
  return NULL;
}

/* `replacing`: the file now at `path` has the role, so what it already holds may stay. */
static const char *check_text(qs_check *check, qs_git_view *view, const char *path,
                              qs_git_role role, bool replacing, const qs_buffer *text) {
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = view->arena};
  qs_buffer before = {0};
  struct stat status;
  const char *target = NULL, *rule = QS_GIT_SETTINGS_RULE;
  if (text->length <= MOST_CHECKED_BYTES && (!replacing || read_checked(path, &before, &status)))
    rule =
        qs_git_content_refusal(&resolver, check->guard->policy, path, role, &before, text, &target);
  qs_buffer_free(&before);
  if (!rule && target) rule = check_new_work_tree(check, view, &resolver, path, target);
  return settle(view, rule);
}

const char *qs_check_content(qs_check *check, const char *path, qs_git_role role,
                             const qs_buffer *text) {
  qs_git_view view = {.arena = &check->arena};
  return check_text(check, &view, path, role, true, text);
}

/* Checks the file now at `source` for its role at `path`, then puts a copy in its place: a command
 * may still hold the original open, or have another name for it. */
static const char *take_over(qs_check *check, qs_git_view *view, const char *source,
                             const char *path, qs_git_role role, bool replacing) {
  qs_buffer text = {0};
  struct stat status = {0};
  const char *rule = QS_GIT_SETTINGS_RULE;
  if (read_checked(source, &text, &status) && status.st_mode & S_IRUSR)
    rule = check_text(check, view, path, role, replacing, &text);
  if (!rule) {
    int folder = qs_open_path(qs_path_parent(view->arena, source), O_PATH | O_DIRECTORY);
    if (!qs_replace_file(folder, qs_path_name(source), text.data, text.length, &status))
      rule = QS_GIT_SETTINGS_RULE;
    qs_close(&folder);
  }
  qs_buffer_free(&text);
  return rule;
}

const char *qs_check_remove(qs_check *check, const char *path, mode_t type) {
  qs_git_view view = {.arena = &check->arena};
  qs_git_role role;
  const char *rule = check_entry(check, &view, path, type, false, &role);
  if (rule || role != QS_GIT_CONFIG) return rule;
  return check_text(check, &view, path, role, true, &(qs_buffer){0});
}

/* ---- Trees ---- */

static const char *check_arrival(qs_check *check, qs_git_view *view, const char *source,
                                 const char *path, mode_t type, bool replacing) {
  qs_git_role role;
  const char *rule = check_entry(check, view, path, type, true, &role);
  return rule || !role ? rule : take_over(check, view, source, path, role, replacing);
}

typedef struct {
  qs_check *check;
  const qs_git_view *view;
  const char *from, *to; /* the same for a tree that stays, and only gains a meaning */
  const char *rule;
} tree_check;

static bool check_below(void *context, const char *source, mode_t type) {
  tree_check *tree = context;
  /* An arena for each entry, so that a large tree takes no more memory than a small one. */
  qs_check one = {.guard = tree->check->guard};
  qs_git_view view = {&one.arena, tree->view->made, tree->view->from, false};
  const char *path = qs_path_join(&one.arena, tree->to, qs_path_below(source, tree->from, false));
  const char *culprit = source, *rule = NULL;
  bool moves = tree->from != tree->to;
  if (moves) rule = qs_check_remove(&one, source, type);
  if (!rule) {
    culprit = path;
    rule = check_arrival(&one, &view, source, path, type, false);
  }
  if (rule) {
    tree->rule = qs_arena_copy(&tree->check->arena, rule);
    tree->check->culprit = qs_arena_copy(&tree->check->arena, culprit);
  } else if (moves && tree->check->moved) {
    tree->check->moved(tree->check->context, source, path);
  }
  qs_arena_free(&one.arena);
  return !rule;
}

static const char *check_tree(qs_check *check, qs_git_view *view, const char *from,
                              const char *to) {
  tree_check tree = {check, view, from, to, NULL};
  return qs_walk_tree(from, check_below, &tree) ? NULL : tree.rule ? tree.rule : QS_UNSEEN_RULE;
}

/* If the new entry completes the shape of a git folder, what lies beside it gains a role. */
static const char *check_neighbours(qs_check *check, qs_git_view *view) {
  static const char *const names[] = {"config", "config.worktree", "commondir", "hooks"};
  if (!check->guard->policy->guard_git || !qs_git_name_matters(qs_path_name(view->made)))
    return NULL;
  qs_git_view now = {.arena = view->arena};
  const char *folder = qs_path_parent(view->arena, view->made), *rule = NULL;
  if (qs_is_git_folder(&now, folder) || !qs_is_git_folder(view, folder))
    return settle(view, settle(&now, NULL));
  for (size_t i = 0; !rule && i < QS_COUNT(names); i++) {
    struct stat status;
    const char *path = qs_path_join(view->arena, folder, names[i]);
    if (qs_equal(path, view->made) || qs_stat_path(path, &status) != 0) continue;
    rule = check_arrival(check, view, path, path, status.st_mode, false);
    if (!rule && qs_equal(names[i], "hooks") && S_ISDIR(status.st_mode))
      rule = check_tree(check, view, path, path);
  }
  return settle(view, rule);
}

const char *qs_check_create(qs_check *check, const char *path, mode_t type, qs_git_role *role) {
  qs_git_view view = {.arena = &check->arena, .made = path};
  const char *rule = check_entry(check, &view, path, type, true, role);
  return rule ? rule : check_neighbours(check, &view);
}

const char *qs_check_move(qs_check *check, const char *from, const char *to, mode_t type) {
  qs_git_view view = {&check->arena, to, from, false}, now = {.arena = &check->arena};
  const char *rule = qs_check_remove(check, from, type);
  if (rule) {
    check->culprit = from;
    return rule;
  }
  bool replacing = check->guard->policy->guard_git && qs_git_role_of(&now, to);
  rule = check_arrival(check, &view, from, to, type, replacing);
  if (!rule && S_ISDIR(type)) rule = check_tree(check, &view, from, to);
  return rule ? rule : check_neighbours(check, &view);
}
