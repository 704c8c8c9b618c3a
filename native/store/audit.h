/* The audit log. It has a database of its own, so that its writes do not lock the settings and
 * damage to it does not lose them. Entries are queued in memory and written in batches by a thread,
 * which the first entry starts. Call every function but qs_audit_read from one thread. */
#ifndef QS_STORE_AUDIT_H
#define QS_STORE_AUDIT_H

#include <stdint.h>

#include "policy/json.h"

typedef struct qs_audit qs_audit;

typedef struct {
  int64_t before;      /* only entries with a lower id; 0 starts at the newest */
  int limit;           /* the most entries on a page */
  const char *session; /* only this session's entries; NULL for all */
  const char *skip;    /* leaves out the entries whose text starts so; NULL for none */
} qs_audit_query;

/* Makes a log at `path`, which is absolute or ":memory:", without touching the file yet. The oldest
 * entries are dropped to keep the file within `most_bytes`. The caller frees the log with
 * qs_audit_free. Returns NULL if memory ran out. */
qs_audit *qs_audit_new(const char *path, int64_t most_bytes);

/* Queues a copy of `entry`, a JSON object to which the log adds an id and the time. `session` may
 * be NULL. If the queue is full the entry is lost, and qs_audit_notes says so. */
void qs_audit_add(qs_audit *audit, const char *session, const char *entry);

/* Works like qs_audit_add for an entry that must outlast a crash. It is written at once, in the
 * background, unless a batch has just been written. */
void qs_audit_begin(qs_audit *audit, const char *session, const char *entry);

/* Works like qs_audit_add, and removes the session's entry whose text is `begun` in the same
 * transaction. */
void qs_audit_finish(qs_audit *audit, const char *session, const char *entry, const char *begun);

/* Writes what is queued and ends the thread, with only a brief wait for another process's lock. If
 * that fails, the thread goes on trying. The log stays usable. */
void qs_audit_flush(qs_audit *audit);

/* Returns whether any entry has yet to be written. */
bool qs_audit_pending(qs_audit *audit);

/* For the end of the process: writes what is queued, with a wait of about two seconds at most for a
 * lock, and ends the thread. After this, each entry is written as it is added. */
void qs_audit_stop(qs_audit *audit);

/* Writes what is queued, then reads one page, newest entry first. It blocks, and may be called from
 * any thread. Returns an AuditPage as JSON, which the caller frees, or NULL with `err` set. */
char *qs_audit_read(qs_audit *audit, const qs_audit_query *query, qs_error *err);

/* Appends a { problem, fix } to the array `notes` for each fault of the log: failed writes, lost
 * entries or a damaged file. */
void qs_audit_notes(qs_audit *audit, cJSON *notes);

/* Stops the log and frees it. No read may be in progress. `audit` may be NULL. */
void qs_audit_free(qs_audit *audit);

#endif
