/* The settings as JSON. They are stored and compared as "values": one flat object whose keys are
 * the nested ones with dots, such as "network.enabled". */
#ifndef QS_STORE_DOCUMENT_H
#define QS_STORE_DOCUMENT_H

#include "policy/json.h"

/* Gives the ASCII form of an entry in a list of domains, in `arena`, or the entry itself. */
typedef struct {
  const char *(*to_ascii)(void *context, qs_arena *arena, const char *entry);
  void *context;
} qs_name_converter;

/* A function here that returns a tree gives it to the caller to delete. It returns NULL if memory
 * ran out or, with `err` set, if the config is invalid. */

/* Checks a SandboxConfig, and returns the values that it sets in their normal form. */
cJSON *qs_values_of(const cJSON *config, qs_error *err);

/* Works like qs_values_of, and also refuses a value that must not be stored (a proxy) or that would
 * make every command fail (a malformed path entry). */
cJSON *qs_values_of_update(const cJSON *config, qs_error *err);

/* Checks one stored value, which is NULL if it was not JSON, and puts its normal form into
 * `values`. Of a list with bad entries the good ones are put. `names` may be NULL. Returns QS_OK,
 * QS_INVALID_CONFIG if anything was left out, or another code if memory ran out. */
qs_code qs_values_add_stored(cJSON *values, const char *key, const cJSON *value,
                             const qs_name_converter *names);

/* Call this after qs_values_add_stored left something out. An empty allowedDomains allows every
 * name, so if that list was lost the network is turned off. A commandPolicy whose mode was lost
 * becomes an empty whitelist. Returns false if memory ran out. */
bool qs_values_close_gaps(cJSON *values);

/* Returns `values` as nested objects again. */
cJSON *qs_values_nest(const cJSON *values);

/* Returns an array with a { key, from, to } for each value that differs. Both objects must have the
 * same keys. */
cJSON *qs_values_compare(const cJSON *before, const cJSON *after);

/* Puts copies of `changes` into `values`. Returns false if `values` is NULL or memory ran out, in
 * which case some of the changes may have been made. */
bool qs_values_merge(cJSON *values, const cJSON *changes);

#endif
