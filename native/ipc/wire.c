#include "ipc/wire.h"

#include <assert.h>
#include <string.h>

void qs_put_number(qs_buffer *out, uint64_t number) {
  uint8_t bytes[10];
  size_t used = 0;
  for (; number >= 0x80; number >>= 7) bytes[used++] = (uint8_t)(number | 0x80);
  bytes[used++] = (uint8_t)number;
  qs_buffer_add(out, bytes, used);
}

void qs_put_bytes(qs_buffer *out, const void *bytes, size_t length) {
  qs_put_number(out, length);
  qs_buffer_add(out, bytes, length);
}

void qs_put_text(qs_buffer *out, const char *text) {
  qs_put_bytes(out, text, strlen(text) + 1);
}

void qs_put_strings(qs_buffer *out, const qs_strings *list) {
  qs_put_number(out, list->count);
  for (size_t i = 0; i < list->count; i++) qs_put_text(out, list->items[i]);
}

void qs_put_error(qs_buffer *out, const qs_error *err) {
  qs_put_number(out, err->code);
  qs_put_number(out, (uint64_t)err->os_error);
  qs_put_text(out, err->message);
}

size_t qs_frame_begin(qs_buffer *out, uint32_t type) {
  size_t start = out->length;
  uint32_t header[2] = {0, type};
  qs_buffer_add(out, header, sizeof header);
  return start;
}

void qs_frame_end(qs_buffer *out, size_t start) {
  assert(out->failed || start + QS_FRAME_HEADER <= out->length);
  if (out->length - start > QS_FRAME_LIMIT) out->failed = true;
  if (out->failed) return;
  uint32_t size = (uint32_t)(out->length - start);
  memcpy(out->data + start, &size, sizeof size);
}

size_t qs_frame_size(const char *header) {
  uint32_t size;
  memcpy(&size, header, sizeof size);
  return size >= QS_FRAME_HEADER && size <= QS_FRAME_LIMIT ? size : 0;
}

uint32_t qs_frame_open(const char *frame, qs_reader *body) {
  uint32_t header[2];
  memcpy(header, frame, sizeof header);
  *body = (qs_reader){frame + QS_FRAME_HEADER, frame + header[0], false};
  return header[1];
}

qs_reader qs_reader_of(const qs_buffer *bytes) {
  const char *start = bytes->data ? bytes->data : "";
  return (qs_reader){start, start + bytes->length, bytes->failed};
}

uint64_t qs_get_number(qs_reader *in) {
  uint64_t number = 0;
  for (unsigned shift = 0; !in->failed && in->at < in->end && shift < 64; shift += 7) {
    uint8_t byte = (uint8_t)*in->at++;
    number |= (uint64_t)(byte & 0x7f) << shift;
    if (byte < 0x80) return number;
  }
  in->failed = true;
  return 0;
}

size_t qs_get_count(qs_reader *in) {
  uint64_t count = qs_get_number(in);
  if (count <= (uint64_t)(in->end - in->at)) return (size_t)count;
  in->failed = true;
  return 0;
}

qs_reader qs_get_bytes(qs_reader *in) {
  size_t length = qs_get_count(in);
  qs_reader part = {in->at, in->at + length, in->failed};
  in->at += length;
  return part;
}

const char *qs_get_text(qs_reader *in) {
  qs_reader part = qs_get_bytes(in);
  if (part.at < part.end && part.end[-1] == '\0') return part.at;
  in->failed = true;
  return "";
}

qs_strings qs_get_strings(qs_reader *in, qs_arena *arena) {
  qs_strings list = {0};
  for (size_t left = qs_get_count(in); left > 0 && !in->failed; left--)
    qs_strings_add(arena, &list, qs_get_text(in));
  if (arena->failed) in->failed = true;
  return list;
}

qs_strings qs_get_copies(qs_reader *in, qs_arena *arena) {
  qs_strings list = qs_get_strings(in, arena);
  for (size_t i = 0; i < list.count; i++) list.items[i] = qs_arena_copy(arena, list.items[i]);
  return list;
}

void qs_get_error(qs_reader *in, qs_error *err) {
  uint64_t code = qs_get_number(in);
  int os_error = (int)(qs_get_number(in) & 0xffff);
  qs_fail(err, code <= QS_ABORTED ? (qs_code)code : QS_EXECUTION_FAILED, "%s", qs_get_text(in));
  err->os_error = os_error;
}
