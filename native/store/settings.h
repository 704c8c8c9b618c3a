/* The stored settings, shared between processes. For one thread. */
#ifndef QS_STORE_SETTINGS_H
#define QS_STORE_SETTINGS_H

#include "store/audit.h"

typedef struct qs_settings qs_settings;

/* `defaults` is a SandboxConfig, as JSON, that sets everything. Changes are logged to `audit`,
 * which must outlast the settings. Makes the file and its folder. A damaged file, a newer one and
 * a full disk are no failure: they give notes. Returns NULL with `err` set. */
qs_settings *qs_settings_open(const char *path, const char *defaults, qs_audit *audit,
                              qs_error *err);

/* Looks for changes by other processes, which costs a few system calls if there are none. While
 * the file cannot be read, the last settings stay. Returns SandboxSettings as JSON, valid until the
 * next call; or NULL if they are those that it last returned. */
const char *qs_settings_poll(qs_settings *settings);

/* Lays `config`, a SandboxConfig as JSON, over what is stored if `action` is "update", and over
 * the defaults otherwise. On failure nothing has changed. */
bool qs_settings_change(qs_settings *settings, const char *action, const char *config,
                        qs_error *err);

/* An array of { problem, fix } as JSON, for the caller to free; or NULL. */
char *qs_settings_notes(qs_settings *settings);

void qs_settings_close(qs_settings *settings);

#endif
