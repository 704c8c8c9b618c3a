/* The settings' table and its SQL. Only what the user has set is stored, so the rest follows the
 * defaults of the running version. */
#ifndef QS_STORE_SETTINGS_TABLE_H
#define QS_STORE_SETTINGS_TABLE_H

#include "store/database.h"
#include "store/document.h"

/* What one transaction is given, and what it finds. */
typedef struct {
  const qs_database *db;
  const cJSON *defaults; /* as values */
  const qs_name_converter *names;
  const cJSON *changes; /* the values to save */
  bool replace;         /* saving removes all the others */

  cJSON *stored;  /* the good values in the file, or NULL if unread; the caller deletes it */
  bool mode_lost; /* damage took the mode, and none was set since */
} qs_settings_transaction;

extern const qs_schema qs_settings_schema;

/* Sets `stored` and `mode_lost`. It sets them for a damaged file too, from what can still be read,
 * and then returns SQLITE_CORRUPT. */
qs_database_work qs_settings_load;

/* Loads, and then stores `changes`. */
qs_database_work qs_settings_save;

#endif
