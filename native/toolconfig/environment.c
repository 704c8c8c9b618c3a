/* A command's variables: the caller's own, the presets, and the host's by the allow list. */
#include <string.h>

#include "base/text.h"
#include "policy/pattern.h"
#include "toolconfig/credentials.h"
#include "toolconfig/steps.h"

/* The first to set a name wins, and a NULL value keeps it unset. */
static void set(qs_compiler *c, qs_table *taken, const char *name, const char *value) {
  if (qs_table_find(taken, name, strlen(name))) return;
  qs_table_add(c->arena, taken, name, strlen(name));
  if (value)
    qs_strings_add(c->arena, &c->out->environment, qs_arena_format(c->arena, "%s=%s", name, value));
}

const char *qs_path_for_commands(const qs_compiler *c, const char *path) {
  return c->facts->external ? path : qs_outer_path(c->resolver, path);
}

const char *qs_program_on_path(const qs_compiler *c, const char *name) {
  return qs_find_program(c->resolver, qs_environment_get(&c->out->environment, "PATH"), name);
}

void qs_set_variable(qs_compiler *c, const char *name, const char *value) {
  qs_strings *environment = &c->out->environment;
  if (qs_json_at(c->facts->env, name)) return;
  const char *variable = qs_arena_format(c->arena, "%s=%s", name, value);
  size_t at = 0, length = strlen(name) + 1;
  while (at < environment->count && strncmp(environment->items[at], variable, length) != 0) at++;
  if (at < environment->count)
    environment->items[at] = variable;
  else
    qs_strings_add(c->arena, environment, variable);
}

static bool is_listed(const qs_compiler *c, const qs_strings *names, const char *name) {
  bool fold = c->resolver->disk->windows;
  for (size_t i = 0; i < names->count; i++)
    if ((fold || names->items[i][0] == name[0]) &&
        qs_pattern_matches_name(names->items[i], name, fold))
      return true;
  return false;
}

static void set_all(qs_compiler *c, qs_table *taken, const cJSON *variables) {
  const cJSON *item;
  cJSON_ArrayForEach(item, variables) {
    set(c, taken, item->string, item->valuestring);
  }
}

static void add_hosts_own(qs_compiler *c, qs_table *taken, const cJSON *table) {
  const qs_host_facts *facts = c->facts;
  const cJSON *item;
  qs_strings anywhere = qs_json_strings(c->arena, table, "passAnywhere");
  qs_strings passed = qs_json_strings(c->arena, table, "pass");
  qs_strings certificates = qs_json_strings(c->arena, table, "certificates");
  qs_strings mirrors = qs_json_strings(c->arena, table, "mirrors");
  qs_strings passed_here = qs_json_strings(c->arena, facts->system, "pass");
  cJSON_ArrayForEach(item, facts->host_env) {
    const char *name = item->string;
    if (!cJSON_IsString(item)) continue;
    if (is_listed(c, &anywhere, name) ||
        (!facts->shown_at && (is_listed(c, &passed, name) || is_listed(c, &passed_here, name) ||
                              is_listed(c, &certificates, name))))
      set(c, taken, name, item->valuestring);
    else if (is_listed(c, &mirrors, name))
      set(c, taken, name, qs_without_credentials(c->arena, item->valuestring));
  }
}

void qs_compile_environment(qs_compiler *c) {
  const qs_host_facts *facts = c->facts;
  const cJSON *table = qs_json_at(facts->tables, "environment");
  const cJSON *system =
      facts->external ? qs_json_at(qs_json_at(facts->tables, "system"), "linux") : facts->system;
  qs_strings temps = qs_json_strings(c->arena, system, "tempVariables");
  qs_table taken = {0};

  for (size_t i = 0; i < temps.count; i++)
    set(c, &taken, temps.items[i],
        qs_path_for_commands(c, facts->ephemeral ? "/tmp" : facts->temp));
  set_all(c, &taken, facts->env);
  /* These turn off checks for updates, which would be violations that no command asked for. */
  set_all(c, &taken, qs_json_at(table, "preset"));
  set_all(c, &taken, qs_json_at(system, "preset"));
  set_all(c, &taken, facts->preset);
  /* And these turn off retries: npm alone would try a refused download for 70 seconds. */
  if (!c->policy->network) set_all(c, &taken, qs_json_at(table, "presetOffline"));
  add_hosts_own(c, &taken, table);
  if (!facts->external) set(c, &taken, "PATH", qs_json_text(system, "defaultPath"));
}
