#include "inspect/nested_script.h"

#include <string.h>

#include "base/text.h"
#include "inspect/arguments.h"

/* The script that a shell is given with -c, or NULL. */
static const char *find_shell_script(const qs_shell_program *program) {
  static const char *const shells[] = {"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", NULL};
  static const char *const valued[] = {"--rcfile", "--init-file", NULL};
  if (!qs_is_one_of(program->name, shells)) return NULL;
  const qs_simple_command *command = &program->command;
  bool has_script = false;
  for (size_t at = command->program + 1; at < command->count; at++) {
    const char *word = command->words[at];
    if (word[0] != '-' && word[0] != '+') return has_script ? word : NULL;
    if (qs_starts_with(word, "--")) {
      if (qs_is_one_of(word, valued)) at++;
      continue;
    }
    if (word[0] == '-' && strchr(word, 'n')) return NULL; /* it only checks the syntax */
    if (strchr(word, 'c')) has_script = true;
    if (strpbrk(word, "oO")) at++;
  }
  return NULL;
}

/* With `requote`, a word that holds a blank stays one word. */
static void join(qs_buffer *script, const char *const *words, size_t count, bool requote) {
  for (size_t i = 0; i < count; i++) {
    const char *quote = requote && strchr(words[i], ' ') ? "\"" : "";
    if (i > 0) qs_buffer_add_text(script, " ");
    qs_buffer_add_text(script, quote);
    qs_buffer_add_text(script, words[i]);
    qs_buffer_add_text(script, quote);
  }
}

/* cmd takes off the first and last quotes, unless they are the only two and more follows. */
static void drop_outer_quotes(qs_buffer *script) {
  if (!script->length || script->data[0] != '"') return;
  char *last = strrchr(script->data, '"');
  if (last[1] && strchr(script->data + 1, '"') == last) return;
  script->data[0] = *last = ' ';
}

static bool find_cmd_script(const qs_simple_command *command, qs_buffer *script) {
  for (size_t at = command->program + 1; at < command->count; at++) {
    /* Git Bash needs the slash doubled. */
    const char *word = command->words[at], *letter = word + strspn(word, "/");
    if (letter == word) return false;
    if (qs_lower(*letter) != 'c' && qs_lower(*letter) != 'k') continue;
    const char *const *words = command->written ? command->written : command->words;
    const char *joined = words[at] + strspn(words[at], "\"/") + 1;
    size_t rest = command->count - at - 1;
    qs_buffer_add_text(script, joined);
    if (*joined && rest > 0) qs_buffer_add_text(script, " ");
    join(script, words + at + 1, rest, !command->written && rest > 1);
    drop_outer_quotes(script);
    return true;
  }
  return false;
}

/* A program that cmd starts drops the quotes in its line, but for those after a backslash. */
static void drop_plain_quotes(qs_buffer *script) {
  size_t kept = 0;
  for (size_t at = 0; at < script->length; at++) {
    bool escaped = qs_starts_with(script->data + at, "\\\"") && at + 2 < script->length;
    at += escaped;
    if (escaped || script->data[at] != '"') script->data[kept++] = script->data[at];
  }
  qs_buffer_truncate(script, kept);
}

static bool takes_value(const char *option) {
  static const char *const valued[] = {"ExecutionPolicy",   "ep", "WindowStyle",     "Version",
                                       "InputFormat",       "if", "OutputFormat",    "of",
                                       "ConfigurationName", "wd", "WorkingDirectory"};
  for (size_t i = 0; i < QS_COUNT(valued); i++)
    if (qs_is_parameter(option, valued[i], 1)) return true;
  return false;
}

/* An option starts with "-", "--" or "/". */
static bool find_powershell_script(qs_shell_program *program, qs_buffer *script) {
  const qs_simple_command *command = &program->command;
  size_t at = command->program + 1;
  while (at < command->count && (command->words[at][0] == '-' || command->words[at][0] == '/')) {
    const char *word = command->words[at++], *option = word + strspn(word, "-/");
    if (qs_is_parameter(option, "Command", 1)) break;
    program->runs_encoded =
        qs_is_parameter(option, "EncodedCommand", 1) || qs_equal_fold(option, "ec");
    if (program->runs_encoded || qs_is_parameter(option, "File", 1)) return false;
    if (qs_is_parameter(option, "WorkingDirectory", 2) || qs_equal_fold(option, "wd"))
      program->elsewhere = true;
    at += takes_value(option);
  }
  if (at >= command->count) return false;
  join(script, (command->written ? command->written : command->words) + at, command->count - at,
       false);
  if (command->written) drop_plain_quotes(script);
  return true;
}

bool qs_find_nested_script(qs_shell_program *program, qs_buffer *script, qs_shell_kind *shell) {
  const qs_simple_command *command = &program->command;
  const char *name = program->name;
  if (qs_equal(name, "cmd")) {
    *shell = QS_CMD;
    return find_cmd_script(command, script);
  }
  *shell = QS_POWERSHELL;
  if (qs_equal(name, "powershell") || qs_equal(name, "pwsh"))
    return find_powershell_script(program, script);
  bool invokes = program->shell == QS_POWERSHELL &&
                 (qs_equal(name, "iex") || qs_equal(name, "invoke-expression"));
  if (!invokes) *shell = QS_POSIX_SHELL;
  if (invokes || qs_equal(name, "eval")) {
    size_t at = command->program + 1;
    at += invokes && at < command->count && qs_is_parameter(command->words[at], "-Command", 2);
    join(script, command->words + at, command->count - at, false);
    return true;
  }
  const char *text = find_shell_script(program);
  if (text) qs_buffer_add_text(script, text);
  return text != NULL;
}
