/* The audit log: a database of its own, so that neither its writes nor its damage touch the
 * settings. Entries are queued, and written in batches by a thread that the first one starts. */
#ifndef QS_STORE_AUDIT_H
#define QS_STORE_AUDIT_H

#include <stdint.h>

#include "policy/json.h"

typedef struct qs_audit qs_audit;

typedef struct {
  int64_t before; /* an id, or 0 for the newest */
  int limit;
  const char *session; /* NULL for every entry */
} qs_audit_query;

/* Touches no file. The oldest entries go so that the file stays within `most_bytes`. Returns NULL
 * if memory ran out. */
qs_audit *qs_audit_new(const char *path, int64_t most_bytes);

/* Queues a copy of `entry`, a JSON object without its id and time. `session` may be NULL. */
void qs_audit_add(qs_audit *audit, const char *session, const char *entry);

/* Writes what is queued, and ends the thread. A later entry is written at once, by its caller. */
void qs_audit_stop(qs_audit *audit);

/* Blocks. Returns an AuditPage as JSON, with what was queued, for the caller to free; or NULL. It
 * alone may be called from another thread than the rest. */
char *qs_audit_read(qs_audit *audit, const qs_audit_query *query, qs_error *err);

/* Appends to `notes` what the user should know about the log. */
void qs_audit_notes(qs_audit *audit, cJSON *notes);

/* Stops it first. No read may be in progress. */
void qs_audit_free(qs_audit *audit);

#endif
