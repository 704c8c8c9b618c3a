/* The values that the readers of settings files find. */
#ifndef QS_TOOLCONFIG_SETTINGS_LIST_H
#define QS_TOOLCONFIG_SETTINGS_LIST_H

#include "base/arena.h"

/* One value in a settings file. A list gives one for each of its items. */
typedef struct {
  const char *key, *value; /* both unquoted; `key` is the innermost name */
  size_t depth;            /* 1 at the top of the file, and one more for each enclosing name */
} qs_setting;

typedef struct {
  qs_setting *items;
  size_t count;
} qs_settings;

/* Appends `setting` without copying its strings. Does nothing if `list` is NULL. If memory runs
 * out, the arena's `failed` is set and the list stays as it was. */
void qs_add_setting(qs_arena *arena, qs_settings *list, qs_setting setting);

#endif
