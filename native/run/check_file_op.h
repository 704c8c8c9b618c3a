/* The portable back end asks here before each file operation of a command, on any thread. */
#ifndef QS_RUN_CHECK_FILE_OP_H
#define QS_RUN_CHECK_FILE_OP_H

#include "run/core.h"

/* `checkFileOp` in lib/addon/binding.ts describes the arguments. Returns NULL if the operation is
 * allowed, and otherwise copies the reason into `rule` and returns that. Bad input is refused. */
const char *qs_check_encoded_file_op(qs_bytes policy, const char *file_op, const char *path,
                                     const char *other, qs_bytes content, char *rule,
                                     size_t rule_size);

#endif
