#include "inspect/shell_programs.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "inspect/nested_script.h"
#include "inspect/windows_words.h"

enum { DEEPEST_SCRIPT = 6 };

typedef struct {
  qs_shell_program_visit *visit;
  void *context;
  unsigned depth;
  qs_shell_kind shell;
  bool elsewhere, branched;
  qs_shell_result result;
} walker;

/* A program that runs the rest of its words. Its short options are listed by letter. */
typedef struct {
  char name[8];
  const char *valued; /* take a value */
  const char *inert;  /* make it run nothing */
  const char *moving; /* make it change folder */
  size_t operands;    /* words between the options and the program */
} wrapper;

static const wrapper *find_wrapper(const char *name) {
  static const wrapper wrappers[] = {
      {"sudo", "CDRTUcghprtu", "Vel", "DRi", 0},
      {"doas", "Cau", "CL", "", 0},
      {"env", "CPSau", "", "C", 0},
      {"command", "", "Vv", "", 0},
      {"builtin", "", "", "", 0},
      {"exec", "a", "", "", 0},
      {"nohup", "", "", "", 0},
      {"setsid", "", "", "", 0},
      {"time", "fo", "", "", 0},
      {"nice", "n", "", "", 0},
      {"ionice", "cn", "Ppu", "", 0},
      {"stdbuf", "eio", "", "", 0},
      {"timeout", "ks", "", "", 1},
      {"xargs", "EILPadns", "", "", 0},
      {"busybox", "", "", "", 0},
      {"toybox", "", "", "", 0},
  };
  for (size_t i = 0; i < QS_COUNT(wrappers); i++)
    if (name[0] == wrappers[i].name[0] && qs_equal(name, wrappers[i].name)) return &wrappers[i];
  return NULL;
}

/* Returns how many words the option takes up, or 0 if the wrapper then runs nothing. */
static size_t read_option(const wrapper *outer, const char *option, bool *elsewhere) {
  static const char *const inert[] = {"--help", "--version", "--list", NULL};
  static const char *const valued[] = {"--user",       "--group",  "--prompt", "--chdir",
                                       "--unset",      "--format", "--output", "--adjustment",
                                       "--kill-after", "--signal", "--class",  NULL};
  if (option[1] == '-') {
    if (qs_starts_with(option, "--chdir") || qs_equal(option, "--login")) *elsewhere = true;
    return qs_is_one_of(option, inert) ? 0 : qs_is_one_of(option, valued) ? 2 : 1;
  }
  for (const char *letter = option + 1; *letter; letter++) {
    if (strchr(outer->inert, *letter)) return 0;
    if (strchr(outer->moving, *letter)) *elsewhere = true;
    if (strchr(outer->valued, *letter)) return letter[1] ? 1 : 2;
  }
  return 1;
}

/* The index of the program that the wrapper at `command.program` runs, or `count` or more. */
static size_t find_wrapped(const wrapper *outer, qs_shell_program *program) {
  const qs_simple_command *command = &program->command;
  size_t at = command->program + 1;
  while (at < command->count && command->words[at][0] == '-') {
    size_t taken = read_option(outer, command->words[at], &program->elsewhere);
    if (!taken) return command->count;
    at += taken;
  }
  at += outer->operands;
  while (at < command->count && strchr(command->words[at], '=')) at++;
  return at;
}

const char *qs_program_name(qs_shell_kind shell, const char *path, qs_name_space *space) {
  static const char *const suffixes[] = {".exe", ".com", ".cmd", NULL};
  const char *slash = strrchr(path, '/'), *plain = slash ? slash + 1 : path;
  const char *backslash = strrchr(plain, '\\'), *name = backslash ? backslash + 1 : plain;
  size_t length = strlen(name);
  if (length >= sizeof space->text) return plain;
  for (size_t i = 0; i <= length; i++) space->text[i] = qs_lower(name[i]);
  bool suffixed = length > 4 && qs_is_one_of(space->text + length - 4, suffixes);
  if (suffixed) space->text[length - 4] = '\0';
  bool of_windows = shell != QS_POSIX_SHELL || suffixed || qs_equal(space->text, "cmd") ||
                    qs_equal(space->text, "powershell");
  return of_windows ? space->text : plain;
}

static void unwrap(qs_shell_program *program, qs_name_space *space) {
  qs_simple_command *command = &program->command;
  program->name = "";
  while (command->program < command->count) {
    program->name = qs_program_name(program->shell, command->words[command->program], space);
    const wrapper *outer = find_wrapper(program->name);
    size_t inner = outer ? find_wrapped(outer, program) : command->count;
    if (inner >= command->count) return;
    command->program = inner;
  }
}

static bool walk_command(void *context, const qs_simple_command *command);

/* Returns false if the whole walk must end. A script that is too deep ends only itself. */
static bool walk_script(walker *walk, qs_shell_kind shell, const char *script, bool elsewhere) {
  qs_shell_result result = QS_SHELL_TOO_DEEP;
  if (walk->depth <= DEEPEST_SCRIPT) {
    bool outer_elsewhere = walk->elsewhere;
    qs_shell_kind outer_shell = walk->shell;
    walk->elsewhere = elsewhere;
    walk->shell = shell;
    walk->depth++;
    result = shell == QS_CMD          ? qs_cmd_split(script, walk_command, walk)
             : shell == QS_POWERSHELL ? qs_powershell_split(script, walk_command, walk)
                                      : qs_shell_split(script, walk_command, walk);
    walk->depth--;
    walk->elsewhere = outer_elsewhere;
    walk->shell = outer_shell;
    walk->branched = true;
  }
  /* Whoever stops a split has stored the reason. */
  if (result != QS_SHELL_DONE && result != QS_SHELL_STOPPED) walk->result = result;
  return result == QS_SHELL_DONE || result == QS_SHELL_TOO_DEEP;
}

static bool walk_command(void *context, const qs_simple_command *command) {
  walker *walk = context;
  qs_shell_program program = {
      .command = *command, .shell = walk->shell, .elsewhere = walk->elsewhere};
  if (walk->branched) program.command.branched = true;
  walk->branched = false;
  qs_name_space name;
  unwrap(&program, &name);
  qs_buffer script = {0};
  qs_shell_kind shell;
  program.runs_script = qs_find_nested_script(&program, &script, &shell);
  bool go_on = !script.failed && walk->visit(walk->context, &program);
  if (!go_on) walk->result = script.failed ? QS_SHELL_NO_MEMORY : QS_SHELL_STOPPED;
  if (go_on && script.data) go_on = walk_script(walk, shell, script.data, program.elsewhere);
  qs_buffer_free(&script);
  return go_on;
}

qs_shell_result qs_shell_script_programs(qs_shell_kind shell, const char *script,
                                         qs_shell_program_visit *visit, void *context) {
  walker walk = {.visit = visit, .context = context};
  walk_script(&walk, shell, script, false);
  return walk.result;
}

qs_shell_result qs_shell_argv_programs(const qs_strings *argv, qs_shell_program_visit *visit,
                                       void *context) {
  walker walk = {.visit = visit, .context = context};
  qs_simple_command command = {.words = argv->items, .count = argv->count};
  walk_command(&walk, &command);
  return walk.result;
}

static void add_word(qs_buffer *out, const char *word, const char *then) {
  static const char *const shown[] = {
      [QS_SHELL_HOME] = "~", [QS_SHELL_UNKNOWN] = "$_", [QS_SHELL_STAR] = "*"};
  for (const char *at = word; *at; at++) {
    const char *marker = (unsigned char)*at < QS_COUNT(shown) ? shown[(unsigned char)*at] : NULL;
    qs_buffer_add(out, marker ? marker : at, marker ? strlen(marker) : 1);
  }
  qs_buffer_add(out, then, 1);
}

static void add_words(qs_buffer *out, const qs_simple_command *command, size_t first,
                      const char *end) {
  for (size_t i = first; i < command->count; i++)
    add_word(out, command->words[i], i + 1 < command->count ? " " : end);
}

static bool names_file(const char *output) {
  return output[strspn(output, "0123456789-")] && !qs_equal(output, "/dev/null");
}

static bool list_command(void *out, const qs_shell_program *program) {
  const qs_simple_command *command = &program->command;
  bool redirected = false;
  add_words(out, command, 0, "");
  if (command->program > 0) add_words(out, command, command->program, "");
  for (size_t i = 0; i < command->output_count; i++) {
    if (!names_file(command->outputs[i])) continue;
    if (!redirected) add_words(out, command, 0, " ");
    qs_buffer_add_text(out, redirected ? " > " : "> ");
    add_word(out, command->outputs[i], "");
    qs_buffer_truncate(out, ((qs_buffer *)out)->length - 1);
    redirected = true;
  }
  if (redirected) qs_buffer_add(out, "", 1);
  return true;
}

bool qs_shell_list_commands(const char *script, qs_buffer *out) {
  return qs_shell_script_programs(QS_POSIX_SHELL, script, list_command, out) == QS_SHELL_DONE &&
         !out->failed;
}
