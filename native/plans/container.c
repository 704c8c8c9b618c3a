#include "plans/container.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "plans/linux.h"
#include "policy/path.h"
#include "policy/view.h"

/* With `or_above`, also whether it holds one. */
static bool in_system_folder(qs_arena *arena, const qs_host_facts *facts, const char *path,
                             bool or_above) {
  static const char *const own[] = {"/proc", "/sys", "/dev", QS_VIEW_FOLDER};
  const cJSON *system = qs_json_at(qs_json_at(facts->tables, "system"), "linux");
  qs_strings folders = qs_json_strings(arena, system, "readable");
  for (size_t i = 0; i < QS_COUNT(own); i++) qs_strings_add(arena, &folders, own[i]);
  for (size_t i = 0; i < folders.count; i++)
    if (qs_path_within(path, folders.items[i]) ||
        (or_above && qs_path_within(folders.items[i], path)))
      return true;
  return false;
}

/* There the image's own files stay, whatever the rules allow of the host's. */
static bool is_the_images(qs_arena *arena, const qs_host_facts *facts, const char *path) {
  return qs_equal(path, "/tmp") || qs_path_within(path, facts->shown_at) ||
         qs_path_within(facts->shown_at, path) || in_system_folder(arena, facts, path, true);
}

static void add_bind(qs_arena *arena, qs_container_plan *plan, qs_bind bind) {
  qs_bind *binds = qs_arena_grow(arena, plan->binds, plan->bind_count, sizeof bind);
  if (!binds) return;
  binds[plan->bind_count++] = bind;
  plan->binds = binds;
}

/* The workspace is also at its own path, by which worktrees and symlinks name it. */
static void add_root(qs_resolver *resolver, qs_container_plan *plan, const qs_policy *policy,
                     const qs_host_facts *facts, const char *path) {
  qs_arena *arena = resolver->arena;
  qs_bind bind = {path, path, qs_folder_verdict(policy, path, true).allowed,
                  qs_look(resolver, path)};
  if (!qs_folder_verdict(policy, path, false).allowed) return;
  if (!is_the_images(arena, facts, path)) add_bind(arena, plan, bind);
  bind.target = qs_shown_path(arena, policy, facts->shown_at, path);
  if (qs_path_below(path, policy->workspace, policy->ignore_case)) add_bind(arena, plan, bind);
}

/* Of two for one target, the writable one comes first and stays. */
static int compare_binds(const void *left, const void *right) {
  const qs_bind *a = left, *b = right;
  int order = strcmp(a->target, b->target);
  return order != 0 ? order : b->write - a->write;
}

/* A mount inside one that gives as much would only make renames across it fail. */
static void drop_needless_binds(qs_container_plan *plan) {
  size_t count = plan->bind_count;
  if (count) qsort(plan->binds, count, sizeof *plan->binds, compare_binds);
  plan->bind_count = 0;
  for (size_t i = 0; i < count; i++) {
    const qs_bind bind = plan->binds[i], *above = NULL;
    for (const qs_bind *kept = plan->binds; kept < plan->binds + plan->bind_count; kept++)
      if (qs_path_within(bind.target, kept->target)) above = kept;
    if (!above || (bind.write && !above->write)) plan->binds[plan->bind_count++] = bind;
  }
}

/* The folders that the engine makes in /tmp on the way to a mount could be renamed, which would
 * carry the mount from under its rules. */
static void pin_ways_to_binds(qs_arena *arena, qs_container_plan *plan) {
  for (const qs_bind *bind = plan->binds; bind < plan->binds + plan->bind_count; bind++)
    for (const char *way = qs_path_parent(arena, bind->target); qs_starts_with(way, "/tmp/");
         way = qs_path_parent(arena, way))
      qs_policy_add(arena, &plan->policy,
                    (qs_rule){QS_PIN, 0, way, "",
                              QS_PROTECTED("on-the-way", "this leads to a mounted folder")});
}

static void add_provided(qs_arena *arena, qs_policy *policy) {
  const unsigned flags = QS_RULE_PROVIDED | QS_RULE_SYSTEM | QS_RULE_SCRATCH;
  qs_host_facts own = {0};
  qs_plan_provided(arena, false, &own);
  qs_strings_add(arena, &own.provided_read, "/");
  qs_strings_add(arena, &own.provided_write, "/tmp");
  for (size_t i = 0; i < own.provided_read.count; i++)
    qs_policy_add(arena, policy,
                  (qs_rule){QS_ALLOW_READ, flags, own.provided_read.items[i], "", "system"});
  for (size_t i = 0; i < own.provided_write.count; i++)
    qs_policy_add(arena, policy,
                  (qs_rule){QS_ALLOW_WRITE, flags, own.provided_write.items[i], "", "system"});
  qs_policy_add(arena, policy, (qs_rule){QS_PROTECT, 0, QS_VIEW_FOLDER, "", QS_OWN_FILES_RULE});
}

qs_container_plan qs_plan_container(qs_resolver *resolver, const qs_compiled *compiled,
                                    const qs_host_facts *facts) {
  qs_arena *arena = resolver->arena;
  const qs_policy *policy = &compiled->policy;
  qs_container_plan plan = {.policy = qs_show_workspace(arena, policy, facts->shown_at),
                            .denies_inside = qs_denies_inside(compiled)};
  add_provided(arena, &plan.policy);
  add_root(resolver, &plan, policy, facts, policy->workspace);
  for (const qs_root *root = compiled->roots; root < compiled->roots + compiled->root_count;
       root++) {
    const qs_resolved *place = &root->place;
    if (place->entry.type != QS_MISSING) {
      add_root(resolver, &plan, policy, facts, place->path);
    } else if (root->write && qs_path_within(place->existing, policy->workspace) &&
               !qs_folder_verdict(policy, place->existing, true).allowed) {
      /* A missing path can be created only if the folder above it is writable, so the broker must
       * protect the rest of that folder. */
      const char *target = qs_shown_path(arena, policy, facts->shown_at, place->existing);
      add_bind(arena, &plan,
               (qs_bind){place->existing, target, true, qs_look(resolver, place->existing)});
      plan.denies_inside = true;
    }
  }
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if (rule->kind == QS_DENY_READ && in_system_folder(arena, facts, rule->path, false))
      plan.denies_inside = true;
  drop_needless_binds(&plan);
  pin_ways_to_binds(arena, &plan);
  return plan;
}
