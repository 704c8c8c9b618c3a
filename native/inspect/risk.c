#include "inspect/risk.h"

#include <string.h>

#include "base/text.h"
#include "inspect/shell_programs.h"
#include "policy/path.h"

#define RISK(text) "askForDangerousOps: " text
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
  const char *workspace;
  bool downloading; /* a download may feed the next command, by a pipe or a substitution */
  const char *risk;
} risk_check;

/* The words after a program's name, or after its subcommand. */
typedef struct {
  const char *const *words;
  size_t count;
} arguments;

static bool has_word(arguments args, const char *const *words) {
  for (size_t i = 0; i < args.count; i++)
    if (qs_is_one_of(args.words[i], words)) return true;
  return false;
}

/* Whether one of `letters` is among the short options, or a long one starts with `name`. */
static bool has_option(arguments args, const char *letters, const char *name) {
  for (size_t i = 0; i < args.count && !qs_equal(args.words[i], "--"); i++) {
    const char *word = args.words[i];
    const char *letter = strpbrk(word, letters);
    /* After git clean's "e" comes its value. */
    bool among = letter && !memchr(word, 'e', (size_t)(letter - word));
    if (word[0] == '-' && (word[1] == '-' ? qs_starts_with(word, name) : among)) return true;
  }
  return false;
}

/* Takes the options and the first operand from `args`, and returns that, or "". */
static const char *take_operand(arguments *args, const char *const *valued) {
  for (bool is_value = false; args->count > 0;) {
    const char *word = *args->words++;
    args->count--;
    if (!is_value && word[0] != '-' && word[0] != '+') return word;
    is_value = !is_value && qs_is_one_of(word, valued);
  }
  return "";
}

static bool changes_user(const qs_shell_command *command) {
  for (size_t i = 0; i <= command->program && i < command->count; i++)
    if (!strchr(command->words[i], '=') &&
        qs_is_one_of(qs_path_name(command->words[i]),
                     WORDS("sudo", "doas", "su", "pkexec", "run0")))
      return true;
  return false;
}

static bool rewrites_remote(arguments args) {
  for (size_t i = 0; i < args.count; i++)
    if ((args.words[i][0] == '+' || args.words[i][0] == ':') && args.words[i][1]) return true;
  return has_option(args, "fd", "--force") ||
         has_word(args, WORDS("--delete", "--mirror", "--prune"));
}

static const char *git_risk(arguments args) {
  const char *action = take_operand(&args, WORDS("-C", "-c", "--git-dir", "--work-tree"));
  if (qs_equal(action, "push") && rewrites_remote(args) && !has_option(args, "n", "--dry-run"))
    return RISK("overwrites or deletes history on a remote");
  if ((qs_equal(action, "reset") && has_word(args, WORDS("--hard"))) ||
      (qs_equal(action, "clean") && has_option(args, "f", "--force") &&
       !has_option(args, "n", "--dry-run")))
    return RISK("discards work that is not committed");
  return NULL;
}

static bool is_strictly_inside(const char *path, const char *folder) {
  const char *below = qs_path_below(path, folder, false);
  return below && below[strspn(below, "/.")];
}

static bool plainly_leaves(const risk_check *j, const char *path) {
  if (path[0] == QS_SHELL_HOME || qs_equal(path, "..") || qs_starts_with(path, "../")) return true;
  if (strstr(path, "/../") || qs_ends_with(path, "/..")) return true;
  return path[0] == '/' &&
         !(is_strictly_inside(path, j->workspace) || is_strictly_inside(path, "/tmp"));
}

static bool deletes_outside(const risk_check *j, arguments args) {
  if (!has_option(args, "rR", "--rec")) return false;
  for (size_t i = 0; i < args.count; i++)
    if (plainly_leaves(j, args.words[i])) return true;
  return false;
}

static bool publishes(const char *name, arguments args) {
  const char *verb =
      qs_is_one_of(name, WORDS("npm", "pnpm", "yarn", "bun", "cargo", "poetry", "uv")) ? "publish"
      : qs_is_one_of(name, WORDS("gem", "docker", "podman"))                           ? "push"
      : qs_equal(name, "twine")                                                        ? "upload"
                                                                                       : NULL;
  if (!verb || has_word(args, WORDS("--dry-run", "--help"))) return false;
  const char *action = take_operand(&args, WORDS("--registry", "--prefix", "--filter", "-C", "-w"));
  return qs_equal(action, verb) || qs_equal(action, "unpublish");
}

static bool stops_machine(const char *name, arguments args) {
  const char *const *verbs = WORDS("shutdown", "reboot", "poweroff", "halt");
  return qs_is_one_of(name, verbs) || (qs_equal(name, "systemctl") && has_word(args, verbs));
}

/* Whether the program takes its code from its input, or from a substitution. */
static bool runs_what_it_is_fed(const char *name, arguments args) {
  bool shell = qs_is_one_of(name, WORDS("sh", "bash", "dash", "ash", "ksh", "zsh", "fish"));
  if (!shell && !qs_starts_with(name, "python") &&
      !qs_is_one_of(name, WORDS("eval", "source", ".", "node", "perl", "ruby", "php")))
    return false;
  for (size_t i = 0; i < args.count; i++) {
    const char *word = args.words[i];
    if (word[0] == QS_SHELL_UNKNOWN && !word[1]) return true;
    if (qs_is_one_of(word, WORDS("-", "/dev/stdin")) ||
        (shell && word[0] == '-' && word[1] != '-' && strchr(word, 's')))
      return true;
    if (shell && word[0] == '-' && qs_ends_with(word, "o"))
      i++; /* as in -eo pipefail */
    else if (word[0] != '-')
      return false;
  }
  return !has_word(args, WORDS("--version", "-V", "--help"));
}

static const char *program_risk(const risk_check *j, const qs_shell_program *program) {
  const qs_shell_command *command = &program->command;
  const char *name = program->name;
  if (!name[0]) return NULL;
  arguments args = {command->words + command->program + 1, command->count - command->program - 1};
  if (j->downloading && runs_what_it_is_fed(name, args)) return RISK("runs a download as a script");
  if (changes_user(command)) return RISK("runs as another user");
  if (qs_equal(name, "git")) return git_risk(args);
  if (qs_equal(name, "rm") && deletes_outside(j, args))
    return RISK("deletes a folder that is not inside the workspace");
  if (qs_equal(name, "chmod") && has_option(args, "R", "--recursive") &&
      has_word(args, WORDS("777", "0777", "a+rwx", "a+w", "o+w")))
    return RISK("lets every user change a whole folder");
  if (publishes(name, args)) return RISK("publishes or withdraws a package");
  return stops_machine(name, args) ? RISK("shuts the machine down") : NULL;
}

static bool visit(void *context, const qs_shell_program *program) {
  risk_check *j = context;
  if (!program->command.branched) j->downloading = false;
  j->risk = program_risk(j, program);
  if (qs_is_one_of(program->name, WORDS("curl", "wget"))) j->downloading = true;
  return !j->risk;
}

static const char *verdict(const risk_check *j, qs_shell_result result) {
  return j->risk || result == QS_SHELL_DONE ? j->risk : RISK("is nested too deeply to be checked");
}

const char *qs_script_risk(const char *script, const char *workspace) {
  risk_check j = {.workspace = workspace};
  return verdict(&j, qs_shell_script_programs(script, visit, &j));
}

const char *qs_argv_risk(const qs_strings *argv, const char *workspace) {
  risk_check j = {.workspace = workspace};
  return verdict(&j, qs_shell_argv_programs(argv, visit, &j));
}
