/* The tree lock, between the threads of one process and between processes. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guard/linux/tree_lock.h"
#include "os/posix/io.h"
#include "scratch_tree.h"

enum { THREADS = 4, ROUNDS = 200 };
static const bool SHARED = false, EXCLUSIVE = true;
static const qs_lock_scope PROJECT = {{"/home/li/app"}, 1};

typedef struct {
  scratch_tree tree;
  qs_tree_lock lock, other; /* `other` has its own descriptor, as another sandbox's does */
  int count;
} fixture;

static int set_up(void **state) {
  fixture *f = *state = test_calloc(1, sizeof *f);
  scratch_tree_enter(&f->tree);
  qs_tree_lock_init(&f->lock, qs_tree_lock_open(f->tree.root));
  qs_tree_lock_init(&f->other, qs_tree_lock_open(f->tree.root));
  f->other.patience_ms = 5;
  return 0;
}

static int tear_down(void **state) {
  fixture *f = *state;
  qs_tree_lock_free(&f->lock);
  qs_tree_lock_free(&f->other);
  qs_close(&f->lock.fd);
  qs_close(&f->other.fd);
  scratch_tree_remove(&f->tree);
  test_free(f);
  return 0;
}

static bool can_take(qs_tree_lock *lock, bool exclusive) {
  bool taken = qs_tree_lock_take(lock, &PROJECT, exclusive);
  if (taken) qs_tree_lock_release(lock);
  return taken;
}

/* Returns a process that holds the lock until it is killed or `*socket` is closed. */
static pid_t start_holder(fixture *f, bool exclusive, int *socket) {
  int ends[2];
  char byte;
  assert_true(qs_socket_pair(ends));
  pid_t child = fork();
  if (child == 0) {
    qs_tree_lock own;
    close(ends[0]);
    qs_tree_lock_init(&own, qs_tree_lock_open(f->tree.root));
    _exit(!(qs_tree_lock_take(&own, &PROJECT, exclusive) && qs_write_all(ends[1], "", 1) &&
            qs_wait_readable(ends[1], -1)));
  }
  close(ends[1]);
  assert_int_equal(read(ends[0], &byte, 1), 1);
  *socket = ends[0];
  return child;
}

static void processes_share_the_lock_but_not_with_an_exclusive_holder(void **state) {
  fixture *f = *state;
  for (int exclusive = 0; exclusive <= 1; exclusive++) {
    int socket;
    pid_t holder = start_holder(f, exclusive, &socket);
    assert_int_equal(can_take(&f->other, SHARED), !exclusive);
    assert_false(can_take(&f->other, EXCLUSIVE));
    close(socket);
    assert_true(can_take(&f->lock, EXCLUSIVE)); /* this one waits for the holder to leave */
    assert_int_equal(waitpid(holder, NULL, 0), holder);
  }
}

static void the_lock_of_a_killed_holder_is_free(void **state) {
  fixture *f = *state;
  int socket;
  pid_t holder = start_holder(f, EXCLUSIVE, &socket);
  assert_false(can_take(&f->other, SHARED));
  assert_int_equal(kill(holder, SIGKILL), 0);
  assert_int_equal(waitpid(holder, NULL, 0), holder);
  assert_true(can_take(&f->other, EXCLUSIVE));
  close(socket);
}

static void a_wait_that_runs_out_holds_nothing(void **state) {
  fixture *f = *state;
  assert_true(qs_tree_lock_take(&f->lock, &PROJECT, EXCLUSIVE));
  assert_false(qs_tree_lock_take(&f->other, &PROJECT, EXCLUSIVE));
  assert_int_equal(errno, ENOLCK);
  qs_tree_lock_release(&f->lock);
  assert_true(can_take(&f->other, EXCLUSIVE));
}

static void *share(void *lock) {
  return can_take(lock, SHARED) ? lock : NULL;
}

static void threads_share_the_lock_until_the_last_one_leaves(void **state) {
  fixture *f = *state;
  pthread_t thread;
  void *shared;
  assert_true(qs_tree_lock_take(&f->lock, &PROJECT, SHARED));
  assert_int_equal(pthread_create(&thread, NULL, share, &f->lock), 0);
  assert_int_equal(pthread_join(thread, &shared), 0);
  assert_non_null(shared);
  assert_false(can_take(&f->other, EXCLUSIVE));
  qs_tree_lock_release(&f->lock);
  assert_true(can_take(&f->other, EXCLUSIVE));
}

/* The pause lets other threads run, so a second holder would make a count go missing. */
static void *count_under_lock(void *context) {
  fixture *f = context;
  for (int i = 0; i < ROUNDS && qs_tree_lock_take(&f->lock, &PROJECT, EXCLUSIVE); i++) {
    int seen = f->count;
    usleep(1);
    f->count = seen + 1;
    qs_tree_lock_release(&f->lock);
  }
  return NULL;
}

static void one_thread_at_a_time_holds_it_exclusively(void **state) {
  fixture *f = *state;
  pthread_t threads[THREADS];
  for (int i = 0; i < THREADS; i++)
    assert_int_equal(pthread_create(&threads[i], NULL, count_under_lock, f), 0);
  for (int i = 0; i < THREADS; i++) assert_int_equal(pthread_join(threads[i], NULL), 0);
  assert_int_equal(f->count, THREADS * ROUNDS);
}

static void an_announcement_reaches_the_next_holder(void **state) {
  fixture *f = *state;
  assert_true(can_take(&f->other, SHARED));
  uint64_t before = f->other.edition;
  assert_true(qs_tree_lock_take(&f->lock, &PROJECT, EXCLUSIVE));
  qs_tree_lock_announce(&f->lock);
  qs_tree_lock_release(&f->lock);
  assert_true(can_take(&f->other, SHARED));
  assert_int_equal(f->other.edition, before + 1);
}

static void a_lock_file_that_is_a_symlink_cannot_be_taken(void **state) {
  fixture *f = *state;
  qs_tree_lock lock;
  MAKE_ENTRIES(&f->tree, "state/folders.lock>../folders.lock");
  qs_tree_lock_init(&lock, qs_tree_lock_open(scratch_tree_path(&f->tree, "state")));
  assert_false(can_take(&lock, SHARED));
  assert_true(can_take(&f->lock, SHARED));
}

static bool can_take_folder(qs_tree_lock *lock, const char *folder, bool exclusive) {
  bool taken = qs_tree_lock_take(lock, &(qs_lock_scope){{"/elsewhere", folder}, 2}, exclusive);
  if (taken) qs_tree_lock_release(lock);
  return taken;
}

static void only_folders_that_overlap_wait_for_each_other(void **state) {
  static const char *const apart[] = {"/home/li/app2", "/home/li/ap", "/home/wu/app", "/tmp"};
  static const char *const overlapping[] = {"/", "/home", "/home/li/APP", "/home/li/app/a/b"};
  fixture *f = *state;
  for (int exclusive = 0; exclusive <= 1; exclusive++) {
    assert_true(qs_tree_lock_take(&f->lock, &PROJECT, exclusive));
    for (size_t i = 0; i < QS_COUNT(apart); i++) {
      assert_true(can_take_folder(&f->other, apart[i], EXCLUSIVE));
      assert_false(can_take_folder(&f->other, overlapping[i], !exclusive));
    }
    qs_tree_lock_release(&f->lock);
  }
}

static void *cancel(void *lock) {
  qs_tree_lock_cancel(lock);
  return NULL;
}

static void a_cancelled_wait_ends(void **state) {
  fixture *f = *state;
  pthread_t thread;
  f->other.patience_ms = UINT32_MAX;
  assert_true(qs_tree_lock_take(&f->lock, &PROJECT, EXCLUSIVE));
  assert_int_equal(pthread_create(&thread, NULL, cancel, &f->other), 0);
  assert_false(can_take(&f->other, SHARED));
  assert_int_equal(pthread_join(thread, NULL), 0);
  qs_tree_lock_release(&f->lock);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(processes_share_the_lock_but_not_with_an_exclusive_holder),
      TEST(the_lock_of_a_killed_holder_is_free),
      TEST(a_wait_that_runs_out_holds_nothing),
      TEST(threads_share_the_lock_until_the_last_one_leaves),
      TEST(one_thread_at_a_time_holds_it_exclusively),
      TEST(only_folders_that_overlap_wait_for_each_other),
      TEST(a_cancelled_wait_ends),
      TEST(an_announcement_reaches_the_next_holder),
      TEST(a_lock_file_that_is_a_symlink_cannot_be_taken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
