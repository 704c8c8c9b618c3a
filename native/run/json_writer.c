#include "run/json_writer.h"

#include <inttypes.h>
#include <stdio.h>

void qs_write_text(qs_buffer *out, const char *text) {
  qs_buffer_add_text(out, "\"");
  while (*text) {
    size_t plain = 0;
    while ((unsigned char)text[plain] >= ' ' && text[plain] != '"' && text[plain] != '\\') plain++;
    qs_buffer_add(out, text, plain);
    text += plain;
    if (!*text) break;
    char escape[16];
    snprintf(escape, sizeof escape, "\\u%04x", (unsigned char)*text++);
    qs_buffer_add_text(out, escape);
  }
  qs_buffer_add_text(out, "\"");
}

void qs_begin_value(qs_buffer *out, const char *key, const char *opening) {
  int last = out->length ? (unsigned char)out->data[out->length - 1] : '{';
  if (last != '{' && last != '[') qs_buffer_add_text(out, ",");
  if (key) {
    qs_write_text(out, key);
    qs_buffer_add_text(out, ":");
  }
  qs_buffer_add_text(out, opening);
}

void qs_add_text(qs_buffer *out, const char *key, const char *text) {
  qs_begin_value(out, key, "");
  qs_write_text(out, text);
}

void qs_add_number(qs_buffer *out, const char *key, uint64_t number) {
  char text[24];
  snprintf(text, sizeof text, "%" PRIu64, number);
  qs_begin_value(out, key, text);
}

void qs_add_flag(qs_buffer *out, const char *key, bool flag) {
  qs_begin_value(out, key, flag ? "true" : "false");
}
