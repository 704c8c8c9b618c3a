#include "inspect/risk.h"

#include <string.h>

#include "base/text.h"
#include "inspect/arguments.h"
#include "policy/path.h"
#include "policy/windows_path.h"

#define RISK(text) "askForDangerousOps: " text
#define TOO_DEEP RISK("is nested too deeply to be checked")
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

typedef struct {
  const char *workspace;
  bool downloading;     /* a download may feed the next command, by a pipe or a substitution */
  bool listing_outside; /* a list of what is not in the workspace may feed the next command */
  qs_arena arena;       /* for one program */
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

static bool elevates(arguments args) {
  for (size_t i = 0; i < args.count; i++) {
    if (!qs_is_parameter(args.words[i], "-Verb", 2)) continue;
    const char *joined = strchr(args.words[i], ':');
    const char *verb = joined ? joined + 1 : i + 1 < args.count ? args.words[i + 1] : "";
    if (qs_same_start(verb, "RunAs", 5, true)) return true;
  }
  return false;
}

static bool changes_user(const qs_shell_program *program, arguments args) {
  const qs_simple_command *command = &program->command;
  qs_name_space space;
  for (size_t i = 0; i <= command->program; i++)
    if (!strchr(command->words[i], '=') &&
        qs_is_one_of(qs_program_name(program->shell, command->words[i], &space),
                     WORDS("sudo", "doas", "su", "pkexec", "run0", "runas", "gsudo")))
      return true;
  return qs_is_one_of(program->name, WORDS("start-process", "saps", "start")) && elevates(args);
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

static bool is_strictly_inside(const char *path, const char *folder, bool fold) {
  const char *below = qs_path_below(path, folder, fold);
  return below && below[strspn(below, "/.")];
}

static bool plainly_leaves(risk_check *j, const qs_shell_program *program, const char *word) {
  size_t volume = qs_volume_length(j->workspace);
  const char *path = qs_argument_path(&j->arena, program, word, volume > 0);
  if (path[0] == QS_SHELL_HOME || qs_equal(path, "..") || qs_starts_with(path, "../")) return true;
  if (strstr(path, "/../") || qs_ends_with(path, "/..")) return true;
  if (path[0] != '/' || is_strictly_inside(path, "/tmp", false)) return false;
  bool on_own_volume = program->shell != QS_POSIX_SHELL && !qs_volume_length(path);
  return !is_strictly_inside(path, j->workspace + (on_own_volume ? volume : 0), volume > 0);
}

static bool any_leaves(risk_check *j, const qs_shell_program *program, arguments paths) {
  for (size_t i = 0; i < paths.count; i++)
    if (plainly_leaves(j, program, paths.words[i])) return true;
  return false;
}

static bool deletes_outside(risk_check *j, const qs_shell_program *program) {
  qs_deletion deletion;
  if (!qs_read_deletion(&j->arena, program, &deletion)) return false;
  if (deletion.targets.count == 0) return j->listing_outside;
  return deletion.recursive &&
         any_leaves(j, program, (arguments){deletion.targets.items, deletion.targets.count});
}

static bool grants_everyone(arguments args) {
  bool granting = false;
  for (size_t i = 0; i < args.count; i++) {
    const char *word = args.words[i];
    if (word[0] == '/') granting = qs_same_start(word + strspn(word, "/"), "grant", 5, true);
    if (granting && (qs_same_start(word, "Everyone:", 9, true) ||
                     (word[0] && qs_same_start(word + 1, "S-1-1-0:", 8, true))))
      return true;
  }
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
  if (has_word(args, WORDS("/a", "/A", "-a", "/?", "-WhatIf"))) return false;
  return qs_is_one_of(name, verbs) ||
         qs_is_one_of(name, WORDS("stop-computer", "restart-computer")) ||
         (qs_equal(name, "systemctl") && has_word(args, verbs));
}

/* Whether the program takes its code from its input, or from a substitution. */
static bool runs_what_it_is_fed(const char *name, arguments args) {
  if (qs_is_one_of(name, WORDS("iex", "invoke-expression"))) return true;
  bool shell = qs_is_one_of(name, WORDS("sh", "bash", "dash", "ash", "ksh", "zsh", "fish"));
  if (!shell && !qs_starts_with(name, "python") &&
      !qs_is_one_of(name, WORDS("eval", "source", ".", "node", "perl", "ruby", "php", "cmd",
                                "powershell", "pwsh")))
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

static arguments arguments_of(const qs_shell_program *program) {
  const qs_simple_command *command = &program->command;
  return (arguments){command->words + command->program + 1, command->count - command->program - 1};
}

static bool downloads(const char *name, arguments args) {
  if (qs_equal(name, "new-object"))
    for (size_t i = 0; i < args.count; i++)
      if (qs_equal_fold(args.words[i], "Net.WebClient") ||
          qs_equal_fold(args.words[i], "System.Net.WebClient"))
        return true;
  return qs_is_one_of(
      name, WORDS("curl", "wget", "iwr", "irm", "invoke-webrequest", "invoke-restmethod"));
}

/* This is an expression in PowerShell, and names no program. */
static bool makes_web_client(const qs_shell_program *program) {
  const char *word = program->command.count > 0 ? program->command.words[0] : "";
  if (program->shell != QS_POWERSHELL || *word++ != '[') return false;
  if (qs_same_start(word, "System.", 7, true)) word += 7;
  return qs_same_start(word, "Net.WebClient]", 14, true);
}

static const char *program_risk(risk_check *j, const qs_shell_program *program, arguments args) {
  const char *name = program->name;
  /* As in: & ([scriptblock]::Create((irm $url))) */
  bool calls_value = program->shell == QS_POWERSHELL && name[0] == QS_SHELL_UNKNOWN && !name[1];
  if (j->downloading && (calls_value || runs_what_it_is_fed(name, args)))
    return RISK("runs a download as a script");
  if (program->runs_encoded) return RISK("runs an encoded script, which cannot be checked");
  if (changes_user(program, args)) return RISK("runs as another user");
  if (qs_equal(name, "git")) return git_risk(args);
  if (deletes_outside(j, program)) return RISK("deletes a folder that is not inside the workspace");
  if (qs_erased_volume(program)) return RISK("erases a drive");
  if (qs_equal(name, "icacls") && grants_everyone(args)) return RISK("opens files to every user");
  if (qs_equal(name, "chmod") && has_option(args, "R", "--recursive") &&
      has_word(args, WORDS("777", "0777", "a+rwx", "a+w", "o+w")))
    return RISK("lets every user change a whole folder");
  if (publishes(name, args)) return RISK("publishes or withdraws a package");
  return stops_machine(name, args) ? RISK("shuts the machine down") : NULL;
}

static bool visit(void *context, const qs_shell_program *program) {
  risk_check *j = context;
  if (!program->command.branched) j->downloading = j->listing_outside = false;
  if (makes_web_client(program)) j->downloading = true;
  if (!program->name[0]) return true;
  arguments args = arguments_of(program);
  j->risk = program_risk(j, program, args);
  if (downloads(program->name, args)) j->downloading = true;
  if (program->shell == QS_POWERSHELL &&
      qs_is_one_of(program->name, WORDS("get-childitem", "gci", "ls", "dir", "get-item", "gi")))
    j->listing_outside = any_leaves(j, program, args);
  if (j->arena.failed) j->risk = TOO_DEEP;
  qs_arena_free(&j->arena);
  return !j->risk;
}

static const char *verdict(const risk_check *j, qs_shell_result result) {
  return j->risk || result == QS_SHELL_DONE ? j->risk : TOO_DEEP;
}

const char *qs_script_risk(qs_shell_kind shell, const char *script, const char *workspace) {
  risk_check j = {.workspace = workspace};
  return verdict(&j, qs_shell_script_programs(shell, script, visit, &j));
}

const char *qs_argv_risk(const qs_strings *argv, const char *workspace) {
  risk_check j = {.workspace = workspace};
  return verdict(&j, qs_shell_argv_programs(argv, visit, &j));
}
