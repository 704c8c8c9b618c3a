/* Splits a shell script into simple commands and their words, running and expanding nothing.
 *
 * It reads the syntax of sh and bash well enough to tell what a script plainly says. A script can
 * always hide what it does, so no boundary may rest on this. */
#ifndef QS_INSPECT_SHELL_WORDS_H
#define QS_INSPECT_SHELL_WORDS_H

#include <stdbool.h>
#include <stddef.h>

/* Words come without their quotes. These bytes stand where the shell would put something in. They
 * keep their meaning when a word is split again as a script. */
enum {
  QS_SHELL_HOME = 1,    /* "~" or $HOME */
  QS_SHELL_UNKNOWN = 2, /* any other variable, a command's output, arithmetic */
  QS_SHELL_STAR = 3     /* a "*" that is not quoted */
};

typedef struct {
  const char *const *words;
  const char *const
      *written; /* for cmd, which passes quotes on: the words with theirs; else NULL */
  size_t count;
  size_t program;             /* its index, past any assignments; `count` if there is none */
  const char *const *outputs; /* the targets of redirections that write */
  size_t output_count;
  /* The command before this one may have run in another shell or branch, or not at all. */
  bool branched;
} qs_simple_command;

/* Returns false to stop. The command is valid during the call alone. */
typedef bool qs_shell_visit(void *context, const qs_simple_command *command);

typedef enum {
  QS_SHELL_DONE,
  QS_SHELL_STOPPED,  /* by the visitor */
  QS_SHELL_TOO_DEEP, /* part of the script is nested too deeply, and was not read */
  QS_SHELL_NO_MEMORY
} qs_shell_result;

/* Visits each simple command in order, those in a substitution before the one that holds it.
 * Comments, here-documents, array items and patterns are not commands, but substitutions in them
 * are visited. Bad syntax is not an error. Time and memory are linear in the script. */
qs_shell_result qs_shell_split(const char *script, qs_shell_visit *visit, void *context);

#endif
