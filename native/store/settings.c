#include "store/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/config.h"
#include "store/database.h"
#include "store/document.h"
#include "store/notes.h"

enum { LOCK_WAIT_MS = 5000, LONGEST_LOGGED_CHANGE = 64 << 10 };

/* Only what the user has set is stored, so the rest follows the defaults of the running version. */
static const char *const migrations[] = {
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
};

static const qs_schema schema = {"the settings", 0x51535331 /* QSS1 */, QS_COUNT(migrations),
                                 migrations};

struct qs_settings {
  qs_database db;
  qs_audit *audit;
  cJSON *defaults;  /* as values */
  char *text;       /* the settings in force */
  bool unreported;  /* `text` is new to the caller */
  bool stale;       /* the file must be read again */
  qs_error failure; /* why the file is not in use; its code is QS_OK if it is */
  char path[];
};

/* What one transaction is given, and what it finds. */
typedef struct {
  const qs_settings *settings;
  const cJSON *changes;
  bool replace;
  cJSON *before, *after; /* all values */
} transaction;

/* A row with an unknown key is left alone. */
static int read_rows(sqlite3 *connection, const cJSON *defaults, cJSON *rows) {
  sqlite3_stmt *select = NULL;
  int parsing = SQLITE_OK;
  int result = sqlite3_prepare_v2(connection, "SELECT key, value FROM settings", -1, &select, NULL);
  if (result != SQLITE_OK) return result;
  while (parsing == SQLITE_OK && sqlite3_step(select) == SQLITE_ROW) {
    const char *key = (const char *)sqlite3_column_text(select, 0);
    if (!key || !qs_json_at(defaults, key)) continue;
    const char *text = (const char *)sqlite3_column_text(select, 1);
    /* Only errno tells a lack of memory from damage, for which the file would be set aside. */
    errno = 0;
    cJSON *value = cJSON_ParseWithOpts(text, NULL, true);
    if (cJSON_AddItemToObject(rows, key, value)) continue;
    parsing = value || errno == ENOMEM ? SQLITE_NOMEM : SQLITE_CORRUPT;
    cJSON_Delete(value);
  }
  result = sqlite3_finalize(select);
  return result == SQLITE_OK ? parsing : result;
}

static int on_check_result(void *sound, int count, char **columns, char **names) {
  (void)names;
  *(bool *)sound = count == 1 && columns[0] && qs_equal(columns[0], "ok");
  return 0;
}

/* Checks the file, and sets `before` to the defaults with the stored values merged in. */
static int load(sqlite3 *connection, void *context) {
  transaction *t = context;
  qs_error err = {0};
  bool sound = false;
  cJSON *rows = cJSON_CreateObject(), *nested = NULL, *values = NULL;
  cJSON_Delete(t->before);
  t->before = NULL;
  int result =
      rows ? sqlite3_exec(connection, "PRAGMA quick_check(1)", on_check_result, &sound, NULL)
           : SQLITE_NOMEM;
  if (result == SQLITE_OK)
    result = sound ? read_rows(connection, t->settings->defaults, rows) : SQLITE_CORRUPT;
  if (result != SQLITE_OK) goto done;
  nested = qs_values_nest(rows);
  if (nested) values = qs_values_of(nested, &err);
  if (values) t->before = cJSON_Duplicate(t->settings->defaults, true);
  if (!qs_values_merge(t->before, values))
    result = err.code == QS_INVALID_CONFIG ? SQLITE_CORRUPT : SQLITE_NOMEM;
done:
  cJSON_Delete(values);
  cJSON_Delete(nested);
  cJSON_Delete(rows);
  return result;
}

static int write_rows(sqlite3 *connection, const cJSON *values) {
  sqlite3_stmt *insert = NULL;
  int result =
      sqlite3_prepare_v2(connection, "REPLACE INTO settings VALUES (?, ?)", -1, &insert, NULL);
  for (const cJSON *value = values->child; value && result == SQLITE_OK; value = value->next) {
    char *text = cJSON_PrintUnformatted(value);
    sqlite3_bind_text(insert, 1, value->string, -1, SQLITE_STATIC);
    result = text ? sqlite3_bind_text(insert, 2, text, -1, free) : SQLITE_NOMEM;
    if (result == SQLITE_OK) sqlite3_step(insert);
    if (result == SQLITE_OK) result = sqlite3_reset(insert);
  }
  sqlite3_finalize(insert);
  return result;
}

/* Stores `changes`, and sets `before` and `after`. */
static int save(sqlite3 *connection, void *context) {
  transaction *t = context;
  int result = load(connection, t);
  if (result == SQLITE_OK && t->replace)
    result = sqlite3_exec(connection, "DELETE FROM settings", NULL, NULL, NULL);
  if (result == SQLITE_OK) result = write_rows(connection, t->changes);
  if (result != SQLITE_OK) return result;
  cJSON_Delete(t->after);
  t->after = cJSON_Duplicate(t->replace ? t->settings->defaults : t->before, true);
  return qs_values_merge(t->after, t->changes) ? SQLITE_OK : SQLITE_NOMEM;
}

static bool adopt(qs_settings *settings, const cJSON *values, qs_error *err) {
  cJSON *nested = qs_values_nest(values);
  char *text = nested ? cJSON_PrintUnformatted(nested) : NULL;
  cJSON_Delete(nested);
  if (!text) return qs_fail_memory(err);
  if (!settings->text || !qs_equal(settings->text, text)) settings->unreported = true;
  free(settings->text);
  settings->text = text;
  return true;
}

static void reload(qs_settings *settings) {
  qs_database *db = &settings->db;
  qs_error failure = {0};
  transaction t = {.settings = settings};
  /* A lock that outlasted one wait must not hold up every command. */
  db->wait_ms = settings->failure.code == QS_OK ? LOCK_WAIT_MS : 0;
  bool read = qs_database_read(db, load, &t, &failure);
  settings->stale = !read || !adopt(settings, db->empty ? settings->defaults : t.before, &failure);
  settings->failure = failure;
  cJSON_Delete(t.before);
}

static bool transact(qs_settings *settings, qs_database_work *work, transaction *t, qs_error *err) {
  qs_database *db = &settings->db;
  settings->stale = true;
  db->wait_ms = LOCK_WAIT_MS;
  errno = qs_database_in_memory(db) ? 0 : qs_file_make_parents(db->path);
  if (errno) return qs_fail_errno(err, "Could not make the folder for %.700s", db->path);
  return qs_database_write(db, work, t, err);
}

static bool is_lack_of_room(int os_error) {
  return os_error == ENOSPC || os_error == EFBIG || os_error == EROFS;
}

/* Reads or creates the file. Returns false if going on would put the defaults in place of settings
 * that may be sound, or would hide a path that can never work. */
static bool first_load(qs_settings *settings) {
  qs_database *db = &settings->db;
  reload(settings);
  if (settings->failure.code != QS_OK) return db->newer || db->damaged;
  if (!db->empty) {
    if (!db->newer && !qs_database_in_memory(db)) qs_file_make_private(db->path);
    return true;
  }
  transaction t = {.settings = settings};
  bool made = transact(settings, load, &t, &settings->failure);
  cJSON_Delete(t.before);
  if (made && !qs_database_in_memory(db)) qs_file_make_private(db->path);
  return made || is_lack_of_room(settings->failure.os_error);
}

qs_settings *qs_settings_open(const char *path, const char *defaults, qs_audit *audit,
                              qs_error *err) {
  size_t size = strlen(path) + 1;
  qs_settings *settings = calloc(1, sizeof *settings + size);
  if (!settings) {
    qs_fail_memory(err);
    return NULL;
  }
  memcpy(settings->path, path, size);
  settings->db = (qs_database){.schema = &schema, .path = settings->path};
  settings->audit = audit;
  cJSON *json = cJSON_Parse(defaults);
  settings->defaults = qs_values_of(json, err);
  cJSON_Delete(json);
  if (settings->defaults && adopt(settings, settings->defaults, err)) {
    if (first_load(settings)) return settings;
    *err = settings->failure;
  }
  qs_settings_close(settings);
  return NULL;
}

const char *qs_settings_poll(qs_settings *settings) {
  if (settings->stale || !qs_database_unchanged(&settings->db)) reload(settings);
  if (!settings->unreported) return NULL;
  settings->unreported = false;
  return settings->text;
}

static bool is_audited(const cJSON *values) {
  return cJSON_IsTrue(qs_json_at(values, qs_option_key(QS_AUDIT_LOGGING)));
}

static void log_change(const qs_settings *settings, const char *action, const transaction *t) {
  if (!is_audited(t->before) && !is_audited(t->after)) return;
  qs_arena arena = {0};
  cJSON *changes = qs_values_compare(t->before, t->after), *change;
  char *text = changes && changes->child ? cJSON_PrintUnformatted(changes) : NULL;
  bool truncated = text && strlen(text) > LONGEST_LOGGED_CHANGE;
  if (truncated) {
    cJSON_ArrayForEach(change, changes) {
      cJSON_DeleteItemFromObjectCaseSensitive(change, "from");
      cJSON_DeleteItemFromObjectCaseSensitive(change, "to");
    }
    free(text);
    text = cJSON_PrintUnformatted(changes);
  }
  if (text)
    qs_audit_add(settings->audit, NULL,
                 qs_arena_format(&arena,
                                 "{\"kind\":\"settings\",\"action\":\"%s\",\"changes\":%s%s}",
                                 action, text, truncated ? ",\"truncated\":true" : ""));
  free(text);
  cJSON_Delete(changes);
  qs_arena_free(&arena);
}

bool qs_settings_change(qs_settings *settings, const char *action, const char *config,
                        qs_error *err) {
  cJSON *json = cJSON_Parse(config), *changes = qs_values_of_update(json, err);
  transaction t = {settings, changes, !qs_equal(action, "update"), NULL, NULL};
  bool saved = changes && transact(settings, save, &t, err);
  if (saved) {
    /* Without memory for this, the next poll reads them from the file. */
    adopt(settings, t.after, err);
    log_change(settings, action, &t);
  }
  cJSON_Delete(t.before);
  cJSON_Delete(t.after);
  cJSON_Delete(changes);
  cJSON_Delete(json);
  return saved;
}

char *qs_settings_notes(qs_settings *settings) {
  qs_arena arena = {0};
  cJSON *notes = cJSON_CreateArray();
  const char *damaged = qs_database_set_aside_file(&arena, &settings->db);
  if (damaged)
    qs_add_status_note(
        notes, "The settings file was damaged, so it was set aside and the defaults applied.",
        qs_arena_format(&arena, "Check the settings. Move or delete %s to dismiss this note.",
                        damaged));
  if (settings->db.newer)
    qs_add_status_note(
        notes,
        qs_arena_format(&arena, "A newer version wrote the settings in %s. %s", settings->path,
                        settings->failure.code == QS_OK
                            ? "Those that this one knows apply, and cannot be changed."
                            : "This one can neither read nor change them."),
        "Update the app, or move that file away.");
  else if (settings->failure.code != QS_OK)
    qs_add_status_note(
        notes, "The settings file is not in use. The last known settings or the defaults apply.",
        settings->failure.message);
  qs_audit_notes(settings->audit, notes);
  char *text = cJSON_PrintUnformatted(notes);
  cJSON_Delete(notes);
  qs_arena_free(&arena);
  return text;
}

void qs_settings_close(qs_settings *settings) {
  if (!settings) return;
  qs_database_close(&settings->db);
  cJSON_Delete(settings->defaults);
  free(settings->text);
  free(settings);
}
