#include <stdlib.h>

#include "guard/file_op.h"
#include "guard/linux/tree_lock.h"
#include "os/posix/io.h"

struct qs_change_lock {
  qs_tree_lock tree;
};

qs_change_lock *qs_change_lock_new(const char *state_root) {
  int fd = qs_tree_lock_open(state_root);
  qs_change_lock *lock = fd < 0 ? NULL : malloc(sizeof *lock);
  if (lock)
    qs_tree_lock_init(&lock->tree, fd);
  else
    qs_close(&fd);
  return lock;
}

void qs_change_lock_free(qs_change_lock *lock) {
  qs_tree_lock_free(&lock->tree);
  qs_close(&lock->tree.fd);
  free(lock);
}

bool qs_change_lock_take(qs_change_lock *lock, const qs_policy *policy, const char *path,
                         const char *other) {
  qs_lock_scope scope = {0};
  const char *paths[] = {path, other};
  for (size_t i = 0; i < QS_COUNT(paths) && paths[i]; i++) {
    const char *folder = qs_folder_to_lock(policy, paths[i]);
    qs_scope_add(&scope, folder ? folder : "/"); /* the user's yes can open any folder */
  }
  qs_scope_add_project(&scope, policy);
  if (!qs_tree_lock_take(&lock->tree, &scope, true)) return false;
  qs_tree_lock_announce(&lock->tree);
  return true;
}

void qs_change_lock_release(qs_change_lock *lock) {
  qs_tree_lock_release(&lock->tree);
}
