#include "inspect/arguments.h"

#include <string.h>

#include "base/text.h"
#include "policy/windows_path.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

bool qs_is_parameter(const char *word, const char *name, size_t shortest) {
  size_t length = strcspn(word, ":");
  return length >= shortest && length <= strlen(name) && qs_same_start(word, name, length, true);
}

static bool is_letter(char c) {
  return qs_lower(c) >= 'a' && qs_lower(c) <= 'z';
}

const char *qs_argument_path(qs_arena *arena, const qs_shell_program *program, const char *word,
                             bool on_windows) {
  if (program->shell != QS_POSIX_SHELL) return qs_from_windows(arena, word);
  if (!on_windows) return word;
  if (word[0] == '/' && is_letter(word[1]) && (!word[2] || word[2] == '/'))
    return qs_from_windows(arena, qs_arena_format(arena, "%c:%s", word[1], word + 2));
  return is_letter(word[0]) && word[1] == ':' ? qs_from_windows(arena, word) : word;
}

static bool is_recursive_option(const char *option) {
  if (option[1] != '-') return strpbrk(option, "rR") != NULL;
  return option[2] && qs_starts_with("--recursive", option);
}

static bool read_rm(qs_arena *arena, const qs_simple_command *command, qs_deletion *deletion) {
  bool options = true;
  for (size_t i = command->program + 1; i < command->count; i++) {
    const char *word = command->words[i];
    if (options && word[0] == '-' && word[1]) {
      if (qs_is_one_of(word, WORDS("--help", "--version"))) return false;
      if (is_recursive_option(word)) deletion->recursive = true;
      options = !qs_equal(word, "--");
    } else {
      qs_strings_add(arena, &deletion->targets, word);
    }
  }
  return true;
}

/* Switches can be joined, as in /s/q. */
static bool read_rd(qs_arena *arena, const qs_simple_command *command, qs_deletion *deletion) {
  for (size_t i = command->program + 1; i < command->count; i++) {
    const char *word = command->words[i];
    if (word[0] != '/') {
      qs_strings_add(arena, &deletion->targets, word);
    } else if (strstr(word, "/?")) {
      return false;
    } else if (strstr(word, "/s") || strstr(word, "/S")) {
      deletion->recursive = true;
    }
  }
  return true;
}

static bool is_dry_run(const char *word) {
  return (qs_is_parameter(word, "-WhatIf", 3) || qs_equal_fold(word, "-wi") ||
          qs_equal(word, "-?")) &&
         !qs_ends_with(word, ":$false");
}

static bool read_remove_item(qs_arena *arena, const qs_simple_command *command,
                             qs_deletion *deletion) {
  for (size_t i = command->program + 1; i < command->count; i++) {
    const char *word = command->words[i], *value = strchr(word, ':');
    bool filters = qs_is_parameter(word, "-Filter", 3) || qs_is_parameter(word, "-Include", 2);
    if (is_dry_run(word)) return false;
    if (word[0] != '-') {
      qs_strings_add(arena, &deletion->targets, word);
    } else if (qs_is_parameter(word, "-Recurse", 2) ||
               qs_is_one_of(word, WORDS("-rf", "-fr", "-Rf", "--recursive"))) {
      /* Beyond Windows, rm is the system's own. */
      deletion->recursive = !qs_ends_with(word, ":$false");
    } else if (qs_is_parameter(word, "-Path", 2) || qs_is_parameter(word, "-LiteralPath", 2)) {
      if (value && value[1]) qs_strings_add(arena, &deletion->targets, value + 1);
    } else if (filters || qs_is_parameter(word, "-Exclude", 3)) {
      deletion->filtered |= filters;
      i += !value;
    }
  }
  return true;
}

bool qs_read_deletion(qs_arena *arena, const qs_shell_program *program, qs_deletion *deletion) {
  const char *name = program->name;
  *deletion = (qs_deletion){0};
  bool built_in = qs_is_one_of(name, WORDS("rd", "rmdir", "del", "erase"));
  if (program->shell == QS_POWERSHELL)
    return (built_in || qs_is_one_of(name, WORDS("remove-item", "ri", "rm"))) &&
           read_remove_item(arena, &program->command, deletion);
  if (program->shell == QS_CMD && built_in) return read_rd(arena, &program->command, deletion);
  return qs_equal(name, "rm") && read_rm(arena, &program->command, deletion);
}

const char *qs_erased_volume(const qs_shell_program *program) {
  const qs_simple_command *command = &program->command;
  bool cmdlet = qs_is_one_of(program->name, WORDS("format-volume", "clear-disk"));
  if (!cmdlet && !qs_equal(program->name, "format")) return NULL;
  const char *volume = NULL;
  for (size_t i = command->program + 1; i < command->count; i++) {
    const char *word = command->words[i];
    if (is_dry_run(word) || qs_equal(word, "/?")) return NULL;
    bool drive = is_letter(word[0]) && qs_is_one_of(word + 1, WORDS(":", ":\\"));
    if (!volume && (cmdlet ? word[0] != '-' : drive)) volume = word;
  }
  return volume || !cmdlet ? volume : "its input";
}
