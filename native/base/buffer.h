/* Bytes that grow. As with an arena, `failed` stays set after a failed allocation, and later
 * appends do nothing. A zeroed buffer is empty and ready. */
#ifndef QS_BASE_BUFFER_H
#define QS_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
  char *data; /* NULL until the first append, then followed by a NUL */
  size_t length, capacity;
  bool failed;
} qs_buffer;

/* Makes room for `extra` more bytes and a NUL. */
bool qs_buffer_reserve(qs_buffer *buffer, size_t extra);
void qs_buffer_add(qs_buffer *buffer, const void *bytes, size_t length);
void qs_buffer_add_text(qs_buffer *buffer, const char *text);

/* Removes the first `length` bytes. */
void qs_buffer_consume(qs_buffer *buffer, size_t length);

/* Keeps only the first `length` bytes. */
void qs_buffer_truncate(qs_buffer *buffer, size_t length);
bool qs_buffer_equal(const qs_buffer *a, const qs_buffer *b);
void qs_buffer_free(qs_buffer *buffer);

#endif
