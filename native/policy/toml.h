/* Finds the string values in a TOML file: as much of the format as cargo's mirrors need. */
#ifndef QS_POLICY_TOML_H
#define QS_POLICY_TOML_H

#include <stddef.h>

#include "base/arena.h"

enum { QS_TOML_DEPTH = 4 };

/* The names of the tables around a value, then its own. */
typedef struct {
  const char *names[QS_TOML_DEPTH];
  size_t count;
} qs_toml_key;

typedef void qs_toml_visit(void *context, const qs_toml_key *key, const char *value);

/* Calls `visit` for each string, however its key is spelled: under a header, dotted or in an inline
 * table. Escapes stay as written. It passes over values in arrays, keys of more than QS_TOML_DEPTH
 * names and lines that make no sense. Names and values live in `arena`. */
void qs_toml_strings(qs_arena *arena, const char *text, qs_toml_visit *visit, void *context);

#endif
