#include "base/buffer.h"

#include <assert.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool qs_buffer_reserve(qs_buffer *buffer, size_t extra) {
  if (buffer->failed) return false;
  if (buffer->data && extra < buffer->capacity - buffer->length) return true;
  size_t capacity = buffer->capacity ? buffer->capacity * 2 : 256;
  if (capacity <= buffer->length + extra) capacity = buffer->length + extra + 1;
  char *data = extra < SIZE_MAX / 4 ? realloc(buffer->data, capacity) : NULL;
  if (!data) {
    buffer->failed = true;
    return false;
  }
  data[buffer->length] = '\0';
  buffer->data = data;
  buffer->capacity = capacity;
  return true;
}

void qs_buffer_add(qs_buffer *buffer, const void *bytes, size_t length) {
  if (!qs_buffer_reserve(buffer, length)) return;
  if (length) memcpy(buffer->data + buffer->length, bytes, length);
  buffer->length += length;
  buffer->data[buffer->length] = '\0';
}

void qs_buffer_add_text(qs_buffer *buffer, const char *text) {
  qs_buffer_add(buffer, text, strlen(text));
}

void qs_buffer_consume(qs_buffer *buffer, size_t length) {
  assert(length <= buffer->length);
  if (length == 0) return;
  memmove(buffer->data, buffer->data + length, buffer->length - length);
  qs_buffer_truncate(buffer, buffer->length - length);
}

void qs_buffer_truncate(qs_buffer *buffer, size_t length) {
  if (buffer->failed && length > buffer->length) return;
  assert(length <= buffer->length);
  buffer->length = length;
  if (buffer->data) buffer->data[length] = '\0';
}

bool qs_buffer_equal(const qs_buffer *a, const qs_buffer *b) {
  return a->length == b->length && (a->length == 0 || memcmp(a->data, b->data, a->length) == 0);
}

void qs_buffer_free(qs_buffer *buffer) {
  free(buffer->data);
  memset(buffer, 0, sizeof *buffer);
}
