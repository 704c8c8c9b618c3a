/* The guard's decisions about a workspace on the real disk. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "guard/linux/guard.h"
#include "os/posix/io.h"
#include "scratch_tree.h"

#define ALLOWED "allowed"
#define HARMLESS "[user]\n\tname = Li\n"
#define HARMFUL "[core]\n\tpager = ./run\n"

typedef struct {
  scratch_tree tree;
  qs_policy policy;
  qs_guard guard;
  qs_check check;
  qs_git_role role;
} fixture;

static const char *at(fixture *f, const char *path) {
  return scratch_tree_path(&f->tree, path);
}

static void add_rule(fixture *f, qs_rule_kind kind, const char *path, const char *pattern,
                     const char *label) {
  qs_policy_add(&f->tree.arena, &f->policy, (qs_rule){kind, 0, at(f, path), pattern, label});
}

/* "app" is the workspace and a repository. Its folder "locked" and its "*.key" files are denied. */
static int set_up(void **state) {
  fixture *f = *state = test_calloc(1, sizeof *f);
  scratch_tree_enter(&f->tree);
  MAKE_ENTRIES(&f->tree, "outside/file", "app/file", "app/old.key", "app/locked/file",
               "app/plain/file", "app/keys/deep/a.key", "app/.git/HEAD=ref: refs/heads/main\n",
               "app/.git/objects/ab/cd", "app/.git/refs/", "app/.git/hooks/pre-push",
               "app/.git/config=");
  f->policy = (qs_policy){
      .workspace = at(f, "app"), .home = at(f, "home"), .linked_repository = "", .guard_git = true};
  qs_strings_add(&f->tree.arena, &f->policy.harmless_git_keys, "user.name");
  qs_strings_add(&f->tree.arena, &f->policy.harmless_git_keys_elsewhere, "user.name");
  add_rule(f, QS_ALLOW_WRITE, "app", "", "workspace");
  add_rule(f, QS_DENY_WRITE, "app/locked", "", QS_REASON("folder", "", "", ""));
  add_rule(f, QS_DENY_WRITE, "app", "**/*.key", QS_REASON("pattern", "", "", ""));
  qs_guard_init(&f->guard, &f->policy, NULL);
  return 0;
}

static int tear_down(void **state) {
  fixture *f = *state;
  qs_arena_free(&f->check.arena);
  qs_guard_free(&f->guard);
  scratch_tree_remove(&f->tree);
  test_free(f);
  return 0;
}

static qs_check *new_check(fixture *f) {
  qs_arena_free(&f->check.arena);
  f->check = (qs_check){.guard = &f->guard};
  return &f->check;
}

/* This and the functions after it return the kind of the rule that refuses, or ALLOWED. */
static const char *kind(fixture *f, const char *rule) {
  return rule ? qs_reason_fields(&f->tree.arena, rule).kind : ALLOWED;
}

static const char *creating(fixture *f, const char *path, mode_t type) {
  return kind(f, qs_check_create(new_check(f), at(f, path), type, &f->role));
}

static const char *changing(fixture *f, const char *path) {
  return kind(f, qs_check_change(new_check(f), at(f, path), &f->role));
}

static const char *removing(fixture *f, const char *path, mode_t type) {
  return kind(f, qs_check_remove(new_check(f), at(f, path), type));
}

static const char *moving(fixture *f, const char *from, const char *to, mode_t type) {
  return kind(f, qs_check_move(new_check(f), at(f, from), at(f, to), type));
}

static const char *linking(fixture *f, const char *from, const char *to) {
  return kind(f, qs_check_hard_link(new_check(f), at(f, from), at(f, to), S_IFREG));
}

static const char *writing(fixture *f, const char *path, qs_git_role role, const char *text) {
  const qs_buffer content = {.data = (char *)text, .length = strlen(text)};
  return kind(f, qs_check_content(new_check(f), at(f, path), role, &content));
}

static void creating_follows_the_rules(void **state) {
  fixture *f = *state;
  assert_string_equal(creating(f, "app/new", S_IFREG), ALLOWED);
  assert_string_equal(creating(f, "app/plain/new", S_IFDIR), ALLOWED);
  assert_string_equal(creating(f, "outside/new", S_IFREG), "outside");
  assert_string_equal(creating(f, "app/locked/new", S_IFDIR), "folder");
  assert_string_equal(creating(f, "app/plain/new.key", S_IFREG), "pattern");
}

static void changing_and_removing_follow_the_rules(void **state) {
  fixture *f = *state;
  static const char *const cases[][2] = {
      {"app/file", ALLOWED},         {"outside/file", "outside"},
      {"app/locked/file", "folder"}, {"app/old.key", "pattern"},
      {"app/.git/HEAD", ALLOWED},    {"app/.git/hooks/pre-push", "git-hook"}};
  for (size_t i = 0; i < QS_COUNT(cases); i++) {
    assert_string_equal(changing(f, cases[i][0]), cases[i][1]);
    assert_string_equal(removing(f, cases[i][0], S_IFREG), cases[i][1]);
  }
}

static void a_move_is_checked_at_both_ends(void **state) {
  fixture *f = *state;
  assert_string_equal(moving(f, "app/file", "app/new", S_IFREG), ALLOWED);
  assert_string_equal(moving(f, "app/file", "app/new.key", S_IFREG), "pattern");
  assert_string_equal(moving(f, "app/file", "outside/new", S_IFREG), "outside");
  assert_string_equal(moving(f, "app/old.key", "app/new", S_IFREG), "pattern");
  assert_string_equal(f->check.culprit, at(f, "app/old.key"));
}

static void a_moved_folder_is_checked_entry_by_entry(void **state) {
  fixture *f = *state;
  assert_string_equal(moving(f, "app/plain", "app/new", S_IFDIR), ALLOWED);
  assert_string_equal(moving(f, "app/keys", "app/new", S_IFDIR), "pattern");
  assert_string_equal(f->check.culprit, at(f, "app/keys/deep/a.key"));
}

static void a_hard_link_may_not_take_a_denied_name_or_leave_a_git_folder(void **state) {
  fixture *f = *state;
  assert_string_equal(linking(f, "app/file", "app/new"), ALLOWED);
  assert_string_equal(linking(f, "app/file", "app/new.key"), "pattern");
  assert_string_equal(linking(f, "app/.git/HEAD", "app/new"), "git-link");
  assert_string_equal(linking(f, "app/file", "app/.git/index"), "git-link");
  assert_string_equal(linking(f, "app/.git/objects/ab/cd", "app/new"), ALLOWED);
}

static void a_symlink_may_not_enter_a_git_folder(void **state) {
  fixture *f = *state;
  MAKE_ENTRIES(&f->tree, "app/link>file");
  assert_string_equal(creating(f, "app/index", S_IFLNK), ALLOWED);
  assert_string_equal(creating(f, "app/.git/index", S_IFREG), ALLOWED);
  assert_string_equal(creating(f, "app/.git/index", S_IFLNK), "git-link");
  assert_string_equal(moving(f, "app/link", "app/index", S_IFLNK), ALLOWED);
  assert_string_equal(moving(f, "app/link", "app/.git/index", S_IFLNK), "git-link");
}

static void a_symlink_with_a_denied_name_is_not_followed_for_a_write(void **state) {
  fixture *f = *state;
  qs_proc_view view = {.own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC)};
  qs_place place;
  const char *rule = NULL;
  MAKE_ENTRIES(&f->tree, "app/link.key>file");
  qs_place_init(&place, &view);
  assert_int_equal(qs_place_find(&place, -1, at(f, "app/link.key")), 0);
  assert_true(qs_guard_follow(&f->guard, &place, true, &rule) < 0);
  assert_string_equal(kind(f, rule), "pattern");
  assert_int_equal(qs_guard_follow(&f->guard, &place, false, &rule), 0);
  assert_string_equal(place.path, at(f, "app/file"));
  qs_place_close(&place);
  qs_close(&view.own_fds);
}

static void hooks_are_refused_only_in_a_git_folder_and_only_while_git_is_guarded(void **state) {
  fixture *f = *state;
  MAKE_ENTRIES(&f->tree, "app/hooks/");
  assert_string_equal(creating(f, "app/hooks/pre-commit", S_IFREG), ALLOWED);
  assert_string_equal(creating(f, "app/.git/hooks/pre-commit", S_IFREG), "git-hook");
  qs_guard_free(&f->guard);
  f->policy.guard_git = false;
  qs_guard_init(&f->guard, &f->policy, NULL);
  assert_string_equal(creating(f, "app/.git/hooks/pre-commit", S_IFREG), ALLOWED);
}

static void a_folder_with_a_hook_may_not_become_a_git_folder(void **state) {
  fixture *f = *state;
  MAKE_ENTRIES(&f->tree, "app/bare/objects/", "app/bare/refs/", "app/bare/hooks/");
  assert_string_equal(creating(f, "app/bare/HEAD", S_IFREG), ALLOWED);
  MAKE_ENTRIES(&f->tree, "app/bare/hooks/update");
  assert_string_equal(creating(f, "app/bare/HEAD", S_IFREG), "git-hook");
}

static void gits_config_is_checked_by_its_content(void **state) {
  fixture *f = *state;
  assert_string_equal(changing(f, "app/.git/config"), ALLOWED);
  assert_int_equal(f->role, QS_GIT_CONFIG);
  assert_string_equal(writing(f, "app/.git/config", QS_GIT_CONFIG, HARMLESS), ALLOWED);
  assert_string_equal(writing(f, "app/.git/config", QS_GIT_CONFIG, HARMFUL), "git-config");
  MAKE_ENTRIES(&f->tree, "app/.git/config.lock=" HARMLESS);
  assert_string_equal(moving(f, "app/.git/config.lock", "app/.git/config", S_IFREG), ALLOWED);
  MAKE_ENTRIES(&f->tree, "app/.git/config.lock=" HARMFUL);
  assert_string_equal(moving(f, "app/.git/config.lock", "app/.git/config", S_IFREG), "git-config");
}

static void a_git_file_may_point_only_into_the_project(void **state) {
  fixture *f = *state;
  MAKE_ENTRIES(&f->tree, "app/.git/modules/plain/HEAD", "app/.git/modules/plain/objects/",
               "app/.git/modules/plain/refs/");
  assert_string_equal(creating(f, "app/plain/.git", S_IFREG), ALLOWED);
  assert_int_equal(f->role, QS_GIT_POINTER);
  assert_string_equal(writing(f, "app/plain/.git", QS_GIT_POINTER, "gitdir: ../../outside\n"),
                      "git-link");
  assert_string_equal(
      writing(f, "app/plain/.git", QS_GIT_POINTER, "gitdir: ../.git/modules/plain\n"), ALLOWED);
}

static void a_git_folder_must_stay_readable(void **state) {
  fixture *f = *state;
  assert_string_equal(kind(f, qs_check_hiding(new_check(f), at(f, "app/plain"), true)), ALLOWED);
  assert_string_equal(kind(f, qs_check_hiding(new_check(f), at(f, "app/.git"), true)), "unchecked");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(creating_follows_the_rules),
      TEST(changing_and_removing_follow_the_rules),
      TEST(a_move_is_checked_at_both_ends),
      TEST(a_moved_folder_is_checked_entry_by_entry),
      TEST(a_hard_link_may_not_take_a_denied_name_or_leave_a_git_folder),
      TEST(a_symlink_may_not_enter_a_git_folder),
      TEST(a_symlink_with_a_denied_name_is_not_followed_for_a_write),
      TEST(hooks_are_refused_only_in_a_git_folder_and_only_while_git_is_guarded),
      TEST(a_folder_with_a_hook_may_not_become_a_git_folder),
      TEST(gits_config_is_checked_by_its_content),
      TEST(a_git_file_may_point_only_into_the_project),
      TEST(a_git_folder_must_stay_readable),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
