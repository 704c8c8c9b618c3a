#include "store/settings_table.h"

#include <errno.h>
#include <stdlib.h>

#include "base/text.h"
#include "policy/config.h"

/* The key of a row that stands in the place of a lost mode. Earlier versions pass over it. */
#define MODE_LOST "modeLost"

static const char *const migrations[] = {
    "CREATE TABLE settings (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID",
};

static int execute(sqlite3 *connection, const char *sql) {
  return sqlite3_exec(connection, sql, NULL, NULL, NULL);
}

/* Adds what is good in one row to `stored`. Returns SQLITE_CORRUPT if that is not all of it. */
static int read_row(qs_settings_transaction *t, const char *key, const char *text) {
  /* Only errno tells a lack of memory from damage, for which the file would be set aside. */
  errno = 0;
  cJSON *value = cJSON_ParseWithOpts(text, NULL, true);
  if (!value && errno == ENOMEM) return SQLITE_NOMEM;
  qs_code code = qs_values_add_stored(t->stored, key, value, t->names);
  cJSON_Delete(value);
  return code == QS_OK ? SQLITE_OK : code == QS_INVALID_CONFIG ? SQLITE_CORRUPT : SQLITE_NOMEM;
}

/* A row with an unknown key is left alone. Sets `damaged` for a bad value, and reads on. */
static int read_rows(sqlite3 *connection, qs_settings_transaction *t, bool *damaged) {
  sqlite3_stmt *select = NULL;
  int row = SQLITE_OK;
  int result = sqlite3_prepare_v2(connection, "SELECT key, value FROM settings", -1, &select, NULL);
  if (result != SQLITE_OK) return result;
  while (row != SQLITE_NOMEM && sqlite3_step(select) == SQLITE_ROW) {
    const char *key = (const char *)sqlite3_column_text(select, 0);
    if (!key) continue;
    /* Either row means a lost mode, unless a good one turns up. */
    if (qs_equal(key, MODE_LOST) || qs_equal(key, qs_option_key(QS_MODE))) t->mode_lost = true;
    if (!qs_json_at(t->defaults, key)) continue;
    row = read_row(t, key, (const char *)sqlite3_column_text(select, 1));
    if (row == SQLITE_CORRUPT) *damaged = true;
  }
  result = sqlite3_finalize(select);
  return row == SQLITE_NOMEM ? row : result;
}

static int on_check_result(void *sound, int count, char **columns, char **names) {
  (void)names;
  *(bool *)sound = count == 1 && columns[0] && qs_equal(columns[0], "ok");
  return 0;
}

int qs_settings_load(sqlite3 *connection, void *context) {
  qs_settings_transaction *t = context;
  bool sound = false, damaged = false;
  cJSON_Delete(t->stored);
  t->stored = cJSON_CreateObject();
  t->mode_lost = false;
  int result = t->stored ? read_rows(connection, t, &damaged) : SQLITE_NOMEM;
  if (result == SQLITE_OK)
    result = sqlite3_exec(connection, "PRAGMA quick_check(1)", on_check_result, &sound, NULL);
  /* In a file that is not sound, the mode's row may be among those that are gone. */
  t->mode_lost = (t->mode_lost || !sound) && !qs_json_at(t->stored, qs_option_key(QS_MODE));
  if (damaged && !qs_values_close_gaps(t->stored)) return SQLITE_NOMEM;
  return result == SQLITE_OK && (damaged || !sound) ? SQLITE_CORRUPT : result;
}

/* `values` may be NULL. */
static int write_rows(sqlite3 *connection, const cJSON *values, bool mode_lost) {
  sqlite3_stmt *insert = NULL;
  int result =
      sqlite3_prepare_v2(connection, "REPLACE INTO settings VALUES (?, ?)", -1, &insert, NULL);
  for (const cJSON *value = values ? values->child : NULL; value && result == SQLITE_OK;
       value = value->next) {
    char *text = cJSON_PrintUnformatted(value);
    sqlite3_bind_text(insert, 1, value->string, -1, SQLITE_STATIC);
    result = text ? sqlite3_bind_text(insert, 2, text, -1, free) : SQLITE_NOMEM;
    if (result == SQLITE_OK) sqlite3_step(insert);
    if (result == SQLITE_OK) result = sqlite3_reset(insert);
  }
  sqlite3_finalize(insert);
  if (result != SQLITE_OK) return result;
  return execute(connection, mode_lost ? "REPLACE INTO settings VALUES ('" MODE_LOST "', 'true')"
                                       : "DELETE FROM settings WHERE key = '" MODE_LOST "'");
}

int qs_settings_save(sqlite3 *connection, void *context) {
  qs_settings_transaction *t = context;
  int result = qs_settings_load(connection, t);
  if (result == SQLITE_OK && t->replace) result = execute(connection, "DELETE FROM settings");
  if (result != SQLITE_OK) return result;
  return write_rows(connection, t->changes,
                    t->mode_lost && !qs_json_at(t->changes, qs_option_key(QS_MODE)));
}

/* Fills a new file with what the last load saved from a damaged one. If nothing was loaded, a file
 * that was set aside tells damage from a first run. */
static int restore(sqlite3 *connection, void *context) {
  const qs_settings_transaction *t = context;
  return write_rows(connection, t->stored,
                    t->stored ? t->mode_lost : qs_database_was_set_aside(t->db));
}

const qs_schema qs_settings_schema = {"the settings", 0x51535331 /* QSS1 */, QS_COUNT(migrations),
                                      migrations, restore};
