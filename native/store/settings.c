#include "store/settings.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/config.h"
#include "store/notes.h"
#include "store/settings_table.h"

enum { WRITE_WAIT_MS = 5000, OPEN_WAIT_MS = 1000, LONGEST_LOGGED_CHANGE = 64 << 10 };

struct qs_settings {
  qs_database db;
  qs_audit *audit;
  const qs_name_converter *names;
  cJSON *defaults; /* as values */
  char *text;      /* the settings in force */
  qs_settings_state state;
  bool unreported;     /* `text` or `state` is new to the caller */
  bool stale;          /* the file must be read again */
  bool waited_in_vain; /* a lock outlasted a wait, and may still be there */
  qs_error failure;    /* why the file is not in use; its code is QS_OK if it is */
  char path[];
};

static qs_settings_transaction new_transaction(const qs_settings *settings) {
  return (qs_settings_transaction){
      .db = &settings->db, .defaults = settings->defaults, .names = settings->names};
}

/* Returns the defaults with `stored` and `changes` laid over them, or NULL if memory ran out.
 * Either may be NULL. */
static cJSON *all_values(const qs_settings *settings, const cJSON *stored, const cJSON *changes) {
  cJSON *values = cJSON_Duplicate(settings->defaults, true);
  if (qs_values_merge(values, stored) && qs_values_merge(values, changes)) return values;
  cJSON_Delete(values);
  return NULL;
}

static void set_state(qs_settings *settings, qs_settings_state state) {
  if (settings->state != state) settings->unreported = true;
  settings->state = state;
}

/* `values` is NULL if memory ran out. */
static bool adopt(qs_settings *settings, const cJSON *values, qs_settings_state state,
                  qs_error *err) {
  cJSON *nested = values ? qs_values_nest(values) : NULL;
  char *text = nested ? cJSON_PrintUnformatted(nested) : NULL;
  cJSON_Delete(nested);
  if (!text) return qs_fail_memory(err);
  if (!settings->text || !qs_equal(settings->text, text)) settings->unreported = true;
  free(settings->text);
  settings->text = text;
  set_state(settings, state);
  return true;
}

static void reload(qs_settings *settings, int wait_ms) {
  qs_database *db = &settings->db;
  qs_error failure = {0};
  qs_settings_transaction t = new_transaction(settings);
  db->wait_ms = wait_ms;
  bool read = qs_database_read(db, qs_settings_load, &t, &failure), adopted = false;
  /* A file that cannot be repaired still gives its good values. */
  bool salvaged = !read && (db->damaged || db->newer) && !db->locked &&
                  (settings->state == QS_SETTINGS_UNREAD || (t.stored && t.stored->child));
  if (read || salvaged) {
    bool lost = db->empty ? false : !t.stored || t.mode_lost;
    cJSON *values = all_values(settings, db->empty ? NULL : t.stored, NULL);
    adopted = adopt(settings, values, lost ? QS_SETTINGS_MODE_LOST : QS_SETTINGS_KNOWN, &failure);
    cJSON_Delete(values);
  }
  /* A lock passes. Any other failure may hide a stricter mode for good. */
  if (!adopted && !db->locked && settings->state == QS_SETTINGS_KNOWN)
    set_state(settings, QS_SETTINGS_MODE_LOST);
  settings->stale = !read || !adopted;
  settings->waited_in_vain = db->locked && (settings->waited_in_vain || wait_ms > 0);
  settings->failure = failure;
  cJSON_Delete(t.stored);
}

static bool transact(qs_settings *settings, qs_database_work *work, qs_settings_transaction *t,
                     qs_error *err) {
  qs_database *db = &settings->db;
  settings->stale = true;
  db->wait_ms = WRITE_WAIT_MS;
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
  reload(settings, OPEN_WAIT_MS);
  if (settings->failure.code != QS_OK) return db->newer || db->damaged || db->locked;
  if (!db->empty) {
    if (!db->newer && !qs_database_in_memory(db)) qs_file_make_private(db->path);
    return true;
  }
  qs_settings_transaction t = new_transaction(settings);
  bool made = transact(settings, qs_settings_load, &t, &settings->failure);
  cJSON_Delete(t.stored);
  return made || is_lack_of_room(settings->failure.os_error);
}

qs_settings *qs_settings_open(const char *path, const char *defaults, qs_audit *audit,
                              const qs_name_converter *names, qs_error *err) {
  size_t size = strlen(path) + 1;
  qs_settings *settings = calloc(1, sizeof *settings + size);
  if (!settings) {
    qs_fail_memory(err);
    return NULL;
  }
  memcpy(settings->path, path, size);
  settings->db = (qs_database){.schema = &qs_settings_schema, .path = settings->path};
  settings->audit = audit;
  settings->names = names;
  cJSON *json = cJSON_Parse(defaults);
  settings->defaults = qs_values_of(json, err);
  cJSON_Delete(json);
  if (settings->defaults && adopt(settings, settings->defaults, QS_SETTINGS_UNREAD, err)) {
    if (first_load(settings)) return settings;
    *err = settings->failure;
  }
  qs_settings_close(settings);
  return NULL;
}

const char *qs_settings_poll(qs_settings *settings, int wait_ms) {
  if (settings->stale || !qs_database_unchanged(&settings->db))
    reload(settings, settings->waited_in_vain ? 0 : wait_ms);
  if (!settings->unreported) return NULL;
  settings->unreported = false;
  return settings->text;
}

qs_settings_state qs_settings_get_state(const qs_settings *settings) {
  return settings->state;
}

static bool is_audited(const cJSON *values) {
  return cJSON_IsTrue(qs_json_at(values, qs_option_key(QS_AUDIT_LOGGING)));
}

static void log_change(const qs_settings *settings, const char *action, const cJSON *before,
                       const cJSON *after) {
  if (!is_audited(before) && !is_audited(after)) return;
  qs_arena arena = {0};
  cJSON *changes = qs_values_compare(before, after), *change;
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
  qs_settings_transaction t = new_transaction(settings);
  t.changes = changes;
  t.replace = !qs_equal(action, "update");
  bool saved = changes && transact(settings, qs_settings_save, &t, err);
  if (saved) {
    cJSON *before = all_values(settings, t.stored, NULL);
    cJSON *after = all_values(settings, t.replace ? NULL : t.stored, changes);
    bool lost = t.mode_lost && !qs_json_at(changes, qs_option_key(QS_MODE));
    /* Without memory for this, the next poll reads them from the file. */
    adopt(settings, after, lost ? QS_SETTINGS_MODE_LOST : QS_SETTINGS_KNOWN, err);
    if (before && after) log_change(settings, action, before, after);
    cJSON_Delete(before);
    cJSON_Delete(after);
  }
  cJSON_Delete(t.stored);
  cJSON_Delete(changes);
  cJSON_Delete(json);
  return saved;
}

char *qs_settings_notes(qs_settings *settings) {
  qs_arena arena = {0};
  cJSON *notes = cJSON_CreateArray();
  if (settings->state == QS_SETTINGS_MODE_LOST)
    qs_add_status_note(notes, "The stored mode cannot be read, so every session is sandboxed.",
                       "Choose a mode again.");
  const char *damaged = qs_database_set_aside_file(&arena, &settings->db);
  if (damaged)
    qs_add_status_note(
        notes,
        "The settings file was damaged, so it was set aside. What could be read was kept, and the "
        "rest went back to the defaults.",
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
  else if (settings->state == QS_SETTINGS_UNREAD)
    qs_add_status_note(notes, "The settings have not been read yet, so no command can run.",
                       settings->failure.message);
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
