/* Small string helpers. Letter case is ASCII's alone, whatever the locale. */
#ifndef QS_BASE_TEXT_H
#define QS_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

char qs_lower(char c);
bool qs_equal(const char *a, const char *b);
bool qs_equal_fold(const char *a, const char *b);

/* Returns whether `text` equals one of `words`, a list that ends with NULL. */
bool qs_is_one_of(const char *text, const char *const *words);

/* Compares the first `length` bytes, stopping at a NUL. With `fold`, letter case is ignored. */
bool qs_same_start(const char *a, const char *b, size_t length, bool fold);
bool qs_starts_with(const char *text, const char *prefix);
bool qs_ends_with(const char *text, const char *suffix);

/* Returns a copy without the spaces, line ends, BOM and full-width spaces around `text`. */
const char *qs_trim(qs_arena *arena, const char *text);

/* Works like qs_trim, and also makes the text lower case and its full-width characters ASCII. */
const char *qs_tidy(qs_arena *arena, const char *text);

/* Returns a copy of the buffer's text, and frees the buffer. One that has failed fails the arena.
 */
const char *qs_take_text(qs_arena *arena, qs_buffer *buffer);

/* Reads one UTF-8 character of at most `length` bytes and returns its size. A byte that is not
 * part of one is a character of its own, with a value that no real one has. */
size_t qs_utf8_next(const char *text, size_t length, uint32_t *character);

/* Returns the FNV-1a hash, which is not secure. Names on the disk are made from it, so it must not
 * change. */
uint64_t qs_hash(const void *bytes, size_t length);

#endif
