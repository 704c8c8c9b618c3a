#include "guard/linux/repositories.h"

#include <string.h>

#include "base/text.h"
#include "guard/linux/git_guard.h"
#include "os/posix/disk.h"
#include "policy/path.h"
#include "policy/view.h"

enum { MOST_SEARCHED = 200000 };

static void add_rule(qs_repositories *known, qs_rule_kind kind, const char *path,
                     const char *label) {
  qs_policy *found = &known->found;
  for (size_t i = 0; i < found->rule_count; i++)
    if (found->rules[i].kind == kind && qs_equal(found->rules[i].path, path)) return;
  qs_rule *rules = qs_arena_grow(&known->arena, found->rules, found->rule_count, sizeof *rules);
  if (!rules) return;
  rules[found->rule_count++] = (qs_rule){kind, 0, qs_arena_copy(&known->arena, path), "", label};
  found->rules = rules;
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
                           const char *own) {
  qs_git_places places = {0};
  /* A later symlink on a worktree's way could hand it to the workspace's repository. */
  bool linked = qs_equal(qs_path_name(qs_path_parent(resolver->arena, own)), "worktrees");
  const char *main = linked ? qs_git_folder_of(resolver, policy->workspace) : NULL;
  if (main) qs_git_add_repository(resolver, policy->home, NULL, main, &places);
  places = (qs_git_places){.loose_hooks = places.loose_hooks};
  qs_git_add_repository(resolver, policy->home, work_tree, own, &places);
  return places;
}

static void add_repository(qs_repositories *known, qs_resolver *resolver, const char *work_tree,
                           const char *own) {
  qs_git_places places = qs_places_of(known->policy, resolver, work_tree, own);
  add_places(known, resolver, &places);
}

/* Adds the repository in `folder`, if there is one. Returns false if it could not look. */
static bool search(qs_repositories *known, qs_arena *arena, const char *folder) {
  qs_git_view view = {.arena = arena};
  const qs_alias_disk disk = qs_disk_with_alias(&qs_real_disk, known->policy);
  qs_resolver resolver = {.disk = &disk.disk, .arena = arena};
  const char *own =
      qs_git_view_has(&view, folder, ".git") ? qs_git_folder_of(&resolver, folder) : NULL;
  if (own) {
    qs_strings inner = {0};
    add_repository(known, &resolver, folder, own);
    if (!qs_git_add_submodules(&resolver, folder, own, &inner)) known->routes_missing = true;
    for (size_t i = 0; i < inner.count; i++) add_repository(known, &resolver, NULL, inner.items[i]);
  } else if (!qs_equal(qs_path_name(folder), ".git") && qs_git_view_has(&view, folder, "HEAD") &&
             qs_is_git_folder(&view, folder)) {
    add_repository(known, &resolver, NULL, folder);
  }
  return !view.blind && !arena->failed;
}

/* Looks in each folder of `path`, up to `length`, that has not been searched yet. One look lasts:
 * no command can add a setting that names such places, and a new work tree is announced. */
static bool search_down(qs_repositories *known, const char *path, size_t length) {
  qs_arena arena = {0};
  size_t done = length;
  while (done > 0 && !qs_table_find(&known->searched, path, done))
    while (path[--done] != '/') continue;
  bool seen = true;
  while (seen && done < length) {
    done += 1 + strcspn(path + done + 1, "/");
    seen = search(known, &arena, qs_arena_slice(&arena, path, done));
    if (seen && known->searched.count < MOST_SEARCHED)
      qs_table_add(&known->searched_arena, &known->searched, path, done);
  }
  qs_arena_free(&arena);
  return seen;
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
  if (arena.failed) rule = QS_NO_MEMORY_RULE;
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
  bool seen = (known->searched.count > 0 && qs_path_within(path, workspace)) ||
              search_down(known, workspace, workspace[1] ? strlen(workspace) : 0);
  seen = seen && search_down(known, path, (size_t)(qs_path_name(path) - path) - 1);
  qs_verdict verdict = (link ? qs_may_link : qs_may_write)(&known->found, path);
  const char *rule = !verdict.allowed ? verdict.rule : link ? link_refusal(known, path) : NULL;
  if (!seen) rule = QS_UNSEEN_RULE;
  if (known->arena.failed) rule = QS_NO_MEMORY_RULE;
  pthread_mutex_unlock(&known->mutex);
  return rule;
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
