/* The program that a command starts with. */
#ifndef QS_HELPER_POSIX_PROGRAM_H
#define QS_HELPER_POSIX_PROGRAM_H

#include "ipc/protocol.h"
#include "policy/compiled.h"

/* Its path; NULL if there is none or `policy`, which may be NULL, refuses it. */
const char *qs_choose_program(qs_resolver *resolver, const qs_policy *policy, const qs_start *start,
                              qs_error *err);

#endif
