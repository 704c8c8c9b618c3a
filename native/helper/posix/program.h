/* The program that a command starts with. */
#ifndef QS_HELPER_POSIX_PROGRAM_H
#define QS_HELPER_POSIX_PROGRAM_H

#include "ipc/protocol.h"
#include "policy/compiled.h"

/* Finds the program for `start`, which must have an argv. Returns its path, which lasts as long as
 * `start` and the resolver's arena. Returns NULL, with `err` set, if it is not on PATH or `policy`
 * refuses it. `policy` is NULL outside the sandbox. */
const char *qs_choose_program(qs_resolver *resolver, const qs_policy *policy, const qs_start *start,
                              qs_error *err);

#endif
