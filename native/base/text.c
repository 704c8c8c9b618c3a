#include "base/text.h"

#include <string.h>

char qs_lower(char c) {
  return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
}

bool qs_equal(const char *a, const char *b) {
  return strcmp(a, b) == 0;
}

bool qs_equal_fold(const char *a, const char *b) {
  return qs_same_start(a, b, SIZE_MAX, true);
}

bool qs_is_one_of(const char *text, const char *const *words) {
  for (; *words; words++)
    if (text[0] == words[0][0] && qs_equal(text, *words)) return true;
  return false;
}

bool qs_same_start(const char *a, const char *b, size_t length, bool fold) {
  if (!fold) return strncmp(a, b, length) == 0;
  for (size_t i = 0; i < length; i++) {
    if (qs_lower(a[i]) != qs_lower(b[i])) return false;
    if (!a[i]) break;
  }
  return true;
}

bool qs_starts_with(const char *text, const char *prefix) {
  return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool qs_ends_with(const char *text, const char *suffix) {
  size_t length = strlen(text), tail = strlen(suffix);
  return length >= tail && memcmp(text + length - tail, suffix, tail) == 0;
}

size_t qs_utf8_next(const char *text, size_t length, uint32_t *character) {
  const unsigned char *bytes = (const unsigned char *)text;
  size_t size = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : bytes[0] >= 0xc2 ? 2 : 1;
  uint32_t value = bytes[0] & (0xffU >> (size + 1));
  size_t read = 1;
  while (read < size && read < length && (bytes[read] & 0xc0) == 0x80)
    value = value << 6 | (bytes[read++] & 0x3f);
  if (size > 1 && read == size && value >= 0x80) {
    *character = value;
    return size;
  }
  *character = bytes[0] < 0x80 ? bytes[0] : 0x200000U + bytes[0];
  return 1;
}

static bool is_blank(uint32_t c) {
  return c == ' ' || (c >= '\t' && c <= '\r') || c == 0xa0 || c == 0x200b || c == 0x3000 ||
         c == 0xfeff;
}

const char *qs_trim(qs_arena *arena, const char *text) {
  size_t length = strlen(text), start = 0, end = 0;
  for (size_t at = 0; at < length;) {
    uint32_t c;
    size_t size = qs_utf8_next(text + at, length - at, &c);
    if (!is_blank(c)) {
      if (end == 0) start = at;
      end = at + size;
    }
    at += size;
  }
  return qs_arena_slice(arena, text + start, end - start);
}

const char *qs_tidy(qs_arena *arena, const char *text) {
  text = qs_trim(arena, text);
  size_t length = strlen(text), used = 0;
  char *tidy = qs_arena_alloc(arena, length + 1);
  if (!tidy) return "";
  for (size_t at = 0; at < length;) {
    uint32_t c;
    size_t size = qs_utf8_next(text + at, length - at, &c);
    if (c >= 0xff01 && c <= 0xff5e) c -= 0xfee0;
    if (c == 0x3002) c = '.';
    if (is_blank(c)) c = ' ';
    if (c < 0x80) {
      tidy[used++] = qs_lower((char)c);
    } else {
      memcpy(tidy + used, text + at, size);
      used += size;
    }
    at += size;
  }
  return tidy;
}

const char *qs_take_text(qs_arena *arena, qs_buffer *buffer) {
  if (buffer->failed) arena->failed = true;
  const char *text = qs_arena_copy(arena, buffer->data && !arena->failed ? buffer->data : "");
  qs_buffer_free(buffer);
  return text;
}

uint64_t qs_hash(const void *bytes, size_t length) {
  uint64_t hash = 0xcbf29ce484222325U; /* FNV-1a */
  for (size_t i = 0; i < length; i++) hash = (hash ^ ((const uint8_t *)bytes)[i]) * 0x100000001b3U;
  return hash;
}
