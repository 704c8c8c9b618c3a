#include "guard/linux/repositories.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "guard/linux/failure.h"
#include "guard/linux/plain_names.h"
#include "guard/posix/git_guard.h"
#include "os/posix/disk.h"
#include "policy/path.h"
#include "policy/view.h"

enum { MOST_SEARCHED = 200000 };

static void add_rule(qs_repositories *known, qs_rule_kind kind, const char *path,
                     const char *label) {
  qs_policy *found = &known->found;
  for (size_t i = 0; i < found->rule_count; i++)
    if (found->rules[i].kind == kind && qs_equal(found->rules[i].path, path)) return;
  path = qs_arena_copy(&known->arena, path);
  qs_policy_add(&known->arena, found, (qs_rule){.kind = kind, .path = path, .label = label});
}

static void protect_all(qs_repositories *known, qs_resolver *resolver, const qs_strings *paths,
                        const char *label) {
  for (size_t i = 0; i < paths->count; i++) {
    qs_resolved place = qs_resolve(resolver, paths->items[i]);
    if (!qs_equal(place.path, "/dev/null")) add_rule(known, QS_PROTECT, place.path, label);
    for (size_t n = 0; n < place.links.count; n++)
      add_rule(known, QS_PIN, place.links.items[n], label);
  }
}

static const char *route_key(const qs_repositories *known, qs_arena *arena, const char *path) {
  char *key = known->policy->ignore_case ? qs_arena_alloc(arena, strlen(path) + 1) : NULL;
  for (size_t i = 0; key && path[i]; i++) key[i] = qs_lower(path[i]);
  return key ? key : path;
}

static void add_route(qs_repositories *known, qs_arena *arena, const char *path) {
  const char *key = route_key(known, arena, path);
  for (size_t length = strlen(key); length > 1 && !qs_table_find(&known->routes, key, length);) {
    qs_table_add(&known->arena, &known->routes, key, length);
    while (key[--length] != '/') continue;
  }
}

static void add_places(qs_repositories *known, qs_resolver *resolver, const qs_git_places *places) {
  protect_all(known, resolver, &places->hooks, QS_GIT_HOOK_RULE);
  protect_all(known, resolver, &places->settings, QS_GIT_SETTINGS_RULE);
  for (size_t i = 0; i < places->routes.count; i++) {
    qs_resolved place = qs_resolve(resolver, places->routes.items[i]);
    add_route(known, resolver->arena, place.path);
    for (size_t n = 0; n < place.links.count; n++)
      add_route(known, resolver->arena, place.links.items[n]);
  }
}

qs_git_places qs_places_of(const qs_policy *policy, qs_resolver *resolver, const char *work_tree,
                           const char *git_folder) {
  qs_git_places places = {0};
  /* A later symlink on a worktree's way could hand it to the workspace's repository. */
  bool linked = qs_equal(qs_path_name(qs_path_parent(resolver->arena, git_folder)), "worktrees");
  const char *main = linked ? qs_git_folder_of(resolver, policy->workspace) : NULL;
  if (main) qs_git_add_repository(resolver, policy->home, NULL, main, &places);
  places = (qs_git_places){.loose_hooks = places.loose_hooks};
  qs_git_add_repository(resolver, policy->home, work_tree, git_folder, &places);
  return places;
}

static void add_repository(qs_repositories *known, qs_resolver *resolver, const char *work_tree,
                           const char *git_folder) {
  qs_git_places places = qs_places_of(known->policy, resolver, work_tree, git_folder);
  add_places(known, resolver, &places);
}

/* Adds the repository in `folder`, if there is one. Returns 0 or an errno. */
static int search(qs_repositories *known, qs_arena *arena, const char *folder) {
  qs_git_view view = {.arena = arena};
  const qs_alias_disk disk = qs_disk_with_alias(&qs_real_disk, known->policy);
  qs_resolver resolver = {.disk = &disk.disk, .arena = arena};
  const char *git_folder =
      qs_git_view_has(&view, folder, ".git") ? qs_git_folder_of(&resolver, folder) : NULL;
  if (git_folder) {
    qs_strings inner = {0};
    add_repository(known, &resolver, folder, git_folder);
    if (!qs_git_add_submodules(&resolver, folder, git_folder, &inner)) known->routes_missing = true;
    for (size_t i = 0; i < inner.count; i++) add_repository(known, &resolver, NULL, inner.items[i]);
  } else if (!qs_equal(qs_path_name(folder), ".git") && qs_git_view_has(&view, folder, "HEAD") &&
             qs_is_git_folder(&view, folder)) {
    add_repository(known, &resolver, NULL, folder);
  }
  return view.error ? view.error : arena->failed ? ENOMEM : 0;
}

/* Looks in each folder of `path`, up to `length`, that has not been searched yet. One look lasts:
 * no command can add a setting that names such places, and a new work tree is announced. */
static int search_down(qs_repositories *known, const char *path, size_t length) {
  qs_arena arena = {0};
  size_t done = length;
  while (done > 0 && !qs_table_find(&known->searched, path, done))
    while (path[--done] != '/') continue;
  int error = 0;
  while (!error && done < length) {
    done += 1 + strcspn(path + done + 1, "/");
    error = search(known, &arena, qs_arena_slice(&arena, path, done));
    if (!error && known->searched.count < MOST_SEARCHED)
      qs_table_add(&known->searched_arena, &known->searched, path, done);
  }
  qs_arena_free(&arena);
  return error;
}

void qs_repositories_init(qs_repositories *known, const qs_policy *policy) {
  *known = (qs_repositories){.policy = policy, .found.ignore_case = policy->ignore_case};
  pthread_mutex_init(&known->mutex, NULL);
  add_rule(known, QS_ALLOW_WRITE, "/", "");
}

void qs_repositories_free(qs_repositories *known) {
  qs_arena_free(&known->arena);
  qs_arena_free(&known->searched_arena);
  pthread_mutex_destroy(&known->mutex);
}

static const char *link_refusal(const qs_repositories *known, const char *path) {
  qs_arena arena = {0};
  const char *key = route_key(known, &arena, path), *rule = NULL;
  if (qs_table_find(&known->routes, key, strlen(key)))
    rule =
        QS_GIT_RULE("git-link", "a symlink here would send git to another repository or work tree");
  if (known->routes_missing)
    rule = QS_GIT_RULE("git-link", "there are too many submodules to check a symlink");
  if (arena.failed) rule = qs_failure(ENOMEM);
  qs_arena_free(&arena);
  return rule;
}

const char *qs_repositories_refusal(qs_repositories *known, const qs_tree_lock *lock,
                                    const char *path, bool link) {
  const char *workspace = known->policy->workspace;
  pthread_mutex_lock(&known->mutex);
  if (lock && lock->edition != known->edition) {
    qs_arena_free(&known->searched_arena);
    known->searched = (qs_table){0};
    known->edition = lock->edition;
  }
  /* The workspace's repositories may name places outside it. */
  int error = known->searched.count > 0 && qs_path_within(path, workspace)
                  ? 0
                  : search_down(known, workspace, workspace[1] ? strlen(workspace) : 0);
  if (!error) error = search_down(known, path, (size_t)(qs_path_name(path) - path) - 1);
  qs_verdict verdict = (link ? qs_may_link : qs_may_write)(&known->found, path);
  const char *rule = !verdict.allowed ? verdict.rule : link ? link_refusal(known, path) : NULL;
  if (error && !rule) rule = qs_failure(error);
  if (known->arena.failed) rule = qs_failure(ENOMEM);
  pthread_mutex_unlock(&known->mutex);
  return rule;
}

bool qs_repositories_allow_all(qs_repositories *known, const qs_tree_lock *lock, const char *folder,
                               const char *inside) {
  qs_arena arena = {0};
  qs_strings patterns = {0};
  if (qs_repositories_refusal(known, lock, inside, false)) return false;
  pthread_mutex_lock(&known->mutex);
  bool all = qs_allows_plain_names(&arena, &known->found, folder, &patterns) && !patterns.count;
  pthread_mutex_unlock(&known->mutex);
  qs_arena_free(&arena);
  return all;
}

void qs_repositories_add(qs_repositories *known, qs_tree_lock *lock, qs_resolver *resolver,
                         const qs_git_places *places) {
  pthread_mutex_lock(&known->mutex);
  add_places(known, resolver, places);
  bool current = lock && lock->edition == known->edition;
  if (lock) qs_tree_lock_announce(lock);
  if (current) known->edition = lock->edition;
  pthread_mutex_unlock(&known->mutex);
}
