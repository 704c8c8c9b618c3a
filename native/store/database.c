#include "store/database.h"

#include <assert.h>
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

#include "policy/windows_path.h"

/* Our own result codes, which SQLite's never collide with. */
enum {
  NOT_A_FILE = -1,
  FOREIGN = -2,
  NEWER = -3,
  MUST_WRITE = -4,
  OS_ERROR = -5,
  MUST_CREATE = -6
};

/* Others may look into a file that is being created, and must not make that fail. */
enum { CREATE_WAIT_MS = 200 };

typedef struct {
  qs_database *db;
  bool write;
  qs_database_work *work;
  void *context;
  int os_error;
  bool creating;
} transaction;

int qs_sql_integer(sqlite3 *connection, const char *sql, int64_t *value) {
  sqlite3_stmt *statement = NULL;
  int result = sqlite3_prepare_v2(connection, sql, -1, &statement, NULL);
  if (result != SQLITE_OK) return result;
  *value = sqlite3_step(statement) == SQLITE_ROW ? sqlite3_column_int64(statement, 0) : 0;
  return sqlite3_finalize(statement);
}

static int execute(const qs_database *db, const char *sql) {
  return sqlite3_exec(db->connection, sql, NULL, NULL, NULL);
}

bool qs_database_in_memory(const qs_database *db) {
  return qs_equal(db->path, QS_IN_MEMORY);
}

void qs_database_close(qs_database *db) {
  sqlite3_close_v2(db->connection);
  db->connection = NULL;
}

static bool same_stamp(const qs_stamp *a, const qs_stamp *b) {
  return a->kind == b->kind && a->device == b->device && a->inode == b->inode &&
         a->size == b->size && a->changed_ns == b->changed_ns;
}

/* SQLite's own handler backs off to long sleeps, and starves beside a busy writer. */
static int wait_for_lock(void *context, int waited_ms) {
  const qs_database *db = context;
  if (waited_ms >= db->wait_ms) return 0;
  sqlite3_sleep(1);
  return 1;
}

/* Whether a missing or empty file may not simply be taken for a new one. */
static bool needs_restoring(const transaction *t) {
  return t->db->schema->restore && !t->creating && !qs_database_in_memory(t->db);
}

/* Leaves no connection if there is no file to read. */
static int open_file(transaction *t) {
  qs_database *db = t->db;
  if (!qs_database_in_memory(db)) {
    /* A connection would not notice that its file was replaced, or copied over. */
    qs_stamp before = db->stamp;
    t->os_error = qs_file_stamp(db->path, &db->stamp);
    if (!same_stamp(&before, &db->stamp) || db->stamp.kind != QS_STAMP_FILE) qs_database_close(db);
    if (t->os_error) return OS_ERROR;
    if (db->stamp.kind == QS_STAMP_OTHER) return NOT_A_FILE;
    bool missing = db->stamp.kind == QS_STAMP_MISSING;
    if (missing && needs_restoring(t) && (t->write || qs_database_was_set_aside(db)))
      return MUST_CREATE;
    if (missing && !t->write) return SQLITE_OK;
    /* SQLite would take a file of one byte for an empty one, and overwrite it. */
    if (db->stamp.size == 1) return SQLITE_NOTADB;
  }
  if (db->connection) return SQLITE_OK;
  int flags = SQLITE_OPEN_READWRITE | (t->write ? SQLITE_OPEN_CREATE : 0);
  int result = sqlite3_open_v2(db->path, &db->connection, flags, NULL);
  return result == SQLITE_OK ? sqlite3_busy_handler(db->connection, wait_for_lock, db) : result;
}

static int migrate(const qs_database *db, int from) {
  const qs_schema *schema = db->schema;
  char header[96];
  assert(from >= 0 && from < schema->version);
  int result = SQLITE_OK;
  for (int step = from; step < schema->version && result == SQLITE_OK; step++)
    result = execute(db, schema->migrations[step]);
  snprintf(header, sizeof header, "PRAGMA application_id = %d; PRAGMA user_version = %d",
           schema->application_id, schema->version);
  return result == SQLITE_OK ? execute(db, header) : result;
}

static int check_version(const transaction *t) {
  qs_database *db = t->db;
  int64_t id = 0, version = 0, tables = 0;
  int result = qs_sql_integer(db->connection, "PRAGMA application_id", &id);
  if (result == SQLITE_OK) result = qs_sql_integer(db->connection, "PRAGMA user_version", &version);
  if (result == SQLITE_OK)
    result = qs_sql_integer(db->connection, "PRAGMA data_version", &db->data_version);
  if (result == SQLITE_OK && id == 0)
    result = qs_sql_integer(db->connection, "SELECT count(*) FROM sqlite_schema", &tables);
  if (result != SQLITE_OK) return result;
  if (id != db->schema->application_id && (id != 0 || tables > 0)) return FOREIGN;
  db->newer = version > db->schema->version;
  if (db->newer) return t->write ? NEWER : SQLITE_OK;
  if (version < 0 || (version == 0) != (id == 0)) return SQLITE_CORRUPT;
  /* Only with the write lock is it certain that nobody is creating the file. */
  if (version == 0 && needs_restoring(t)) return t->write ? SQLITE_CORRUPT : MUST_WRITE;
  db->empty = version == 0 && !t->write;
  if (version == db->schema->version || db->empty) return SQLITE_OK;
  return t->write ? migrate(db, (int)version) : MUST_WRITE;
}

static int attempt(transaction *t) {
  qs_database *db = t->db;
  db->empty = db->newer = db->damaged = false;
  int result = open_file(t);
  if (result == SQLITE_OK && !db->connection) {
    db->empty = true;
    return SQLITE_OK;
  }
  /* A write takes its whole lock at once, so that it waits only once. */
  if (result == SQLITE_OK) result = execute(db, t->write ? "BEGIN EXCLUSIVE" : "BEGIN");
  if (result == SQLITE_OK) result = check_version(t);
  if (result == SQLITE_OK && !db->empty) result = t->work(db->connection, t->context);
  if (result == SQLITE_OK) result = execute(db, "COMMIT");
  if (result == SQLITE_OK) return result;
  /* SQLite does not note the errno of every failed write, but leaves it in place. */
  int last_errno = errno;
  if (result == SQLITE_FULL) t->os_error = ENOSPC;
  if (result == SQLITE_IOERR || result == SQLITE_CANTOPEN) {
    t->os_error = qs_file_errno(sqlite3_system_errno(db->connection));
    if (!t->os_error) t->os_error = QS_ON_WINDOWS ? 0 : qs_file_errno(last_errno);
  }
  if (db->connection) execute(db, "ROLLBACK");
  if (!qs_database_in_memory(db)) qs_database_close(db);
  return result;
}

/* SQLITE_ERROR is a missing table or column. */
static bool is_damage(const qs_database *db, int result) {
  return !db->newer && !qs_database_in_memory(db) &&
         (result == SQLITE_CORRUPT || result == SQLITE_NOTADB || result == SQLITE_ERROR);
}

static const char *set_aside_name(qs_arena *arena, const qs_database *db, unsigned number) {
  return qs_arena_format(arena, "%s.damaged-%u", db->path, number);
}

static unsigned count_set_aside(qs_arena *arena, const qs_database *db) {
  unsigned count = 0;
  qs_stamp stamp;
  while (!qs_file_stamp(set_aside_name(arena, db, count + 1), &stamp) &&
         stamp.kind != QS_STAMP_MISSING)
    count++;
  return count;
}

const char *qs_database_set_aside_file(qs_arena *arena, const qs_database *db) {
  unsigned count = qs_database_in_memory(db) ? 0 : count_set_aside(arena, db);
  return count ? set_aside_name(arena, db, count) : NULL;
}

bool qs_database_was_set_aside(const qs_database *db) {
  qs_arena arena = {0};
  bool found = qs_database_set_aside_file(&arena, db) != NULL || arena.failed;
  qs_arena_free(&arena);
  return found;
}

/* Renames the file and its journals. Returns 0 or an errno. */
static int set_aside(const qs_database *db) {
  static const char *const journals[] = {"-journal", "-wal", "-shm"};
  qs_arena arena = {0};
  const char *name = set_aside_name(&arena, db, count_set_aside(&arena, db) + 1);
  /* The journals go first: one that stayed behind would be played into the next file. */
  for (size_t i = 0; i < QS_COUNT(journals); i++)
    qs_file_rename(qs_arena_format(&arena, "%s%s", db->path, journals[i]),
                   qs_arena_format(&arena, "%s%s", name, journals[i]));
  int error = arena.failed ? ENOMEM : qs_file_rename(db->path, name);
  qs_arena_free(&arena);
  return error;
}

static int attempt_with_needed_lock(transaction *t) {
  int result = attempt(t);
  if (result != MUST_WRITE) return result;
  t->write = true;
  return attempt(t);
}

/* The caller holds the folder's lock. A failure leaves no empty file, which would be damage. */
static int create(transaction *t) {
  qs_database *db = t->db;
  transaction creation = {db, true, db->schema->restore, t->context, 0, true};
  int wait_ms = db->wait_ms;
  if (wait_ms < CREATE_WAIT_MS) db->wait_ms = CREATE_WAIT_MS;
  int result = attempt(&creation);
  db->wait_ms = wait_ms;
  t->os_error = creation.os_error;
  qs_stamp left;
  sqlite3_vfs *files = sqlite3_vfs_find(NULL);
  if (result == SQLITE_OK)
    qs_file_make_private(db->path);
  else if (files && !qs_file_stamp(db->path, &left) && left.kind == QS_STAMP_FILE && !left.size)
    files->xDelete(files, db->path, 0);
  return result;
}

/* Sets the file aside, and restores what it can. If that fails the file is put back, since it is
 * the only copy of what is still good. */
static int replace_damaged(transaction *t, int damage) {
  qs_database *db = t->db;
  t->os_error = set_aside(db);
  int result = t->os_error ? damage : db->schema->restore ? create(t) : SQLITE_OK;
  db->damaged = result != SQLITE_OK;
  qs_arena arena = {0};
  qs_stamp now;
  const char *aside = db->damaged ? qs_database_set_aside_file(&arena, db) : NULL;
  if (aside && !qs_file_stamp(db->path, &now) && now.kind == QS_STAMP_MISSING)
    qs_file_rename(aside, db->path);
  qs_arena_free(&arena);
  return result;
}

static int recover(transaction *t) {
  qs_database *db = t->db;
  intptr_t lock = qs_folder_lock(db->path);
  /* Another process may have found the same, and put a sound file here since. */
  int result = attempt_with_needed_lock(t);
  if (result == MUST_CREATE || is_damage(db, result)) {
    result = result == MUST_CREATE ? create(t) : replace_damaged(t, result);
    if (result == SQLITE_OK) result = attempt(t);
  }
  qs_folder_unlock(lock);
  return result;
}

static bool describe_failure(const transaction *t, int result, qs_error *err) {
  const char *what = t->db->schema->what, *path = t->db->path;
  int cause = t->os_error;
  if (result == NOT_A_FILE)
    return qs_fail_field(err, "path", "%.700s is a folder or a device. Name a file for %s.", path,
                         what);
  if (result == FOREIGN)
    return qs_fail_field(
        err, "path", "%.700s is another program's database, and is left alone. Name a file for %s.",
        path, what);
  if (result == NEWER)
    return qs_fail(err, QS_PERMISSION_DENIED,
                   "A newer version wrote %s in %.700s, so this one changes nothing there. Update "
                   "the app, or move that file away.",
                   what, path);
  bool full = cause == ENOSPC || cause == EFBIG;
  const char *reason = t->db->damaged          ? "the file is damaged, and cannot be replaced"
                       : cause == ENOSPC       ? "the disk is full"
                       : cause                 ? strerror(cause)
                       : result == SQLITE_BUSY ? "another process keeps the file locked"
                                               : sqlite3_errstr(result);
  const char *way_out = full                    ? "Free some space, and try again"
                        : result == SQLITE_BUSY ? "Try again when that process has ended"
                                                : "Check that this user may write the file and its "
                                                  "folder";
  qs_fail(err, QS_EXECUTION_FAILED, "Could not %s %s in %.700s: %s. %s.",
          t->write ? "save" : "read", what, path, reason, way_out);
  err->os_error = cause;
  return false;
}

static bool run(transaction t, qs_error *err) {
  int result = attempt_with_needed_lock(&t);
  if (result == MUST_CREATE || is_damage(t.db, result)) result = recover(&t);
  t.db->locked = result == SQLITE_BUSY;
  return result == SQLITE_OK || describe_failure(&t, result, err);
}

bool qs_database_read(qs_database *db, qs_database_work *work, void *context, qs_error *err) {
  return run((transaction){db, false, work, context, 0, false}, err);
}

bool qs_database_write(qs_database *db, qs_database_work *work, void *context, qs_error *err) {
  return run((transaction){db, true, work, context, 0, false}, err);
}

bool qs_database_unchanged(qs_database *db) {
  qs_stamp now;
  int64_t version = 0;
  if (qs_database_in_memory(db)) return db->connection != NULL;
  if (qs_file_stamp(db->path, &now) != 0 || !same_stamp(&now, &db->stamp)) return false;
  if (!db->connection) return now.kind == QS_STAMP_MISSING;
  /* Two writes within one tick of the clock have the same stamp. */
  int wait_ms = db->wait_ms;
  db->wait_ms = 0;
  int result = qs_sql_integer(db->connection, "PRAGMA data_version", &version);
  db->wait_ms = wait_ms;
  return result == SQLITE_OK && version == db->data_version;
}
