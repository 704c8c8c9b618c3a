/* Refuses plainly destructive commands before they start. This catches mistakes. It is not a
 * security boundary, since a script can hide what it does. */
#ifndef QS_INSPECT_DESTRUCTIVE_H
#define QS_INSPECT_DESTRUCTIVE_H

#include "base/arena.h"
#include "inspect/shell_kind.h"

/* Where the command would run. Both are absolute and normalised, on Windows in the form of
 * policy/windows_path.h. */
typedef struct {
  const char *home, *cwd;
} qs_command_place;

/* Each returns true if the command may start, else false with PERMISSION_DENIED in `err`.
 * Time and memory are linear in the command. */
bool qs_refuse_destructive_script(qs_shell_kind shell, const char *script,
                                  const qs_command_place *place, qs_error *err);
bool qs_refuse_destructive_argv(const qs_strings *argv, const qs_command_place *place,
                                qs_error *err);

#endif
