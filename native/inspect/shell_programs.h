/* Finds the programs that a command would start, looking through wrappers such as sudo and env, and
 * into the scripts given to `sh -c`, `cmd /c` and the like. */
#ifndef QS_INSPECT_SHELL_PROGRAMS_H
#define QS_INSPECT_SHELL_PROGRAMS_H

#include "base/arena.h"
#include "base/buffer.h"
#include "inspect/shell_kind.h"
#include "inspect/shell_words.h"

typedef struct {
  qs_simple_command command; /* with `program` past the wrappers too */
  qs_shell_kind shell;       /* whose script it is in; an argument vector counts as sh's */
  const char *name;          /* as qs_program_name gives it; "" if there is none */
  bool elsewhere;            /* a wrapper starts it in another folder */
  bool runs_script;          /* the programs of that script come next */
  bool runs_encoded;         /* it is given a script in base64, which is not read */
} qs_shell_program;

typedef struct {
  char text[32];
} qs_name_space;

/* Returns a program's name without its folder, in `path` or in `space`. That of a Windows program
 * is in lower case, and has no ".exe", ".com" or ".cmd". */
const char *qs_program_name(qs_shell_kind shell, const char *path, qs_name_space *space);

/* Returns false to stop. The program is valid during the call alone. */
typedef bool qs_shell_program_visit(void *context, const qs_shell_program *program);

/* Each visits the programs in order, in linear time. */
qs_shell_result qs_shell_script_programs(qs_shell_kind shell, const char *script,
                                         qs_shell_program_visit *visit, void *context);
qs_shell_result qs_shell_argv_programs(const qs_strings *argv, qs_shell_program_visit *visit,
                                       void *context);

/* Appends each simple command of a script to `out`, as its words joined by spaces and ended by a
 * NUL. A command behind a wrapper is listed again without the wrapper, and one that writes to a
 * file is listed again with "> file". Returns false if part of the script could not be read. */
bool qs_shell_list_commands(const char *script, qs_buffer *out);

#endif
