/* Finds a command's program, and checks programs by commandPolicy. */
#ifndef QS_HELPER_WIN32_PROGRAM_H
#define QS_HELPER_WIN32_PROGRAM_H

#include "ipc/protocol.h"
#include "plans/win32_command.h"
#include "policy/compiled.h"

/* `policy` is NULL outside the sandbox. */
bool qs_choose_command(qs_arena *arena, const qs_policy *policy, const qs_start *start,
                       qs_windows_command *command, qs_error *err);

/* As qs_program_refusal, where a name needs no extension and letter case does not count. */
const char *qs_image_refusal(qs_arena *arena, const qs_policy *policy, const char *path);

#endif
