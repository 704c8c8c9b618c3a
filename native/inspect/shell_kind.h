/* The languages that a script can be in. */
#ifndef QS_INSPECT_SHELL_KIND_H
#define QS_INSPECT_SHELL_KIND_H

typedef enum { QS_POSIX_SHELL, QS_CMD, QS_POWERSHELL } qs_shell_kind;

#endif
