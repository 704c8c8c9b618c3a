/* git's and ssh's files, and the package managers' settings. */
#include "fuzz.h"
#include "policy/git_config.h"
#include "toolconfig/settings.h"
#include "toolconfig/ssh_files.h"

static qs_strings include_nothing(void *context, qs_ssh_file_kind kind, const char *path) {
  (void)context, (void)kind, (void)path;
  return (qs_strings){0};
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
  qs_ssh_config(&arena, text, include_nothing, NULL);
  if (qs_git_config_parse(&arena, text, size, &config)) {
    assert(!qs_git_config_unsafe_change(&config, &config, &(qs_strings){0}));
    if (config.count <= 64) assert(!qs_git_config_local_promisor(&config, &config));
    assert(!config.count ==
           !qs_git_config_unsafe_change(&(qs_git_config){0}, &config, &(qs_strings){0}));
  }
  qs_arena_free(&arena);
  return 0;
}
