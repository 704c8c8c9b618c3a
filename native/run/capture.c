#include "run/capture.h"

#include <assert.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

enum { LEAST_FOR_MARK = 256 };

void qs_capture_add(qs_capture *capture, const char *bytes, size_t length) {
  assert(capture->limit > 0 && capture->bytes.length <= capture->limit);
  size_t room = capture->limit - capture->bytes.length, step = length < room ? length : room;
  size_t head = capture->limit / 2, ring = capture->limit - head;
  capture->total += length;
  qs_buffer_add(&capture->bytes, bytes, step);
  for (; !capture->bytes.failed && (length -= step) > 0;
       capture->ring_at = (capture->ring_at + step) % ring) {
    bytes += step;
    step = length < ring - capture->ring_at ? length : ring - capture->ring_at;
    memcpy(capture->bytes.data + head + capture->ring_at, bytes, step);
  }
}

static bool continues(char byte) {
  return ((unsigned char)byte & 0xc0) == 0x80;
}

/* The length of `text` without a last character that lacks some of its bytes. */
static size_t whole_characters(const char *text, size_t length) {
  size_t back = 1;
  while (back < 4 && back <= length && continues(text[length - back])) back++;
  unsigned char lead = back <= length ? (unsigned char)text[length - back] : 0;
  size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : lead >= 0xc0 ? 2 : 0;
  return size > back ? length - back : length;
}

bool qs_capture_finish(qs_capture *capture) {
  qs_buffer *bytes = &capture->bytes, tail = {0};
  if (capture->total == bytes->length || bytes->failed) return capture->total != bytes->length;
  size_t half = capture->limit / 2, skipped = 0;
  char mark[64] = "";
  qs_buffer_add(&tail, bytes->data + half + capture->ring_at,
                capture->limit - half - capture->ring_at);
  qs_buffer_add(&tail, bytes->data + half, capture->ring_at);
  if (tail.failed) qs_buffer_free(&tail);
  while (skipped < 3 && skipped < tail.length && continues(tail.data[skipped])) skipped++;
  bool marked = capture->limit >= LEAST_FOR_MARK;
  qs_buffer_truncate(bytes, whole_characters(bytes->data, marked ? half - sizeof mark : half));
  if (marked)
    snprintf(mark, sizeof mark, "\n[... %" PRIu64 " bytes left out ...]\n",
             capture->total - bytes->length - (tail.length - skipped));
  qs_buffer_add_text(bytes, mark);
  if (tail.data) qs_buffer_add(bytes, tail.data + skipped, tail.length - skipped);
  qs_buffer_free(&tail);
  return true;
}
