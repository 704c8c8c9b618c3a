/* Finds the script that a program is given in its arguments: by `sh -c`, eval, `cmd /c`,
 * `powershell -Command` or Invoke-Expression. */
#ifndef QS_INSPECT_NESTED_SCRIPT_H
#define QS_INSPECT_NESTED_SCRIPT_H

#include "inspect/shell_programs.h"

/* Returns false if there is none. Otherwise it appends the script, which may be empty, to `script`
 * and sets `shell` to its reader. It sets the program's `elsewhere` if that changes folder first,
 * and its `runs_encoded`. */
bool qs_find_nested_script(qs_shell_program *program, qs_buffer *script, qs_shell_kind *shell);

#endif
