/* Path resolution on the real disk. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/linux/place.h"
#include "os/posix/io.h"
#include "scratch_tree.h"

typedef struct {
  scratch_tree tree;
  qs_proc_view view;
  qs_place place;
} fixture;

static int set_up(void **state) {
  fixture *f = *state = test_calloc(1, sizeof *f);
  scratch_tree_enter(&f->tree);
  MAKE_ENTRIES(&f->tree, "a/b/file", "deep>a/b", "link>deep/file", "dangling>a/none", "loop>loop");
  f->view.own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC);
  qs_place_init(&f->place, &f->view);
  return 0;
}

static int tear_down(void **state) {
  fixture *f = *state;
  qs_place_close(&f->place);
  qs_close(&f->view.own_fds);
  scratch_tree_remove(&f->tree);
  test_free(f);
  return 0;
}

static int find(fixture *f, const char *path) {
  qs_place_close(&f->place);
  qs_place_init(&f->place, &f->view);
  return qs_place_find(&f->place, open(".", O_PATH | O_CLOEXEC), path);
}

/* Also follows the last part, as open does. */
static int resolve(fixture *f, const char *path) {
  int result = find(f, path);
  while (result == 0 && (result = qs_place_open(&f->place)) == 0 &&
         S_ISLNK(f->place.status.st_mode))
    result = qs_place_follow(&f->place);
  return result;
}

#define assert_at(f, relative)                                                                     \
  assert_string_equal((f)->place.path, scratch_tree_path(&(f)->tree, relative))

static const char *repeated(fixture *f, char letter, size_t count) {
  return memset(qs_arena_alloc(&f->tree.arena, count + 1), letter, count);
}

static void symlinks_are_followed_on_the_way_and_at_the_end_only_when_asked(void **state) {
  fixture *f = *state;
  assert_int_equal(find(f, scratch_tree_path(&f->tree, "deep/file")), 0);
  assert_at(f, "a/b/file");
  assert_int_equal(find(f, "link"), 0);
  assert_at(f, "link");
  assert_int_equal(resolve(f, "link"), 0);
  assert_at(f, "a/b/file");
  assert_true(S_ISREG(f->place.status.st_mode));
}

static void forty_symlinks_are_followed_and_no_more(void **state) {
  fixture *f = *state;
  MAKE_ENTRIES(&f->tree, "0");
  for (int i = 1; i <= 41; i++)
    MAKE_ENTRIES(&f->tree, qs_arena_format(&f->tree.arena, "%d>%d", i, i - 1));
  assert_int_equal(resolve(f, "40"), 0);
  assert_int_equal(resolve(f, "41"), -ELOOP);
  assert_int_equal(resolve(f, "loop"), -ELOOP);
  assert_int_equal(find(f, "loop/file"), -ELOOP);
  assert_string_equal(f->place.path, "");
}

static void dots_are_taken_after_symlinks(void **state) {
  fixture *f = *state;
  assert_int_equal(find(f, "./deep/..//b/"), 0);
  assert_at(f, "a/b");
  assert_true(f->place.slash);
  assert_false(qs_place_is_dots(&f->place));
  assert_int_equal(find(f, "deep/.."), 0);
  assert_at(f, "a");
  assert_true(qs_place_is_dots(&f->place));
  assert_int_equal(find(f, "/../.."), 0);
  assert_string_equal(f->place.path, "/");
}

static void a_missing_part_still_tells_where_the_path_leads(void **state) {
  fixture *f = *state;
  assert_int_equal(find(f, "deep/none"), 0);
  assert_int_equal(qs_place_open(&f->place), -ENOENT);
  assert_int_equal(find(f, "deep/none/more/file"), -ENOENT);
  assert_at(f, "a/b/none/more/file");
  assert_int_equal(resolve(f, "dangling"), -ENOENT);
  assert_at(f, "a/none");
  assert_int_equal(find(f, "a/b/file/more"), -ENOTDIR);
  assert_string_equal(f->place.path, "");
  assert_int_equal(find(f, ""), -ENOENT);
}

static void names_and_paths_have_the_kernels_limits(void **state) {
  fixture *f = *state;
  assert_int_equal(find(f, repeated(f, 'n', NAME_MAX)), 0);
  assert_int_equal(find(f, repeated(f, 'n', NAME_MAX + 1)), -ENAMETOOLONG);
  assert_int_equal(find(f, repeated(f, '/', PATH_MAX - 1)), 0);
  assert_int_equal(find(f, repeated(f, '/', PATH_MAX)), -ENAMETOOLONG);
}

static void a_folder_deeper_than_the_kernel_can_name_gets_its_real_path(void **state) {
  fixture *f = *state;
  enum { DEPTH = PATH_MAX / NAME_MAX + 4 };
  const char *name = repeated(f, 'n', NAME_MAX), *expected = "file";
  for (int i = 0; i < DEPTH; i++) {
    assert_true(mkdir(name, 0700) == 0 && chdir(name) == 0);
    expected = qs_arena_format(&f->tree.arena, "%s/%s", name, expected);
  }
  int result = find(f, "file");
  for (int i = 0; i < DEPTH; i++) assert_true(chdir("..") == 0 && rmdir(name) == 0);
  assert_int_equal(result, 0);
  assert_at(f, expected);
}

static void an_opened_place_keeps_its_file_when_the_name_is_replaced(void **state) {
  fixture *f = *state;
  struct stat status;
  assert_int_equal(resolve(f, "a/b/file"), 0);
  ino_t inode = f->place.status.st_ino;
  assert_int_equal(unlink("a/b/file"), 0);
  MAKE_ENTRIES(&f->tree, "a/b/file=new");
  int fd = qs_place_reopen(&f->place, O_RDONLY);
  assert_int_equal(fstat(fd, &status), 0);
  assert_int_equal(status.st_ino, inode);
  assert_int_equal(qs_place_adopt(&f->place, fd), 0);
  assert_at(f, "a/b/file");
}

static void only_a_deleted_file_loses_the_kernels_suffix(void **state) {
  fixture *f = *state;
  MAKE_ENTRIES(&f->tree, "kept (deleted)");
  assert_int_equal(qs_place_adopt(&f->place, open("kept (deleted)", O_PATH | O_CLOEXEC)), 0);
  assert_at(f, "kept (deleted)");
}

static void proc_self_means_the_chosen_task_and_never_this_process(void **state) {
  fixture *f = *state;
  int alive[2];
  assert_true(qs_pipe(alive));
  assert_int_equal(chdir("a"), 0);
  pid_t child = fork();
  if (child == 0) {
    close(alive[1]);
    _exit(!qs_wait_readable(alive[0], -1));
  }
  assert_int_equal(chdir(".."), 0);
  assert_int_equal(find(f, "/proc/self/cwd/b"), -EACCES);
  f->view.task = child;
  assert_int_equal(find(f, "/proc/self/cwd/b"), 0);
  assert_at(f, "a/b");
  assert_true(f->place.through_proc);
  assert_int_equal(resolve(f, "/proc/self/status"), 0);
  assert_false(qs_place_is_ours(&f->place));
  assert_int_equal(find(f, qs_arena_format(&f->tree.arena, "/proc/%d/cwd/a", getpid())), -EACCES);
  assert_int_equal(resolve(f, qs_arena_format(&f->tree.arena, "/proc/%d/status", getpid())), 0);
  assert_true(qs_place_is_ours(&f->place));
  qs_close_all(alive, 2);
  assert_int_equal(waitpid(child, NULL, 0), child);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(symlinks_are_followed_on_the_way_and_at_the_end_only_when_asked),
      TEST(forty_symlinks_are_followed_and_no_more),
      TEST(dots_are_taken_after_symlinks),
      TEST(a_missing_part_still_tells_where_the_path_leads),
      TEST(names_and_paths_have_the_kernels_limits),
      TEST(a_folder_deeper_than_the_kernel_can_name_gets_its_real_path),
      TEST(an_opened_place_keeps_its_file_when_the_name_is_replaced),
      TEST(only_a_deleted_file_loses_the_kernels_suffix),
      TEST(proc_self_means_the_chosen_task_and_never_this_process),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
