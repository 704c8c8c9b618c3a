#include "base/table.h"

#include <assert.h>
#include <string.h>

#include "base/text.h"

static size_t bucket_of(const qs_table *table, uint64_t hash) {
  assert(table->capacity > 0 && (table->capacity & (table->capacity - 1)) == 0);
  return (size_t)(hash ^ hash >> 32) & (table->capacity - 1);
}

static void link_entry(qs_table *table, qs_table_entry *entry) {
  qs_table_entry **bucket = &table->buckets[bucket_of(table, entry->hash)];
  entry->colliding = *bucket;
  *bucket = entry;
}

qs_table_entry *qs_table_find(const qs_table *table, const char *key, size_t length) {
  if (table->count == 0) return NULL;
  uint64_t hash = qs_hash(key, length);
  qs_table_entry *entry = table->buckets[bucket_of(table, hash)];
  for (; entry; entry = entry->colliding)
    if (entry->hash == hash && strncmp(entry->key, key, length) == 0 && !entry->key[length]) break;
  return entry;
}

qs_table_entry *qs_table_add(qs_arena *arena, qs_table *table, const char *key, size_t length) {
  if (table->count == table->capacity) {
    size_t capacity = table->capacity ? table->capacity * 4 : 64;
    qs_table_entry **buckets = qs_arena_alloc(arena, capacity * sizeof(void *));
    if (!buckets) return NULL;
    table->buckets = buckets;
    table->capacity = capacity;
    for (qs_table_entry *old = table->first; old; old = old->next) link_entry(table, old);
  }
  qs_table_entry *entry = qs_arena_alloc(arena, sizeof *entry + length + 1);
  if (!entry) return NULL;
  entry->key = memcpy(entry + 1, key, length);
  entry->hash = qs_hash(key, length);
  link_entry(table, entry);
  *(table->last ? &table->last->next : &table->first) = entry;
  table->last = entry;
  table->count++;
  return entry;
}
