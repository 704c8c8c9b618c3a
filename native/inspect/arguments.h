/* Reads the arguments that both checks need to understand, as each shell's commands take them. */
#ifndef QS_INSPECT_ARGUMENTS_H
#define QS_INSPECT_ARGUMENTS_H

#include "inspect/shell_programs.h"

/* Whether `word` is PowerShell's parameter `name`, perhaps cut to `shortest` bytes or more, and
 * perhaps followed by ":" and a value. `name` starts with its dash. */
bool qs_is_parameter(const char *word, const char *name, size_t shortest);

/* Returns `word` as a path in the form of policy/windows_path.h, if the program reads it so.
 * `on_windows` tells whether a POSIX shell is Git Bash or the like, where "/c" is a drive. */
const char *qs_argument_path(qs_arena *arena, const qs_shell_program *program, const char *word,
                             bool on_windows);

typedef struct {
  qs_strings targets;
  bool recursive;
  bool filtered; /* it takes only some of what the targets hold */
} qs_deletion;

/* Reads rm, rd, del or Remove-Item. Returns false for another program, and for a call that deletes
 * nothing, such as a dry run. The list lives in `arena`, and points into the program's words. */
bool qs_read_deletion(qs_arena *arena, const qs_shell_program *program, qs_deletion *deletion);

/* Returns the word that names what format, Format-Volume or Clear-Disk would erase, or NULL. */
const char *qs_erased_volume(const qs_shell_program *program);

#endif
