#include "made_up.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* A folder ends with a slash, and a symlink is "path>target". */
static const char *const entries[] = {
    "/usr/bin/",          "/etc/hosts",        "/tmp/a/b/",          "/bin>usr/bin",
    "/home/li/.ssh/id",   "/home/li/app/.env", "/home/li/app/data/", "/home/li/notes",
    "/home/li/short>app", "/state/temp/",      "/state/cache/",      "/opt/helper"};

static qs_entry look(const qs_disk *disk, qs_arena *arena, const char *path) {
  (void)disk;
  (void)arena;
  size_t length = qs_equal(path, "/") ? 0 : strlen(path);
  for (size_t i = 0; i < QS_COUNT(entries); i++) {
    if (strncmp(entries[i], path, length) != 0) continue;
    const char *rest = entries[i] + length;
    if (*rest == '>') return (qs_entry){.type = QS_LINK, .target = rest + 1};
    if (!*rest || *rest == '/') return (qs_entry){.type = *rest ? QS_FOLDER : QS_FILE};
  }
  return (qs_entry){.type = QS_MISSING};
}

static const char *read_nothing(const qs_disk *disk, qs_arena *arena, const char *path) {
  (void)disk;
  (void)arena;
  (void)path;
  return NULL;
}

static qs_strings list(const qs_disk *disk, qs_arena *arena, const char *path, qs_listing wanted) {
  (void)disk;
  qs_strings names = {0};
  if (wanted == QS_ALL_NAMES && qs_equal(path, "/home/li/app"))
    qs_strings_add(arena, &names, ".env");
  if (wanted == QS_ALL_NAMES && qs_equal(path, "/tmp/a")) qs_strings_add(arena, &names, "b");
  return names;
}

static bool minds_case(const qs_disk *disk, const char *folder) {
  (void)disk;
  (void)folder;
  return false;
}

const qs_disk made_up_disk = {look, read_nothing, list, minds_case, false};

cJSON *read_tables(void) {
  static const char *const names[] = {"defaults",    "system", "toolchains",
                                      "environment", "caches", "protected"};
  static char text[65536];
  cJSON *tables = cJSON_CreateObject();
  for (size_t i = 0; i < QS_COUNT(names); i++) {
    snprintf(text, sizeof text, "config/%s.json", names[i]);
    FILE *file = fopen(text, "r");
    if (!file) {
      cJSON_Delete(tables);
      return NULL;
    }
    size_t size = fread(text, 1, sizeof text, file);
    fclose(file);
    cJSON_AddItemToObject(tables, names[i], cJSON_ParseWithLength(text, size));
  }
  return tables;
}

qs_host_facts made_up_facts(const cJSON *tables) {
  return (qs_host_facts){.tables = tables,
                         .system = qs_json_at(qs_json_at(tables, "system"), "linux"),
                         .home = "/home/li",
                         .workspace = "/home/li/short",
                         .temp = "/state/temp",
                         .layer = "/state/cache",
                         .layer_kind = QS_LAYER_MOUNTED};
}
