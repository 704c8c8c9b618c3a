/* A command's variables: the allow list, the package caches, the mirrors, then the caller's own. */
#include <string.h>

#include "base/text.h"
#include "policy/compiler.h"
#include "policy/mirrors.h"
#include "policy/path.h"
#include "policy/pattern.h"

const char *qs_environment_get(const qs_strings *environment, const char *name) {
  size_t length = strlen(name);
  for (size_t i = 0; i < environment->count; i++) {
    const char *entry = environment->items[i];
    if (strncmp(entry, name, length) == 0 && entry[length] == '=') return entry + length + 1;
  }
  return NULL;
}

/* The first to set a name wins, and a NULL value keeps it unset. */
static void set(qs_compiler *c, qs_table *taken, const char *name, const char *value) {
  if (qs_table_find(taken, name, strlen(name))) return;
  qs_table_add(c->arena, taken, name, strlen(name));
  if (value)
    qs_strings_add(c->arena, &c->out->environment, qs_arena_format(c->arena, "%s=%s", name, value));
}

static bool is_listed(const qs_strings *names, const char *name) {
  for (size_t i = 0; i < names->count; i++)
    if (names->items[i][0] == name[0] && qs_pattern_matches_name(names->items[i], name, false))
      return true;
  return false;
}

static void add_mirror_file(qs_compiler *c, qs_table *taken, const cJSON *entry) {
  qs_compiled *out = c->out;
  qs_strings sources = qs_table_paths(c, entry, "from");
  const char *name = qs_json_text(entry, "to"), *variable = qs_json_text(entry, "variable");
  const char *text = NULL;
  for (size_t i = 0; !text && i < sources.count; i++)
    text = qs_read_text(c->resolver, sources.items[i]);
  text = text ? qs_mirror_settings(c->arena, qs_json_text(entry, "format"), text) : "";
  /* Always set: the tool then never tries the user's own file, which it may not read. */
  if (variable) set(c, taken, variable, qs_path_join(c->arena, c->around->cache, name));
  qs_cache_file *files =
      qs_arena_grow(c->arena, out->cache_files, out->cache_file_count, sizeof *files);
  if (!files) return;
  files[out->cache_file_count++] = (qs_cache_file){name, text};
  out->cache_files = files;
}

static void set_all(qs_compiler *c, qs_table *taken, const cJSON *variables) {
  const cJSON *item;
  cJSON_ArrayForEach(item, variables) {
    set(c, taken, item->string, item->valuestring);
  }
}

void qs_compile_environment(qs_compiler *c) {
  const qs_surroundings *around = c->around;
  const cJSON *table = qs_json_at(around->tables, "environment"), *item;
  const cJSON *caches = qs_json_at(table, "caches"), *files = qs_json_at(table, "mirrorFiles");
  qs_strings passed = qs_json_strings(c->arena, table, "pass");
  qs_strings certificates = qs_json_strings(c->arena, table, "certificates");
  qs_strings mirrors = qs_json_strings(c->arena, table, "mirrors");
  qs_table taken = {0};

  set(c, &taken, "TMPDIR", around->temp);
  set_all(c, &taken, around->env);
  /* These turn off checks for updates, which would be violations that no command asked for. */
  set_all(c, &taken, qs_json_at(table, "preset"));
  /* And these turn off retries: npm alone would try a refused download for 70 seconds. */
  if (!c->policy->network) set_all(c, &taken, qs_json_at(table, "presetOffline"));
  cJSON_ArrayForEach(item, caches) {
    set(c, &taken, item->string, qs_path_join(c->arena, around->cache, item->valuestring));
  }
  cJSON_ArrayForEach(item, files) {
    add_mirror_file(c, &taken, item);
  }
  cJSON_ArrayForEach(item, around->host_env) {
    if (!cJSON_IsString(item)) continue;
    if (is_listed(&passed, item->string) || is_listed(&certificates, item->string))
      set(c, &taken, item->string, item->valuestring);
    else if (is_listed(&mirrors, item->string))
      set(c, &taken, item->string, qs_without_credentials(c->arena, item->valuestring));
  }
  set(c, &taken, "PATH", qs_json_text(around->system, "defaultPath"));
}
