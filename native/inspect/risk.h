/* Tells which commands the user should see before they start. This catches mistakes. It is not a
 * security boundary, since a script can hide what it does. */
#ifndef QS_INSPECT_RISK_H
#define QS_INSPECT_RISK_H

#include "base/arena.h"
#include "inspect/shell_kind.h"

/* Each returns what makes the command risky, as constant text, or NULL. `workspace` is absolute and
 * normalised, on Windows in the form of policy/windows_path.h. Time and memory are linear in the
 * command. */
const char *qs_script_risk(qs_shell_kind shell, const char *script, const char *workspace);
const char *qs_argv_risk(const qs_strings *argv, const char *workspace);

#endif
