/* The settings as JSON. They are stored and compared as "values": one flat object whose keys are
 * the nested ones with dots, such as "network.enabled". */
#ifndef QS_STORE_DOCUMENT_H
#define QS_STORE_DOCUMENT_H

#include "policy/json.h"

/* Each returns a tree that the caller deletes, or NULL. */

/* The values that a SandboxConfig sets, checked and in their clean form. */
cJSON *qs_values_of(const cJSON *config, qs_error *err);

/* As qs_values_of, and it refuses what must not be stored or would fail every command. */
cJSON *qs_values_of_update(const cJSON *config, qs_error *err);

/* The nested form of `values`. */
cJSON *qs_values_nest(const cJSON *values);

/* An array of { key, from, to } for each value that differs. Both have the same keys. */
cJSON *qs_values_compare(const cJSON *before, const cJSON *after);

/* Puts copies of `changes` into `values`. Returns false if memory ran out. */
bool qs_values_merge(cJSON *values, const cJSON *changes);

#endif
