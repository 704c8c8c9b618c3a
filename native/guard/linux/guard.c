#include "guard/linux/guard.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "guard/linux/plain_names.h"
#include "guard/posix/git_content.h"
#include "guard/posix/lfs_hooks.h"
#include "os/linux/tree_walk.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"
#include "policy/view.h"

enum { MOST_CHECKED_BYTES = 1 << 20 };

#define SOCKET_RULE                                                                                \
  QS_PROTECTED("on-the-way", "a socket that is moved here would pass for a listed one")
#define HARD_LINK_RULE                                                                             \
  QS_GIT_RULE("git-link", "git's own files may have no other name outside its folder")
#define TOO_DEEP_RULE QS_PROTECTED("unchecked", "this folder has too many levels to be checked")

void qs_guard_init(qs_guard *guard, const qs_policy *policy, qs_history *history) {
  guard->exemptions = (qs_exemptions){.policy = policy, .history = history};
  guard->with_exemptions = *policy;
  guard->with_exemptions.exempt = qs_is_exempt;
  guard->with_exemptions.exemptions = &guard->exemptions;
  guard->policy = &guard->with_exemptions;
  qs_repositories_init(&guard->repositories, policy);
}

void qs_guard_free(qs_guard *guard) {
  qs_repositories_free(&guard->repositories);
}

/* ---- One path ---- */

/* A container may have the workspace at two paths. This returns the one that the policy uses. */
static const char *policy_path(qs_check *check, const char *path) {
  return qs_without_alias(&check->arena, check->guard->policy, path);
}

void qs_before_creation(qs_check *check, const char *path) {
  qs_record_arrival(&check->guard->exemptions, policy_path(check, path));
}

void qs_before_removal(qs_check *check, const char *path) {
  qs_record_departure(&check->guard->exemptions, policy_path(check, path));
}

/* The exemptions as they will be after the move or link that is being checked. */
static qs_exemptions exemptions_ahead(const qs_check *check) {
  qs_exemptions ahead = check->guard->exemptions;
  ahead.from = check->from;
  ahead.to = check->to;
  return ahead;
}

/* Returns the policy's or a repository's rule against writing `path`, or with `link` against making
 * it a symlink. */
static const char *rule_against(qs_check *check, const char *path, bool link) {
  qs_guard *guard = check->guard;
  qs_policy policy = *guard->policy;
  qs_exemptions ahead = exemptions_ahead(check);
  int error = 0;
  ahead.error = &error;
  policy.exemptions = &ahead;
  qs_verdict verdict = (link ? qs_may_link : qs_may_write)(&policy, path);
  if (!verdict.allowed) return error ? qs_failure(error) : verdict.rule;
  if (!guard->policy->guard_git || !path[1]) return NULL;
  return qs_repositories_refusal(&guard->repositories, check->lock, path, link);
}

/* Returns `rule`, or a failure if memory ran out or the view could not see the disk. A rule stands
 * against a closed folder, since a command can close one to hide what is in it. */
static const char *unless_unchecked(const qs_git_view *view, const char *rule) {
  if (view->arena->failed) return qs_failure(ENOMEM);
  return view->error && !(rule && view->error == EACCES) ? qs_failure(view->error) : rule;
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
  if (found == QS_GIT_NOTHING || S_ISDIR(type)) return unless_unchecked(view, NULL);
  if (found == QS_GIT_HOOKS_FOLDER)
    return unless_unchecked(view, S_ISLNK(type) ? QS_GIT_HOOK_RULE : NULL);
  if (!S_ISREG(type)) return arriving || found == QS_GIT_CONFIG ? QS_GIT_SETTINGS_RULE : NULL;
  *role = found;
  return unless_unchecked(view,
                          arriving ? qs_git_location_refusal(view->arena, path, found) : NULL);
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
  path = policy_path(check, path);
  qs_git_view view = {.arena = &check->arena};
  return check_entry(check, &view, path, S_IFREG, false, role);
}

const char *qs_check_hiding(qs_check *check, const char *path, bool folder) {
  path = policy_path(check, path);
  qs_git_view view = {.arena = &check->arena};
  bool hides = folder && rule_against(check, path, true);
  if (!hides && check->guard->policy->guard_git)
    hides = qs_git_role_of(&view, path) ||
            (folder && (qs_is_git_folder(&view, path) || qs_git_folder_above(&view, path)));
  return hides ? QS_PROTECTED("unchecked",
                              "its owner must stay able to read this, for the rules to be checked")
               : NULL;
}

/* A hook rule on the path itself is for a script that a hook links to, or for the folder. */
bool qs_is_in_hooks_folder(qs_check *check, const char *path) {
  path = policy_path(check, path);
  const qs_policy *policy = check->guard->policy;
  qs_policy other = *policy;
  other.rules = NULL;
  other.rule_count = 0;
  for (size_t i = 0; i < policy->rule_count; i++)
    if (!qs_equal(policy->rules[i].label, QS_GIT_HOOK_RULE))
      qs_policy_add(&check->arena, &other, policy->rules[i]);
  if (check->arena.failed || !qs_may_write(&other, path).allowed) return false;
  qs_git_view view = {.arena = &check->arena};
  const char *above = rule_against(check, qs_path_parent(view.arena, path), false);
  return (above && qs_equal(above, QS_GIT_HOOK_RULE)) || qs_git_role_of(&view, path) == QS_GIT_HOOK;
}

/* ---- Links in a git folder, where the host's git writes in place ---- */

static const char *check_symlink(qs_git_view *view, const char *path, const char *text) {
  /* `git init` makes "tXXXXXX" to learn whether the disk has symlinks. */
  const char *name = qs_path_name(path);
  if (text && qs_equal(text, "testing") && name[0] == 't' && strlen(name) == 7) return NULL;
  return unless_unchecked(view, qs_git_folder_above(view, path) ? QS_GIT_SYMLINK_RULE : NULL);
}

/* Objects never change, and clones share them. git-lfs passes its own through "lfs/tmp". */
static bool is_rewritten_by_git(qs_git_view *view, const char *path) {
  const char *folder = qs_git_folder_above(view, path);
  const char *rest = folder ? path + strlen(folder) : NULL;
  return rest && !strstr(rest, "/objects/") && !qs_starts_with(rest, "/lfs/tmp/");
}

static const char *check_other_name(qs_git_view *view, const char *from, const char *to) {
  qs_git_view now = {.arena = view->arena};
  bool crosses = is_rewritten_by_git(&now, from) != is_rewritten_by_git(view, to);
  return unless_unchecked(view, unless_unchecked(&now, crosses ? HARD_LINK_RULE : NULL));
}

const char *qs_check_hard_link(qs_check *check, const char *from, const char *to, mode_t type) {
  from = policy_path(check, from);
  to = policy_path(check, to);
  qs_git_view view = {.arena = &check->arena, .made = to};
  if (S_ISSOCK(type) && qs_lists_socket(check->guard->policy, to)) return SOCKET_RULE;
  /* An older file gains no exemption from a new name. */
  check->from = from;
  check->to = to;
  const char *rule = rule_against(check, to, false);
  if (rule) return rule;
  return check->guard->policy->guard_git ? check_other_name(&view, from, to) : NULL;
}

/* For an entry that is at `source` now, and will be at `path`. */
static const char *check_links(qs_git_view *view, const char *source, const char *path,
                               mode_t type) {
  char text[16] = "";
  struct stat status;
  if (S_ISLNK(type))
    return check_symlink(view, path, readlink(source, text, sizeof text - 1) > 0 ? text : NULL);
  if (!S_ISREG(type)) return NULL;
  if (qs_stat_path(source, &status) != 0) return errno == ENOENT ? NULL : qs_failure(errno);
  return status.st_nlink > 1 ? check_other_name(view, source, path) : NULL;
}

/* ---- Files that are checked by their content ---- */

/* Reads a regular file. One that is absent is empty. Returns NULL, a failure, or the rule against a
 * file that is of another type or too large. */
static const char *read_checked(const char *path, qs_buffer *text, struct stat *status) {
  int fd = qs_open_path(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
  if (fd < 0 && (errno == ENOENT || errno == ENOTDIR)) return NULL;
  if (fd < 0) return errno == ELOOP || errno == ENXIO ? QS_GIT_SETTINGS_RULE : qs_failure(errno);
  const char *rule = NULL;
  if (fstat(fd, status) != 0)
    rule = qs_failure(errno);
  else if (!S_ISREG(status->st_mode))
    rule = QS_GIT_SETTINGS_RULE;
  else if (!qs_read_all(fd, text, MOST_CHECKED_BYTES))
    rule = errno == EFBIG ? QS_GIT_SETTINGS_RULE : qs_failure(errno);
  qs_close(&fd);
  return rule;
}

/* Whether `folder`/`hooks` exists, or a symlink on its way could lead anywhere. */
static bool may_hold_hooks(qs_git_view *view, const char *folder, const char *hooks) {
  for (const char *end = strchr(hooks, '/'); end; end = strchr(end + 1, '/')) {
    const char *part = qs_arena_slice(view->arena, hooks, (size_t)(end - hooks));
    if (S_ISLNK(qs_git_view_type(view, qs_path_join(view->arena, folder, part)))) return true;
  }
  return qs_git_view_has(view, folder, hooks);
}

/* The repository's core.hooksPath applies in a new work tree too. */
static const char *check_new_work_tree(qs_check *check, qs_git_view *view, qs_resolver *resolver,
                                       const qs_git_edit *edit) {
  qs_git_places places =
      qs_places_of(check->guard->policy, resolver, edit->work_tree, edit->git_folder);
  for (size_t i = 0; i < places.loose_hooks.count; i++) {
    const char *hooks = places.loose_hooks.items[i];
    if (may_hold_hooks(view, edit->work_tree, hooks) ||
        may_hold_hooks(view, edit->git_folder, hooks))
      return QS_GIT_HOOK_RULE;
  }
  qs_strings_add(view->arena, &places.routes, edit->work_tree);
  qs_strings_add(view->arena, &places.routes, edit->git_folder);
  qs_repositories_add(&check->guard->repositories, check->lock, resolver, &places);
  return NULL;
}

/* How a file with a role comes to its path. */
typedef enum {
  NEW,
  REPLACING, /* the file now there has the role, so what it already holds may stay */
  CARRIED    /* along with its work tree */
} arrival;

static const char *check_text(qs_check *check, qs_git_view *view, const char *path,
                              qs_git_role role, arrival how, const qs_buffer *text) {
  const qs_alias_disk disk = qs_disk_with_alias(&qs_real_disk, check->guard->policy);
  qs_resolver resolver = {.disk = &disk.disk, .arena = view->arena};
  qs_buffer before = {0};
  qs_git_edit edit = {
      .path = path, .role = role, .before = &before, .after = text, .carried = how == CARRIED};
  struct stat status;
  const char *rule = text->length > MOST_CHECKED_BYTES ? QS_GIT_SETTINGS_RULE : NULL;
  if (!rule && how == REPLACING) rule = read_checked(path, &before, &status);
  if (!rule) rule = qs_git_edit_refusal(view, &resolver, check->guard->policy, &edit);
  qs_buffer_free(&before);
  if (!rule && edit.work_tree) rule = check_new_work_tree(check, view, &resolver, &edit);
  return unless_unchecked(view, rule);
}

const char *qs_check_content(qs_check *check, const char *path, qs_git_role role,
                             const qs_buffer *text) {
  path = policy_path(check, path);
  qs_git_view view = {.arena = &check->arena};
  return check_text(check, &view, path, role, REPLACING, text);
}

/* Checks the file now at `source` for its role at `path`, and plans its copy. */
static const char *check_and_plan_copy(qs_check *check, qs_git_view *view, const char *source,
                                       const char *path, qs_git_role role, arrival how) {
  qs_check *whole = check->whole ? check->whole : check;
  qs_buffer text = {0};
  struct stat status = {0};
  const char *rule = read_checked(source, &text, &status);
  if (!rule && !status.st_mode) rule = qs_failure(ENOENT);
  if (!rule && !(status.st_mode & S_IRUSR)) rule = QS_GIT_SETTINGS_RULE;
  if (!rule) rule = check_text(check, view, path, role, how, &text);
  /* `git mv` moves a submodule first, and mends its relative pointer afterwards. */
  if (rule && !qs_failure_errno(rule) && role == QS_GIT_POINTER &&
      qs_git_anchor_pointer(view->arena, source, &text))
    rule = check_text(check, view, path, role, how, &text);
  int error =
      rule ? 0 : qs_copies_plan(&whole->arena, &whole->copies, source, path, &text, &status);
  /* A config that stays is read again when the one beside it is checked, and must be the same. */
  if (!rule && !error && role == QS_GIT_CONFIG && qs_equal(source, path))
    error = qs_copies_install(&whole->copies, &check->guard->exemptions);
  qs_buffer_free(&text);
  return error ? qs_failure(error) : rule;
}

/* Whether `entry` is directly in the git folder of the repository which the workspace is, or is in.
 */
static bool is_of_main_repository(qs_arena *arena, const qs_policy *policy, const char *entry) {
  const char *folder = qs_path_parent(arena, entry);
  if (qs_equal(folder, policy->linked_repository)) return true;
  if (qs_equal_fold(qs_path_name(folder), ".git")) folder = qs_path_parent(arena, folder);
  return qs_path_below(policy->workspace, folder, policy->ignore_case) != NULL;
}

/* Whether it is a hook that the session got from git-lfs in some other repository. Such a hook must
 * not keep the session from moving or deleting its own clone. */
static bool is_own_lfs_hook(qs_check *check, const char *path) {
  const qs_guard *guard = check->guard;
  qs_git_view view = {.arena = &check->arena};
  qs_buffer text = {0};
  struct stat status = {0};
  bool own = qs_is_lfs_hook_name(qs_path_name(path)) &&
             qs_git_role_of(&view, path) == QS_GIT_HOOK &&
             qs_session_made(&guard->exemptions, path) && !rule_against(check, path, false) &&
             !is_of_main_repository(view.arena, guard->policy, qs_path_parent(view.arena, path)) &&
             !read_checked(path, &text, &status) && status.st_nlink == 1 &&
             qs_is_lfs_hook(qs_path_name(path), &text);
  qs_buffer_free(&text);
  return own;
}

/* A config that is gone starts nothing, and cannot be put back. So other repositories can be
 * deleted whatever they hold, while the workspace's own keeps the user's settings. */
const char *qs_check_remove(qs_check *check, const char *path, mode_t type) {
  path = policy_path(check, path);
  qs_git_view view = {.arena = &check->arena};
  qs_git_role role;
  const char *rule = check_entry(check, &view, path, type, false, &role);
  if (rule && is_own_lfs_hook(check, path)) return NULL;
  if (rule || role != QS_GIT_CONFIG ||
      !is_of_main_repository(view.arena, check->guard->policy, path))
    return rule;
  return check_text(check, &view, path, role, REPLACING, &(qs_buffer){0});
}

/* ---- Trees ---- */

static const char *check_arrival(qs_check *check, qs_git_view *view, const char *source,
                                 const char *path, mode_t type, arrival how) {
  qs_git_role role;
  if (S_ISSOCK(type) && qs_lists_socket(check->guard->policy, path)) return SOCKET_RULE;
  const char *rule = check_entry(check, view, path, type, true, &role);
  if (rule || !check->guard->policy->guard_git) return rule;
  return role ? check_and_plan_copy(check, view, source, path, role, how)
              : check_links(view, source, path, type);
}

/* What is known of a folder of a tree that moves. */
typedef struct {
  bool plain;  /* its regular files with plain names may all move */
  bool older;  /* the session did not make it */
  bool in_git; /* it is in a git folder or is one, now or after the move */
} folder_facts;

typedef struct {
  qs_check *check;
  const qs_git_view *view;
  const char *from, *to; /* the same for a tree that stays, and only gains a meaning */
  const char *rule;
  qs_strings patterns;                       /* as in plain_names.h */
  folder_facts folders[QS_DEEPEST_TREE + 1]; /* those on the way to the entry at hand */
} tree_check;

/* The last step for each entry of a move. What it records holds even if the move then fails, and
 * can only take an exemption away. */
static const char *admit_moved(qs_check *check, const char *source, const char *path) {
  const qs_exemptions ahead = exemptions_ahead(check);
  bool older = !qs_session_made(&ahead, source);
  const char *rule = older && !check->older_admitted ? qs_admit_older(&ahead) : NULL;
  if (rule) return rule;
  check->older_admitted |= older;
  if (older) qs_record_departure(&ahead, source);
  qs_record_departure(&ahead, path);
  qs_record_arrival(&ahead, path);
  return NULL;
}

/* In a folder that is becoming a git folder: whether the entry needs a new look. */
static bool gains_meaning(qs_git_view *view, const char *path, mode_t type) {
  struct stat status;
  qs_git_view now = {.arena = view->arena};
  const char *leaving = view->from;
  if (qs_path_within(path, view->made) || (leaving && qs_path_within(path, leaving))) return false;
  return S_ISLNK(type) || qs_git_role_of(view, path) != qs_git_role_of(&now, path) || view->error ||
         (S_ISREG(type) && (qs_stat_path(path, &status) != 0 || status.st_nlink > 1));
}

/* Looks once at what the files of the folder `source` have in common. `above` is NULL for the top.
 */
static folder_facts learn_folder(tree_check *tree, qs_arena *arena, const char *source,
                                 const char *path, const folder_facts *above) {
  qs_check *check = tree->check;
  qs_guard *guard = check->guard;
  folder_facts facts = {.older = !qs_session_made(&guard->exemptions, source)};
  facts.plain = qs_allows_plain_names(&check->arena, guard->policy, source, &tree->patterns) &&
                qs_allows_plain_names(&check->arena, guard->policy, path, &tree->patterns);
  if (!guard->policy->guard_git) return facts;
  qs_git_view now = {.arena = arena}, then = {arena, tree->view->made, tree->view->from, 0};
  const char *leaving = qs_path_join(arena, source, "any"),
             *arriving = qs_path_join(arena, path, "any");
  bool is_git = qs_is_git_folder(&now, source) || (!above && qs_is_git_folder(&then, path));
  facts.in_git = is_git || (above ? above->in_git
                                  : qs_git_folder_above(&now, leaving) ||
                                        qs_git_folder_above(&then, arriving));
  if (facts.in_git)
    facts.plain = facts.plain && !is_git && !qs_git_role_of(&now, leaving) &&
                  !qs_git_role_of(&then, arriving) &&
                  is_rewritten_by_git(&now, leaving) == is_rewritten_by_git(&then, arriving);
  facts.plain = facts.plain &&
                qs_repositories_allow_all(&guard->repositories, check->lock, source, leaving) &&
                qs_repositories_allow_all(&guard->repositories, check->lock, path, arriving);
  if (now.error || then.error || arena->failed) facts = (folder_facts){.in_git = true};
  return facts;
}

/* Passes a file that needs no check of its own. What is in an older folder counts as older. */
static bool pass_plain_file(const tree_check *tree, const qs_tree_entry *entry) {
  const qs_guard *guard = tree->check->guard;
  const folder_facts *folder = &tree->folders[entry->depth];
  if (!folder->plain || !S_ISREG(entry->type) ||
      !qs_is_plain_name(guard->policy, &tree->patterns, entry->name))
    return false;
  bool admitted = tree->check->older_admitted;
  if (!(folder->older && admitted) &&
      qs_session_made_at(&guard->exemptions, entry->folder, entry->name))
    return true;
  if (!admitted) return false;
  qs_record_older_departure(&guard->exemptions, entry->path);
  return true;
}

static bool check_below(void *context, const qs_tree_entry *entry) {
  tree_check *tree = context;
  if (pass_plain_file(tree, entry)) return true;
  const char *source = entry->path;
  mode_t type = entry->type;
  /* An arena for each entry, so that a large tree takes no more memory than a small one. */
  qs_check one = {.guard = tree->check->guard, .lock = tree->check->lock, .whole = tree->check};
  const qs_policy *policy = one.guard->policy;
  qs_git_view view = {&one.arena, tree->view->made, tree->view->from, 0};
  const char *path = qs_path_join(&one.arena, tree->to, qs_path_below(source, tree->from, false));
  const char *culprit = source, *rule = NULL;
  bool moves = tree->from != tree->to;
  if (moves) rule = qs_check_remove(&one, source, type);
  if (!rule && (moves || gains_meaning(&view, path, type))) {
    culprit = path;
    bool carried = moves && strstr(source + strlen(tree->from), "/.git/") &&
                   (qs_in_project(policy, source) || !qs_in_project(policy, path));
    bool lfs_hook = moves && is_own_lfs_hook(&one, source);
    one.from = tree->check->from;
    one.to = tree->check->to;
    rule = lfs_hook ? rule_against(&one, path, false)
                    : check_arrival(&one, &view, source, path, type, carried ? CARRIED : NEW);
  }
  if (!rule && moves) rule = admit_moved(tree->check, source, path);
  if (rule) {
    int error = one.arena.failed ? ENOMEM : qs_failure_errno(rule);
    tree->rule = error ? qs_failure(error) : qs_arena_copy(&tree->check->arena, rule);
    tree->check->culprit = qs_arena_copy(&tree->check->arena, culprit);
  } else if (moves && S_ISDIR(type)) {
    folder_facts *above = &tree->folders[entry->depth];
    above[1] = learn_folder(tree, &one.arena, source, path, above);
  }
  qs_arena_free(&one.arena);
  return !rule;
}

static const char *check_tree(qs_check *check, qs_git_view *view, const char *from,
                              const char *to) {
  tree_check tree = {.check = check, .view = view, .from = from, .to = to};
  if (from != to) tree.folders[0] = learn_folder(&tree, &check->arena, from, to, NULL);
  int error = qs_walk_tree(from, check_below, &tree);
  if (check->arena.failed) return qs_failure(ENOMEM);
  return !error || tree.rule ? tree.rule : error == ELOOP ? TOO_DEEP_RULE : qs_failure(error);
}

/* If the new entry completes the shape of a git folder, all that is in it gains a meaning. */
static const char *check_neighbours(qs_check *check, qs_git_view *view) {
  if (!check->guard->policy->guard_git || !qs_git_name_matters(qs_path_name(view->made)))
    return NULL;
  qs_git_view now = {.arena = view->arena};
  const char *folder = qs_path_parent(view->arena, view->made);
  if (qs_is_git_folder(&now, folder) || !qs_is_git_folder(view, folder))
    return unless_unchecked(view, unless_unchecked(&now, NULL));
  return unless_unchecked(view, check_tree(check, view, folder, folder));
}

const char *qs_check_create(qs_check *check, const char *path, mode_t type, qs_git_role *role) {
  path = policy_path(check, path);
  qs_git_view view = {.arena = &check->arena, .made = path};
  const char *rule = check_entry(check, &view, path, type, true, role);
  if (!rule && S_ISLNK(type) && check->guard->policy->guard_git)
    rule = check_symlink(&view, path, check->link_text);
  if (!rule) rule = check_neighbours(check, &view);
  int error = rule ? 0 : qs_copies_install(&check->copies, &check->guard->exemptions);
  qs_copies_finish(&check->copies, rule || error ? QS_COPIES_UNDO : QS_COPIES_KEEP);
  return error ? qs_failure(error) : rule;
}

const char *qs_check_move(qs_check *check, const char *from, const char *to, mode_t type) {
  assert(!check->lock || check->lock->holders == 1);
  from = policy_path(check, from);
  to = policy_path(check, to);
  qs_git_view view = {&check->arena, to, from, 0}, now = {.arena = &check->arena};
  check->from = check->to = NULL;
  check->older_admitted = false;
  const char *rule = qs_check_remove(check, from, type);
  if (rule) {
    check->culprit = from;
    return rule;
  }
  bool replacing = check->guard->policy->guard_git && qs_git_role_of(&now, to);
  check->from = from;
  check->to = to;
  const qs_exemptions ahead = exemptions_ahead(check);
  rule = check_arrival(check, &view, from, to, type, replacing ? REPLACING : NEW);
  if (!rule && S_ISDIR(type)) rule = qs_replacement_refusal(&ahead);
  if (!rule && S_ISDIR(type)) rule = check_tree(check, &view, from, to);
  if (!rule) rule = check_neighbours(check, &view);
  if (!rule) rule = admit_moved(check, from, to);
  check->from = check->to = NULL;
  return rule;
}
