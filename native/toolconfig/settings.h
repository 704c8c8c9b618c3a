/* Reads the settings files of package managers, so that a command can have a copy of them.
 *
 * The formats are "npmrc" (npm, pnpm), "yarnrc" (yarn 1), "yaml" (later yarn, pnpm, conda), "toml"
 * (cargo, uv, bun), "ini" (pip), "env" (Go), "properties" (Gradle) and "xml" (Maven). Any text is
 * accepted, in time linear in its length. Results live in `arena`. */
#ifndef QS_TOOLCONFIG_SETTINGS_H
#define QS_TOOLCONFIG_SETTINGS_H

#include "toolconfig/settings_list.h"

/* Returns the text of a settings file without its credentials, or "" for an unknown format.
 *
 * Also left out are comments, whatever cannot be understood, proxies, the folders that a tool
 * writes in, and settings that need a variable which a command does not have. */
const char *qs_settings_without_credentials(qs_arena *arena, const char *format, const char *text);

/* The values in the text that qs_settings_without_credentials gives, in the file's order. If memory
 * runs out, the arena's `failed` is set and the list is incomplete. */
qs_settings qs_list_settings(qs_arena *arena, const char *format, const char *text);

/* Returns the unquoted value of a key at the top or in a section, or NULL if the file does not set
 * it. */
const char *qs_setting_value(qs_arena *arena, const char *format, const char *text,
                             const char *key);

#endif
