/* The portable back end asks here before each thing that a command does. Any thread. */
#ifndef QS_RUN_CHECK_FILE_OP_H
#define QS_RUN_CHECK_FILE_OP_H

#include "run/core.h"

/* lib/binding.ts describes the arguments. Returns NULL if it may be done, else the rule against it,
 * which is in `rule`. */
const char *qs_check_encoded_file_op(qs_bytes policy, const char *file_op, const char *path,
                                     const char *other, qs_bytes content, char *rule,
                                     size_t rule_size);

#endif
