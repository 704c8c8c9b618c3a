/* One SQLite file with a schema version. It is opened on demand, migrated when it is older, and
 * renamed to PATH.damaged-N ("set aside") when it is damaged.
 *
 * It keeps a rollback journal, not a write-ahead log. So it holds no lock between transactions,
 * maps no memory, is one file at rest, and can be read on a full or read-only disk. */
#ifndef QS_STORE_DATABASE_H
#define QS_STORE_DATABASE_H

#include "base/arena.h"
#include "os/store_files.h"
#include "sqlite3.h"

#define QS_IN_MEMORY ":memory:"

/* The body of a transaction. Returns an SQLite result code, which is SQLITE_CORRUPT if the stored
 * content is invalid. */
typedef int qs_database_work(sqlite3 *connection, void *context);

typedef struct {
  const char *what; /* for messages, as in "the settings" */
  int application_id;
  int version;
  const char *const *migrations; /* the SQL at index n leads from version n to n + 1 */
  /* Set this where a loss must not pass for a first run. It fills each new file, and is given the
   * context of the transaction that found none, or a damaged one. Files are then created only under
   * the folder's lock, so an empty file that nobody has locked counts as damaged. */
  qs_database_work *restore;
} qs_schema;

/* Only one thread may use a database at a time. Set the first three members, and zero the rest. */
typedef struct {
  const qs_schema *schema;
  const char *path; /* absolute, or QS_IN_MEMORY */
  int wait_ms;      /* how long to wait for another connection's lock */

  /* What the last transaction found. */
  bool empty;   /* there was nothing to read, so the work was not called */
  bool newer;   /* a later version wrote the file, which is only ever read */
  bool damaged; /* the file is damaged, and could not be replaced */
  bool locked;  /* another connection kept its lock for longer than `wait_ms` */

  sqlite3 *connection;
  qs_stamp stamp;
  int64_t data_version;
} qs_database;

/* Each of these runs `work` in one transaction. On failure it is rolled back, and false is returned
 * with `err` set. If the file turns out to be damaged, it is set aside and `work` may run again on
 * a new one. A read creates a file only to restore it, and neither creates its folder. */
bool qs_database_read(qs_database *db, qs_database_work *work, void *context, qs_error *err);
bool qs_database_write(qs_database *db, qs_database_work *work, void *context, qs_error *err);

/* Returns true only if the file is certain to be as the last transaction found it. It waits for no
 * lock. */
bool qs_database_unchanged(qs_database *db);

/* Closes the file until the next transaction. A database in memory is lost. */
void qs_database_close(qs_database *db);

bool qs_database_in_memory(const qs_database *db);

/* Returns, in `arena`, the path of the last damaged file that was set aside and is still there, or
 * NULL. It reads only `db->path`, so any thread may call it. */
const char *qs_database_set_aside_file(qs_arena *arena, const qs_database *db);

/* Returns whether qs_database_set_aside_file would find a file. */
bool qs_database_was_set_aside(const qs_database *db);

/* Runs a statement and stores the integer in its first row, or 0 if it gives no row. Returns an
 * SQLite result code. */
int qs_sql_integer(sqlite3 *connection, const char *sql, int64_t *value);

#endif
