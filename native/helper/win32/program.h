/* Finds a command's program, and checks programs by commandPolicy. */
#ifndef QS_HELPER_WIN32_PROGRAM_H
#define QS_HELPER_WIN32_PROGRAM_H

#include "ipc/protocol.h"
#include "plans/win32_command.h"
#include "policy/compiled.h"

/* Finds the program for `start` and builds its command line in `arena`. `policy` is NULL outside
 * the sandbox. Returns false, with `err` set, if the program is missing or refused. */
bool qs_choose_command(qs_arena *arena, const qs_policy *policy, const qs_start *start,
                       qs_windows_command *command, qs_error *err);

/* Works like qs_program_refusal, except that a name needs no extension and letter case is ignored.
 */
const char *qs_image_refusal(qs_arena *arena, const qs_policy *policy, const char *path);

#endif
