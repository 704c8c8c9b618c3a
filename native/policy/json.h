/* Reading cJSON trees whose shape is known. What is absent reads as empty. */
#ifndef QS_POLICY_JSON_H
#define QS_POLICY_JSON_H

#include "base/arena.h"
#include "cJSON.h"

/* Returns the member `key`, matched with its letter case, or NULL. `object` may be NULL. */
const cJSON *qs_json_at(const cJSON *object, const char *key);

/* Returns the string at `key`, which points into the tree, or NULL if there is none. */
const char *qs_json_text(const cJSON *object, const char *key);

/* Returns the strings of the array at `key`. The list is in `arena`, and its items point into the
 * tree. */
qs_strings qs_json_strings(qs_arena *arena, const cJSON *object, const char *key);

/* Adds a copy of `list` as an array. If memory runs out, items are missing from it. */
void qs_json_add_strings(cJSON *object, const char *key, const qs_strings *list);

#endif
