/* The stored settings. Several processes may share the file, but only one thread may use a
 * qs_settings. */
#ifndef QS_STORE_SETTINGS_H
#define QS_STORE_SETTINGS_H

#include "store/audit.h"
#include "store/document.h"

typedef struct qs_settings qs_settings;

typedef enum {
  QS_SETTINGS_KNOWN,
  QS_SETTINGS_MODE_LOST, /* the stored mode is damaged or unreadable: sandbox every session */
  QS_SETTINGS_UNREAD     /* the file has been locked since it was opened: run nothing */
} qs_settings_state;

/* Opens the settings at `path`, which is absolute or ":memory:", and creates the file and its
 * folder if need be. `defaults` is a SandboxConfig, as JSON, that sets every option. Changes are
 * logged to `audit`, and `names`, which may be NULL, converts Unicode domains in the file. Both
 * must outlive the settings. A damaged or locked file, a newer version's file and a full disk are
 * not failures: qs_settings_notes reports them. Returns settings that the caller closes, or NULL
 * with `err` set. */
qs_settings *qs_settings_open(const char *path, const char *defaults, qs_audit *audit,
                              const qs_name_converter *names, qs_error *err);

/* Checks for changes by other processes, which costs a few system calls if there are none. It waits
 * up to `wait_ms` for a lock, but not twice for the same one. While the file cannot be read, the
 * last known settings stay in force. Returns SandboxSettings as JSON, which is valid until the next
 * call on `settings`, or NULL if nothing has changed since the last poll. */
const char *qs_settings_poll(qs_settings *settings, int wait_ms);

/* Says how far the settings can be trusted. A poll reports each change of this as a change. */
qs_settings_state qs_settings_get_state(const qs_settings *settings);

/* Stores `config`, a SandboxConfig as JSON. If `action` is "update" it is merged into what is
 * stored; otherwise it replaces it. `action` goes into the audit log unescaped, so it must be a
 * plain word. On failure it returns false with `err` set, and nothing has changed. */
bool qs_settings_change(qs_settings *settings, const char *action, const char *config,
                        qs_error *err);

/* Returns the faults of the settings file and the audit log as a JSON array of { problem, fix },
 * which the caller frees. Returns NULL if memory ran out. */
char *qs_settings_notes(qs_settings *settings);

/* Frees the settings, which may be NULL, but not their audit log. */
void qs_settings_close(qs_settings *settings);

#endif
