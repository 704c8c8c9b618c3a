#include "base/arena.h"

#include <assert.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Tests set it to 0, so that a sanitizer sees each allocation, and each can fail. */
#ifndef QS_ARENA_BLOCK
#define QS_ARENA_BLOCK 16384
#endif

enum { BLOCK_SIZE = QS_ARENA_BLOCK, ALIGNMENT = 8, FIRST_CAPACITY = 8 };

struct qs_arena_block {
  struct qs_arena_block *next;
  size_t used, size;
  uint64_t bytes[];
};

void *qs_arena_alloc(qs_arena *arena, size_t size) {
  struct qs_arena_block *block = arena->blocks;
  if (size > SIZE_MAX / 2) goto fail;
  size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  if (!block || block->size - block->used < size) {
    size_t room = size > BLOCK_SIZE ? size : BLOCK_SIZE;
    block = malloc(sizeof *block + room);
    if (!block) goto fail;
    block->next = arena->blocks;
    block->used = 0;
    block->size = room;
    arena->blocks = block;
    arena->size += room;
  }
  char *memory = (char *)block->bytes + block->used;
  block->used += size;
  return memset(memory, 0, size);
fail:
  arena->failed = true;
  return NULL;
}

void *qs_arena_grow(qs_arena *arena, void *items, size_t count, size_t item_size) {
  /* The capacity is the next power of two, so it need not be stored. */
  assert(items || count == 0);
  bool full = count == 0 || (count >= FIRST_CAPACITY && (count & (count - 1)) == 0);
  if (!full) return items;
  void *larger = qs_arena_alloc(arena, ((count ? count * 2 : FIRST_CAPACITY) + 1) * item_size);
  if (larger && count) memcpy(larger, items, count * item_size);
  return larger;
}

const char *qs_arena_slice(qs_arena *arena, const char *text, size_t length) {
  char *copy = qs_arena_alloc(arena, length + 1);
  if (!copy) return "";
  if (length) memcpy(copy, text, length);
  return copy;
}

const char *qs_arena_copy(qs_arena *arena, const char *text) {
  return qs_arena_slice(arena, text, strlen(text));
}

const char *qs_arena_format(qs_arena *arena, const char *format, ...) {
  char small[256];
  va_list args;
  va_start(args, format);
  int length = vsnprintf(small, sizeof small, format, args);
  va_end(args);
  if (length < 0) {
    arena->failed = true;
    return "";
  }
  if ((size_t)length < sizeof small) return qs_arena_slice(arena, small, (size_t)length);
  char *text = qs_arena_alloc(arena, (size_t)length + 1);
  if (!text) return "";
  va_start(args, format);
  vsnprintf(text, (size_t)length + 1, format, args);
  va_end(args);
  return text;
}

void qs_arena_free(qs_arena *arena) {
  while (arena->blocks) {
    struct qs_arena_block *next = arena->blocks->next;
    free(arena->blocks);
    arena->blocks = next;
  }
  *arena = (qs_arena){0};
}

void qs_strings_add(qs_arena *arena, qs_strings *list, const char *text) {
  const char **items = qs_arena_grow(arena, (void *)list->items, list->count, sizeof *items);
  if (!items) return;
  items[list->count++] = text;
  list->items = items;
}

bool qs_strings_has(const qs_strings *list, const char *text) {
  for (size_t i = 0; i < list->count; i++)
    if (strcmp(list->items[i], text) == 0) return true;
  return false;
}
