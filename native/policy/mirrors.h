/* Copies the mirror settings out of a package manager's settings file, leaving its tokens. */
#ifndef QS_POLICY_MIRRORS_H
#define QS_POLICY_MIRRORS_H

#include "base/arena.h"

/* `format` is "npmrc", "pip", "cargo" or "goenv". Returns a file of the same format that holds only
 * keys known to name a mirror, with no credentials in their URLs; "" if there are none. */
const char *qs_mirror_settings(qs_arena *arena, const char *format, const char *text);

/* `value` with the user name, password and query taken out of every URL in it. URLs may be
 * separated by spaces, commas or bars, as in GOPROXY and PIP_EXTRA_INDEX_URL. */
const char *qs_without_credentials(qs_arena *arena, const char *value);

#endif
