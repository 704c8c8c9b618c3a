#include "policy/variables.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "policy/path.h"

enum { MOST_FOLDERS = 256 };

const char *qs_environment_get(const qs_strings *environment, const char *name) {
  size_t length = strlen(name);
  for (size_t i = 0; i < environment->count; i++) {
    const char *entry = environment->items[i];
    if (strncmp(entry, name, length) == 0 && entry[length] == '=') return entry + length + 1;
  }
  return NULL;
}

void qs_environment_fill(qs_arena *arena, qs_strings *environment, const qs_strings *variables) {
  for (size_t i = 0; i < variables->count; i++) {
    const char *variable = variables->items[i];
    if (!qs_environment_get(environment, qs_arena_slice(arena, variable, strcspn(variable, "="))))
      qs_strings_add(arena, environment, variable);
  }
}

void qs_environment_describe(qs_arena *arena, qs_strings *environment) {
  enum { LONGEST = 100000 };
  qs_buffer text = {0};
  if (!qs_environment_get(environment, "QIMING_SHELL_FILE")) return;
  qs_buffer_add_text(&text, "QIMING_SHELL_START=");
  for (size_t i = 0; i < environment->count; i++) {
    const char *rest = environment->items[i];
    if (qs_starts_with(rest, "QIMING_SHELL_")) continue;
    qs_buffer_add_text(&text, "export '");
    for (const char *quote; (quote = strchr(rest, '\'')) != NULL; rest = quote + 1) {
      qs_buffer_add(&text, rest, (size_t)(quote - rest));
      qs_buffer_add_text(&text, "'\\''");
    }
    qs_buffer_add_text(&text, rest);
    qs_buffer_add_text(&text, "'\n");
  }
  if (!text.failed && text.length <= LONGEST)
    qs_strings_add(arena, environment, qs_arena_copy(arena, text.data));
  qs_buffer_free(&text);
}

qs_strings qs_search_folders(const qs_resolver *resolver, const char *search_path) {
  qs_arena *arena = resolver->arena;
  const char *separator = resolver->disk->windows ? ";" : ":";
  qs_strings folders = {0};
  while (search_path && *search_path && folders.count < MOST_FOLDERS) {
    size_t length = strcspn(search_path, separator);
    const char *given = qs_inner_path(resolver, qs_arena_slice(arena, search_path, length));
    const char *folder = qs_path_absolute(arena, "/", given);
    if (given[0] == '/' && !qs_strings_has(&folders, folder))
      qs_strings_add(arena, &folders, folder);
    search_path += length + (search_path[length] != '\0');
  }
  return folders;
}

const char *qs_find_program(qs_resolver *resolver, const char *search_path, const char *name) {
  qs_strings folders = qs_search_folders(resolver, search_path);
  for (size_t i = 0; i < folders.count; i++) {
    const char *path = qs_path_join(resolver->arena, folders.items[i], name);
    qs_entry entry = qs_resolve(resolver, path).entry;
    if (entry.type == QS_FILE && entry.executable) return path;
  }
  return NULL;
}
