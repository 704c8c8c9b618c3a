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

#endif
