/* A hash table from text to a pointer, kept in an arena. A zeroed table is empty and ready. */
#ifndef QS_BASE_TABLE_H
#define QS_BASE_TABLE_H

#include <stdint.h>

#include "base/arena.h"

typedef struct qs_table_entry {
  const char *key;
  void *value;
  uint64_t hash;
  struct qs_table_entry *next;      /* in the order of adding */
  struct qs_table_entry *colliding; /* in the same bucket */
} qs_table_entry;

typedef struct {
  qs_table_entry **buckets, *first, *last;
  size_t count, capacity;
} qs_table;

/* Returns the entry for the `length` bytes at `key`, or NULL. */
qs_table_entry *qs_table_find(const qs_table *table, const char *key, size_t length);

/* Adds a copy of a key that is not there yet, with a NULL value, and returns its entry. Returns
 * NULL, with the entries unchanged, if memory ran out. */
qs_table_entry *qs_table_add(qs_arena *arena, qs_table *table, const char *key, size_t length);

#endif
