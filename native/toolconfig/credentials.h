/* Tells credentials from other settings. In doubt, a text counts as one. */
#ifndef QS_TOOLCONFIG_CREDENTIALS_H
#define QS_TOOLCONFIG_CREDENTIALS_H

#include "base/arena.h"

/* Returns `value`, in `arena`, with the user name, password and query taken out of every URL in it.
 * URLs may be separated by spaces, commas or bars, as in GOPROXY and PIP_EXTRA_INDEX_URL. */
const char *qs_without_credentials(qs_arena *arena, const char *value);

/* Whether `name` has one of `words`, which are in lower case and end with NULL. Signs and capitals
 * separate words, as in "https-proxy", "HTTPS_PROXY" and "httpsProxy". */
bool qs_name_has_word(const char *name, const char *const *words);

/* Whether a key, variable, flag or header of this name holds a credential or asks for one. */
bool qs_is_secret_name(const char *name);

/* A stricter test, for a setting that the user names as they please, such as a property of
 * Gradle's. It also catches run-together names, such as "dbpass", and values that look random. */
bool qs_may_be_secret_property(const char *name, const char *value);

/* Returns any text, in `arena`, with its URLs cleaned and the rest unchanged. Returns NULL if the
 * rest holds a credential, as in "Authorization: x" or "--token x". */
const char *qs_text_without_credentials(qs_arena *arena, const char *text);

#endif
