/* The audit log's table and its SQL. */
#ifndef QS_STORE_AUDIT_TABLE_H
#define QS_STORE_AUDIT_TABLE_H

#include "store/audit.h"
#include "store/database.h"

typedef struct qs_audit_entry {
  struct qs_audit_entry *next;
  int64_t time;
  const char *session;  /* NULL, or a string in the same allocation, after `text` */
  const char *replaces; /* likewise: the text of an entry that this one takes the place of */
  size_t size;          /* of the whole allocation */
  char text[];
} qs_audit_entry;

typedef struct {
  const qs_audit_entry *first;
  int64_t most_bytes;
} qs_audit_batch;

typedef struct {
  const qs_audit_query *query;
  cJSON *page; /* has an array `entries` to append to, and may gain `next` */
} qs_audit_reading;

extern const qs_schema qs_audit_schema;

/* Inserts a qs_audit_batch, and drops the oldest entries if the file has grown too large. */
qs_database_work qs_audit_insert;

/* Fills in the page of a qs_audit_reading. */
qs_database_work qs_audit_select;

#endif
