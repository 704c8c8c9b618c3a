/* A growable array of bytes. As with an arena, `failed` stays set after a failed allocation, and
 * later appends do nothing. A zeroed buffer is empty and ready. */
#ifndef QS_BASE_BUFFER_H
#define QS_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char *data; /* NULL until the first append, then followed by a NUL */
  size_t length, capacity;
  bool failed;
} qs_buffer;

/* Makes room for `extra` more bytes and a NUL, which may move `data`. Returns false if the buffer
 * has failed. */
bool qs_buffer_reserve(qs_buffer *buffer, size_t extra);

/* These append a copy. The source must not lie in the buffer itself. */
void qs_buffer_add(qs_buffer *buffer, const void *bytes, size_t length);
void qs_buffer_add_text(qs_buffer *buffer, const char *text);

/* Removes the first `length` bytes, which the buffer must have. */
void qs_buffer_consume(qs_buffer *buffer, size_t length);

/* Keeps only the first `length` bytes, which the buffer must have unless it has failed. */
void qs_buffer_truncate(qs_buffer *buffer, size_t length);
bool qs_buffer_equal(const qs_buffer *a, const qs_buffer *b);

/* Frees the bytes and clears `failed`. The buffer is then empty and ready again. */
void qs_buffer_free(qs_buffer *buffer);

#endif
