/* Memory that is freed all at once.
 *
 * A failed allocation sets `failed`, which stays set. The string functions then return "" and a
 * list stays as it was, so a run of calls needs one check at its end. Whoever owns the arena must
 * make that check before trusting what was built in it. A zeroed arena is empty and ready. */
#ifndef QS_BASE_ARENA_H
#define QS_BASE_ARENA_H

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

typedef struct {
  struct qs_arena_block *blocks;
  size_t size; /* of all blocks */
  bool failed;
} qs_arena;

/* A list of strings in an arena. Once it has an item, `items[count]` is NULL. */
typedef struct {
  const char **items;
  size_t count;
} qs_strings;

/* Returns zeroed memory that is aligned to 8 bytes and lasts until the arena is freed, or NULL. */
void *qs_arena_alloc(qs_arena *arena, size_t size);

/* Makes room for one more item in an array of `count` items that only this function has grown.
 * Returns the array, which may have moved, with a zeroed item to spare; or NULL. */
void *qs_arena_grow(qs_arena *arena, void *items, size_t count, size_t item_size);

/* These return a new string in the arena: a copy, a copy of `length` bytes, or formatted text. */
const char *qs_arena_copy(qs_arena *arena, const char *text);
const char *qs_arena_slice(qs_arena *arena, const char *text, size_t length);
const char *qs_arena_format(qs_arena *arena, const char *format, ...) QS_PRINTF(2, 3);

/* Frees all that was allocated. The arena is then empty and ready again. */
void qs_arena_free(qs_arena *arena);

/* Appends `text` itself, not a copy, so it must last as long as the list. */
void qs_strings_add(qs_arena *arena, qs_strings *list, const char *text);
bool qs_strings_has(const qs_strings *list, const char *text);

#endif
