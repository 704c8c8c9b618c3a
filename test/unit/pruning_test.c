#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"
#include "plans/pruning.h"

enum { DAY = 86400, NOW = 1000 * DAY };

static const qs_layer_limits LIMITS = {INT64_C(30) * DAY, 100};

#define LAYER(letter, size, days) .name = (letter), .bytes = (size), .last_used = NOW - (days)*DAY

/* The names of those that go, least recently used first. */
static const char *chosen(qs_layer_usage *layers, size_t count, qs_layer_limits limits) {
  static char names[16];
  size_t length = 0;
  qs_choose_layers(layers, count, limits, NOW);
  for (size_t i = 0; i < count; i++)
    if (layers[i].remove) names[length++] = layers[i].name[0];
  names[length] = '\0';
  return names;
}

#define CHOSEN(layers, limits) chosen(layers, QS_COUNT(layers), limits)

static void removes_those_unused_for_the_limit(void **state) {
  (void)state;
  qs_layer_usage layers[] = {{LAYER("a", 1, 29)}, {LAYER("b", 1, 30)}, {LAYER("c", 1, 400)}};
  assert_string_equal(CHOSEN(layers, LIMITS), "cb");
  assert_string_equal(chosen(NULL, 0, LIMITS), "");
}

static void removes_the_least_recently_used_until_the_rest_fit(void **state) {
  (void)state;
  qs_layer_usage layers[] = {
      {LAYER("a", 60, 1)}, {LAYER("b", 1, 4)}, {LAYER("c", 40, 2)}, {LAYER("d", 30, 3)}};
  assert_string_equal(CHOSEN(layers, LIMITS), "bd");
  assert_string_equal(CHOSEN(layers, ((qs_layer_limits){LIMITS.unused_seconds, 131})), "");
  assert_string_equal(CHOSEN(layers, ((qs_layer_limits){LIMITS.unused_seconds, 99})), "bdc");
}

static void keeps_one_in_use_and_counts_its_size(void **state) {
  (void)state;
  qs_layer_usage layers[] = {
      {LAYER("a", 70, 90), .in_use = true}, {LAYER("b", 30, 1)}, {LAYER("c", 30, 2)}};
  assert_string_equal(CHOSEN(layers, LIMITS), "c");
  layers[0].bytes = UINT64_MAX;
  assert_string_equal(CHOSEN(layers, LIMITS), "cb");
}

static void removes_one_that_hides_its_size_or_age_and_no_other_for_it(void **state) {
  (void)state;
  qs_layer_usage layers[] = {{LAYER("a", 90, 1), .partly_measured = true},
                             {.name = "b", .bytes = 90, .last_used = INT64_MAX},
                             {.name = "c", .bytes = 10, .last_used = NOW + 60},
                             {LAYER("d", 90, 2)},
                             {.name = "e", .last_used = INT64_MIN}};
  assert_string_equal(CHOSEN(layers, LIMITS), "eab");
}

static void removes_all_that_are_not_in_use_under_limits_of_zero(void **state) {
  (void)state;
  qs_layer_usage layers[] = {{.name = "a", .last_used = NOW + 60},
                             {LAYER("b", 0, 0), .in_use = true}};
  assert_string_equal(CHOSEN(layers, ((qs_layer_limits){0, 0})), "a");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(removes_those_unused_for_the_limit),
      cmocka_unit_test(removes_the_least_recently_used_until_the_rest_fit),
      cmocka_unit_test(keeps_one_in_use_and_counts_its_size),
      cmocka_unit_test(removes_one_that_hides_its_size_or_age_and_no_other_for_it),
      cmocka_unit_test(removes_all_that_are_not_in_use_under_limits_of_zero),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
