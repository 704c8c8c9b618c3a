/* No broker runs here, so there is nobody to keep out. */
#include <stdlib.h>

#include "guard/file_op.h"

qs_change_lock *qs_change_lock_new(const char *state_root) {
  (void)state_root;
  return malloc(1);
}

void qs_change_lock_free(qs_change_lock *lock) {
  free(lock);
}

bool qs_change_lock_take(qs_change_lock *lock, const qs_policy *policy, const char *path,
                         const char *other) {
  (void)lock, (void)policy, (void)path, (void)other;
  return true;
}

void qs_change_lock_release(qs_change_lock *lock) {
  (void)lock;
}
