#include "store/audit_table.h"

#include "base/text.h"

/* How much is inserted between two checks of the file's size. */
enum { CHECK_EVERY_BYTES = 16 << 10 };

static const char *const migrations[] = {
    "CREATE TABLE entries (id INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL, "
    "session TEXT, entry TEXT NOT NULL);"
    "CREATE INDEX entries_by_session ON entries (session)",
};

const qs_schema qs_audit_schema = {"the audit log", 0x51534131 /* QSA1 */, QS_COUNT(migrations),
                                   migrations, NULL};

static int used_bytes(sqlite3 *connection, int64_t *bytes) {
  int64_t pages = 0, unused = 0, size = 0;
  int result = qs_sql_integer(connection, "PRAGMA page_count", &pages);
  if (result == SQLITE_OK) result = qs_sql_integer(connection, "PRAGMA freelist_count", &unused);
  if (result == SQLITE_OK) result = qs_sql_integer(connection, "PRAGMA page_size", &size);
  *bytes = (pages - unused) * size;
  return result;
}

/* Freed pages are used again, so the file stops growing. The last eighth is left for what comes
 * before the next check. */
static int drop_oldest(sqlite3 *connection, int64_t most_bytes) {
  static const char sql[] = "DELETE FROM entries WHERE id <= (SELECT min(id) FROM entries) + "
                            "((SELECT max(id) FROM entries) - (SELECT min(id) FROM entries)) / 32";
  for (;;) {
    int64_t bytes = 0;
    int result = used_bytes(connection, &bytes);
    if (result != SQLITE_OK || bytes <= most_bytes - most_bytes / 8) return result;
    result = sqlite3_exec(connection, sql, NULL, NULL, NULL);
    if (result != SQLITE_OK || sqlite3_changes(connection) == 0) return result;
  }
}

#define REPLACED_ID                                                                                \
  "(SELECT id FROM entries WHERE session IS ? AND entry = ? ORDER BY id DESC LIMIT 1)"

/* If the replaced entry is the newest, its id is given out again, so that ids have no gap. */
static int drop_replaced(sqlite3 *connection, const qs_audit_entry *entry) {
  static const char *const steps[] = {
      "UPDATE sqlite_sequence SET seq = seq - 1 WHERE name = 'entries' AND seq = " REPLACED_ID,
      "DELETE FROM entries WHERE id = " REPLACED_ID,
  };
  int result = SQLITE_OK;
  for (size_t i = 0; i < QS_COUNT(steps) && result == SQLITE_OK; i++) {
    sqlite3_stmt *step = NULL;
    result = sqlite3_prepare_v2(connection, steps[i], -1, &step, NULL);
    if (result != SQLITE_OK) break;
    sqlite3_bind_text(step, 1, entry->session, -1, SQLITE_STATIC);
    sqlite3_bind_text(step, 2, entry->replaces, -1, SQLITE_STATIC);
    sqlite3_step(step);
    result = sqlite3_finalize(step);
  }
  return result;
}

int qs_audit_insert(sqlite3 *connection, void *context) {
  const qs_audit_batch *batch = context;
  sqlite3_stmt *insert = NULL;
  size_t unchecked = 0;
  int result = sqlite3_prepare_v2(
      connection, "INSERT INTO entries (time, session, entry) VALUES (?, ?, ?)", -1, &insert, NULL);
  for (const qs_audit_entry *entry = batch->first; entry && result == SQLITE_OK;
       entry = entry->next) {
    if (entry->replaces) result = drop_replaced(connection, entry);
    if (result != SQLITE_OK) break;
    sqlite3_bind_int64(insert, 1, entry->time);
    sqlite3_bind_text(insert, 2, entry->session, -1, SQLITE_STATIC);
    sqlite3_bind_text(insert, 3, entry->text, -1, SQLITE_STATIC);
    sqlite3_step(insert);
    result = sqlite3_reset(insert);
    unchecked += entry->size;
    if (result == SQLITE_OK && (unchecked >= CHECK_EVERY_BYTES || !entry->next)) {
      result = drop_oldest(connection, batch->most_bytes);
      unchecked = 0;
    }
  }
  sqlite3_finalize(insert);
  return result;
}

/* An entry that is no JSON object is left out. */
static void add_row(cJSON *entries, sqlite3_stmt *row) {
  cJSON *entry = cJSON_Parse((const char *)sqlite3_column_text(row, 2));
  if (!cJSON_IsObject(entry) ||
      !cJSON_AddNumberToObject(entry, "id", sqlite3_column_double(row, 0)) ||
      !cJSON_AddNumberToObject(entry, "time", sqlite3_column_double(row, 1)) ||
      !cJSON_AddItemToArray(entries, entry))
    cJSON_Delete(entry);
}

int qs_audit_select(sqlite3 *connection, void *context) {
  const qs_audit_reading *reading = context;
  const qs_audit_query *query = reading->query;
  cJSON *entries = cJSON_GetObjectItemCaseSensitive(reading->page, "entries");
  const char *sql =
      query->session
          ? "SELECT id, time, entry FROM entries WHERE id < ? AND session = ? ORDER BY id DESC"
          : "SELECT id, time, entry FROM entries WHERE id < ? ORDER BY id DESC";
  sqlite3_stmt *select = NULL;
  int result = sqlite3_prepare_v2(connection, sql, -1, &select, NULL);
  if (result != SQLITE_OK) return result;
  sqlite3_bind_int64(select, 1, query->before ? query->before : INT64_MAX);
  if (query->session) sqlite3_bind_text(select, 2, query->session, -1, SQLITE_STATIC);
  double last = 0;
  for (int count = 0; sqlite3_step(select) == SQLITE_ROW;) {
    const char *text = (const char *)sqlite3_column_text(select, 2);
    if (query->skip && text && qs_starts_with(text, query->skip)) continue;
    if (count++ == query->limit) {
      cJSON_AddNumberToObject(reading->page, "next", last);
      break;
    }
    last = sqlite3_column_double(select, 0);
    add_row(entries, select);
  }
  return sqlite3_finalize(select);
}
