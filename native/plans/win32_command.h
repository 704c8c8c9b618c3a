/* Builds Windows command lines. A process there gets one line, which each program splits in its own
 * way. Nothing is run or written here, and results live in `arena`. */
#ifndef QS_PLANS_WIN32_COMMAND_H
#define QS_PLANS_WIN32_COMMAND_H

#include "base/arena.h"
#include "inspect/shell_kind.h"

/* Tells a shell's kind by its name, which may lack the folder and the extension. */
qs_shell_kind qs_shell_kind_of(qs_arena *arena, const char *shell);

/* Paths are as Windows writes them. */
typedef struct {
  const char *program, *line;
  const char *file, *file_text; /* a script that must be written first, or NULL */
} qs_windows_command;

/* Whether a word, as the name of a command, leads to a batch file. */
typedef struct {
  bool (*is_batch)(void *context, const char *word);
  void *context;
} qs_batch_finder;

/* Returns the command that runs `script` in `shell`. If that needs a script file, its path is
 * `stem` plus an extension, and the caller writes it. */
qs_windows_command qs_shell_command(qs_arena *arena, const char *shell, const char *script,
                                    const char *stem, const qs_batch_finder *finder);

/* Builds the command that passes `argv`, from its second item on, to `program` unchanged. A batch
 * file is run by the shell `cmd`. Returns false, with `err` set, if an argument for a batch file
 * has a line end. */
bool qs_program_command(qs_arena *arena, const char *program, const qs_strings *argv,
                        const char *cmd, qs_windows_command *command, qs_error *err);

#endif
