/* Checks a file operation that something other than the broker is about to make. */
#ifndef QS_GUARD_FILE_OP_H
#define QS_GUARD_FILE_OP_H

#include "base/buffer.h"
#include "policy/policy.h"

typedef enum {
  QS_FILE_OP_READ,
  QS_FILE_OP_WRITE, /* a file's content, new or not */
  QS_FILE_OP_TOUCH, /* an entry's mode or times */
  QS_FILE_OP_MKDIR,
  QS_FILE_OP_SYMLINK, /* `other` is its text */
  QS_FILE_OP_REMOVE,
  QS_FILE_OP_MOVE /* to `other` */
} qs_file_op_kind;

/* What the portable back end is about to do. No symlink is on the way to its paths. */
typedef struct {
  qs_file_op_kind kind;
  const char *path, *other;
  const qs_buffer *content; /* the whole of it; NULL where it is not known yet */
} qs_file_op;

/* Returns NULL if the operation may be done, and otherwise the rule against it, which lasts as long
 * as both `arena` and `policy`. If `arena` has failed afterwards, do not rely on the answer. */
const char *qs_check_file_op(qs_arena *arena, const qs_policy *policy, const qs_file_op *file_op);

/* Keeps the brokers of running commands from changing what a check has seen, until the operation is
 * done. Where there are none it does nothing. */
typedef struct qs_change_lock qs_change_lock;

/* Returns a lock for the caller to free, or NULL with errno set. */
qs_change_lock *qs_change_lock_new(const char *state_root);
void qs_change_lock_free(qs_change_lock *lock);

/* Takes it for `path`, and for `other` unless that is NULL. Returns false if it cannot be had. */
bool qs_change_lock_take(qs_change_lock *lock, const qs_policy *policy, const char *path,
                         const char *other);
void qs_change_lock_release(qs_change_lock *lock);

#endif
