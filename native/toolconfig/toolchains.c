/* Makes the toolchains on a command's PATH readable, and no more of the home folder than that. */
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/variables.h"
#include "toolconfig/steps.h"

enum { MOST_LINKED_PROGRAMS = 256 };

#define LABEL "a toolchain on PATH"

static bool is_readable(qs_compiler *c, const char *path) {
  return qs_folder_verdict(c->policy, path, false).allowed;
}

void qs_add_prefix(qs_compiler *c, const char *bin) {
  const cJSON *table = qs_json_at(c->facts->tables, "toolchains");
  const char *prefix = qs_path_parent(c->arena, bin);
  if (!qs_ends_with(bin, "bin") || qs_equal(prefix, "/") || is_readable(c, prefix)) return;
  qs_strings parts = qs_json_strings(c->arena, table, "prefixParts");
  qs_strings markers = qs_json_strings(c->arena, table, "markers");
  const cJSON *shared_prefixes = qs_json_at(table, "sharedPrefixes"), *shared;
  cJSON_ArrayForEach(shared, shared_prefixes) {
    if (!qs_equal(qs_resolve(c->resolver, qs_table_path(c, shared->string)).path, prefix)) continue;
    parts = qs_json_strings(c->arena, shared_prefixes, shared->string);
    markers.count = 0;
  }
  for (size_t i = 0; i < markers.count; i++) {
    if (qs_look(c->resolver, qs_path_join(c->arena, prefix, markers.items[i])).type != QS_FOLDER)
      continue;
    qs_add_system_path(c, prefix, LABEL);
    return;
  }
  for (size_t i = 0; i < parts.count; i++) {
    const char *part = qs_path_join(c->arena, prefix, parts.items[i]);
    if (qs_path_within(qs_resolve(c->resolver, part).path, prefix))
      qs_add_system_path(c, part, LABEL);
  }
}

/* Installers put symlinks in folders such as ~/.local/bin, and the programs elsewhere. */
static void add_linked_programs(qs_compiler *c, const char *folder) {
  qs_strings names = c->resolver->disk->list(c->resolver->disk, c->arena, folder, QS_LINKS);
  for (size_t i = 0; i < names.count && i < MOST_LINKED_PROGRAMS; i++) {
    const char *link = qs_path_join(c->arena, folder, names.items[i]);
    qs_resolved program = qs_resolve(c->resolver, link);
    if (program.entry.type != QS_FILE || !program.entry.executable) continue;
    if (is_readable(c, program.path) && program.links.count == 1) continue;
    const char *bin = qs_path_parent(c->arena, program.path);
    if (qs_equal(qs_path_name(bin), "bin")) qs_add_prefix(c, bin);
    qs_add_system_path(c, link, LABEL);
  }
}

static void add_managers(qs_compiler *c, const cJSON *table, const qs_strings *folders) {
  const cJSON *managers = qs_json_at(table, "managers"), *manager;
  cJSON_ArrayForEach(manager, managers) {
    const char *root = qs_table_path(c, qs_json_text(manager, "onPath"));
    bool used = false;
    for (size_t i = 0; root && !used && i < folders->count; i++)
      used = qs_path_within(folders->items[i], root);
    if (!used) continue;
    qs_strings paths = qs_table_paths(c, manager, "read");
    for (size_t i = 0; i < paths.count; i++) qs_add_system_path(c, paths.items[i], LABEL);
  }
}

static void add_certificates(qs_compiler *c) {
  const cJSON *table = qs_json_at(c->facts->tables, "environment");
  qs_strings names = qs_json_strings(c->arena, table, "certificates");
  for (size_t i = 0; i < names.count; i++) {
    const char *path = qs_environment_get(&c->out->environment, names.items[i]);
    path = qs_inner_path(c->resolver, path);
    if (path && path[0] == '/') qs_add_system_path(c, path, names.items[i]);
  }
}

void qs_compile_toolchains(qs_compiler *c) {
  const cJSON *table = qs_json_at(c->facts->tables, "toolchains");
  qs_strings folders =
      qs_search_folders(c->resolver, qs_environment_get(&c->out->environment, "PATH"));
  add_managers(c, table, &folders);
  for (size_t i = 0; i < folders.count; i++) {
    qs_resolved folder = qs_resolve(c->resolver, folders.items[i]);
    if (folder.entry.type != QS_FOLDER) continue;
    bool was_readable = is_readable(c, folder.path);
    qs_add_system_path(c, folders.items[i], LABEL);
    if (!is_readable(c, folder.path) || qs_folder_verdict(c->policy, folder.path, true).allowed)
      continue;
    qs_add_prefix(c, folder.path);
    if (!was_readable) add_linked_programs(c, folder.path);
  }
  add_certificates(c);
}
