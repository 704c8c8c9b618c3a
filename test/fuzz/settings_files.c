/* git's and ssh's files, and the package managers' settings. */
#include "base/text.h"
#include "fuzz.h"
#include "policy/git_config.h"
#include "toolconfig/settings.h"
#include "toolconfig/ssh_files.h"

static qs_strings include_nothing(void *context, qs_ssh_file_kind kind, const char *path) {
  (void)context, (void)kind, (void)path;
  return (qs_strings){0};
}

/* No line of a copy starts a program, and a copy means to the next reader what it meant to this. */
static void check_ssh_config(qs_arena *arena, const char *text) {
  const char *copy = qs_ssh_config(arena, text, include_nothing, NULL);
  for (const char *rest = copy; *rest;) {
    const char *line = take_line(arena, &rest);
    assert(!qs_starts_with(line, "proxy") && !qs_starts_with(line, "match exec"));
  }
  assert(qs_equal(qs_ssh_config(arena, copy, include_nothing, NULL), copy));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const formats[] = {"npmrc", "yarnrc", "yaml",       "toml",
                                        "ini",   "env",    "properties", "xml"};
  qs_arena arena = {0};
  qs_git_config config;
  const char *text = qs_arena_slice(&arena, (const char *)data, size);
  for (size_t i = 0; i < sizeof formats / sizeof *formats; i++) {
    qs_settings_without_credentials(&arena, formats[i], text);
    qs_list_settings(&arena, formats[i], text);
    qs_setting_value(&arena, formats[i], text, "cache");
  }
  qs_ssh_public_key(&arena, text);
  qs_ssh_known_hosts(&arena, text);
  check_ssh_config(&arena, text);
  if (qs_git_config_parse(&arena, text, size, &config)) {
    assert(!qs_git_config_unsafe_change(&config, &config, &(qs_strings){0}));
    if (config.count <= 64) assert(!qs_git_config_local_promisor(&config, &config));
    assert(!config.count ==
           !qs_git_config_unsafe_change(&(qs_git_config){0}, &config, &(qs_strings){0}));
  }
  qs_arena_free(&arena);
  return 0;
}
