/* Splits scripts for cmd and PowerShell, as inspect/shell_words.h does those for sh.
 *
 * Words keep their letter case and backslashes. A variable that names one of Windows' own folders
 * becomes that folder's usual path. Every "*" is a QS_SHELL_STAR, since quotes do not keep a
 * command from expanding it. Redirections are left out. */
#ifndef QS_INSPECT_WINDOWS_WORDS_H
#define QS_INSPECT_WINDOWS_WORDS_H

#include "inspect/shell_words.h"

/* Both have the contract of qs_shell_split. */
qs_shell_result qs_cmd_split(const char *script, qs_shell_visit *visit, void *context);
qs_shell_result qs_powershell_split(const char *script, qs_shell_visit *visit, void *context);

#endif
