#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "run/capture.h"

static const char MARK[] = "\n[... ", MARK_END[] = " bytes left out ...]\n";

static qs_buffer repeat(const char *unit, size_t length) {
  qs_buffer text = {0};
  qs_buffer_add_text(&text, "");
  while (text.length < length) qs_buffer_add_text(&text, unit);
  return text;
}

/* Letters with no short period, so that a byte out of place shows. */
static qs_buffer letters(size_t length) {
  qs_buffer text = repeat("a", length);
  for (size_t i = 0; i < length; i++) text.data[i] = (char)('a' + (i * i / 7 + i) % 26);
  return text;
}

static qs_buffer keep(const qs_buffer *text, size_t limit, size_t chunk) {
  qs_capture capture = {.limit = limit};
  for (size_t at = 0; at < text->length; at += chunk) {
    qs_capture_add(&capture, text->data + at,
                   text->length - at < chunk ? text->length - at : chunk);
    assert_true(capture.bytes.length <= limit);
  }
  assert_int_equal(qs_capture_finish(&capture), text->length > limit);
  assert_true(capture.bytes.length <= limit);
  return capture.bytes;
}

static void output_within_the_limit_is_kept_whole(void **state) {
  (void)state;
  for (size_t length = 0; length <= 300; length++) {
    qs_buffer text = letters(length), kept = keep(&text, 300, 7);
    assert_true(qs_buffer_equal(&text, &kept));
    qs_buffer_free(&text);
    qs_buffer_free(&kept);
  }
}

static void a_small_limit_keeps_head_and_tail_however_the_bytes_arrive(void **state) {
  (void)state;
  qs_buffer text = letters(100);
  for (size_t limit = 1; limit < 100; limit++) {
    for (size_t chunk = 1; chunk <= 100; chunk++) {
      qs_buffer kept = keep(&text, limit, chunk);
      size_t head = limit / 2, tail = limit - head;
      assert_int_equal(kept.length, limit);
      assert_memory_equal(kept.data, text.data, head);
      assert_memory_equal(kept.data + head, text.data + text.length - tail, tail);
      qs_buffer_free(&kept);
    }
  }
  qs_buffer_free(&text);
}

/* `unit` is the size of each of the text's characters. */
static void expect_marked(const qs_buffer *text, size_t limit, size_t unit) {
  qs_buffer kept = keep(text, limit, 97);
  char *mark = strstr(kept.data, MARK), *rest;
  assert_non_null(mark);
  size_t head = (size_t)(mark - kept.data), missing = strtoul(mark + strlen(MARK), &rest, 10);
  assert_memory_equal(rest, MARK_END, strlen(MARK_END));
  rest += strlen(MARK_END);
  size_t tail = strlen(rest);
  assert_int_equal(head + missing + tail, text->length);
  assert_int_equal(head % unit + tail % unit, 0);
  assert_true(head > 0 && tail + unit > limit / 2);
  assert_memory_equal(kept.data, text->data, head);
  assert_memory_equal(rest, text->data + text->length - tail, tail);
  qs_buffer_free(&kept);
}

static void the_mark_says_exactly_how_much_is_missing(void **state) {
  (void)state;
  for (size_t length = 301; length < 1500; length++) {
    qs_buffer text = letters(length);
    expect_marked(&text, 256 + length % 45, 1);
    qs_buffer_free(&text);
  }
}

static void no_character_is_cut_in_two(void **state) {
  (void)state;
  static const char *const characters[] = {"é", "沙", "😀"};
  for (size_t i = 0; i < sizeof characters / sizeof *characters; i++) {
    size_t unit = strlen(characters[i]);
    qs_buffer text = repeat(characters[i], 1200);
    for (size_t limit = 256; limit < 280; limit++) expect_marked(&text, limit, unit);
    for (size_t limit = 1; limit < 24; limit++) {
      qs_buffer kept = keep(&text, limit, 5);
      assert_int_equal(kept.length % unit, 0);
      assert_memory_equal(kept.data, text.data, kept.length);
      qs_buffer_free(&kept);
    }
    qs_buffer_free(&text);
  }
}

static void bytes_that_are_no_text_lose_at_most_three_at_each_cut(void **state) {
  (void)state;
  static const char *const bytes[] = {"\x80", "\xff", "\xf0"};
  for (size_t i = 0; i < sizeof bytes / sizeof *bytes; i++) {
    qs_buffer text = repeat(bytes[i], 500), kept = keep(&text, 100, 33);
    assert_true(kept.length >= 94);
    qs_buffer_free(&text);
    qs_buffer_free(&kept);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(output_within_the_limit_is_kept_whole),
      cmocka_unit_test(a_small_limit_keeps_head_and_tail_however_the_bytes_arrive),
      cmocka_unit_test(the_mark_says_exactly_how_much_is_missing),
      cmocka_unit_test(no_character_is_cut_in_two),
      cmocka_unit_test(bytes_that_are_no_text_lose_at_most_three_at_each_cut),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
