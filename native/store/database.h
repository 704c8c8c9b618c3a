/* One SQLite file with a version: opened on demand, migrated, and set aside when damaged.
 *
 * It keeps a rollback journal, not a write-ahead log. So it holds no lock between transactions,
 * maps no memory, is one file at rest, and can be read on a full or read-only disk. */
#ifndef QS_STORE_DATABASE_H
#define QS_STORE_DATABASE_H

#include "base/arena.h"
#include "os/store_files.h"
#include "sqlite3.h"

#define QS_IN_MEMORY ":memory:"

typedef struct {
  const char *what; /* for messages, as in "the settings" */
  int application_id;
  int version;
  const char *const *migrations; /* the SQL at index n leads from version n to n + 1 */
} qs_schema;

/* For one thread at a time. Set the first three members, and zero the rest. */
typedef struct {
  const qs_schema *schema;
  const char *path; /* absolute, or QS_IN_MEMORY */
  int wait_ms;      /* how long to wait for another connection's lock */

  /* What the last transaction found. */
  bool empty;   /* there was nothing to read, so the work was not called */
  bool newer;   /* a later version wrote the file, which is only ever read */
  bool damaged; /* and it could not be set aside */

  sqlite3 *connection;
  qs_stamp stamp;
  int64_t data_version;
} qs_database;

/* Returns SQLite's result code, or SQLITE_CORRUPT for content that makes no sense. */
typedef int qs_database_work(sqlite3 *connection, void *context);

/* Each runs `work` in one transaction, of which nothing is left after a failure. If the file turns
 * out damaged it is set aside, and `work` may run again on a new one. Only a write makes the file,
 * and neither makes its folder. */
bool qs_database_read(qs_database *db, qs_database_work *work, void *context, qs_error *err);
bool qs_database_write(qs_database *db, qs_database_work *work, void *context, qs_error *err);

/* Whether the file is certain to be as the last transaction found it. It waits for no lock. */
bool qs_database_unchanged(qs_database *db);

/* Closes the file until the next transaction. A database in memory is lost. */
void qs_database_close(qs_database *db);

bool qs_database_in_memory(const qs_database *db);

/* The path of the last damaged file that was set aside and is still there, or NULL. It reads only
 * `db->path`, so any thread may call it. */
const char *qs_database_set_aside_file(qs_arena *arena, const qs_database *db);

/* Runs a statement that gives one integer. */
int qs_sql_integer(sqlite3 *connection, const char *sql, int64_t *value);

#endif
