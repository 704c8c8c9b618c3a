#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include <fnmatch.h>

#include "policy/pattern.h"

static void matches_folders_at_any_depth(void **state) {
  (void)state;
  assert_true(qs_pattern_matches("**/*.pem", "a.pem", false));
  assert_true(qs_pattern_matches("a/**/b", "a/x/y/b/below", false));
  assert_false(qs_pattern_matches("a/*/b", "a/x/y/b", false));
  assert_true(qs_pattern_matches("密?.key", "密钥.key", false));
  assert_true(qs_pattern_matches("*.key", "\xff.key", false));
  assert_true(qs_pattern_matches("*.key", "A.KEY", true));
  assert_false(qs_pattern_matches("*.key", "A.KEY", false));
}

static void names_a_malformed_pattern(void **state) {
  (void)state;
  assert_null(qs_pattern_problem("[a-z]*"));
  assert_non_null(qs_pattern_problem("[a"));
  assert_non_null(qs_pattern_problem("[z-a]"));
}

static unsigned below(uint32_t *seed, unsigned limit) {
  *seed = *seed * 1664525 + 1013904223;
  return (*seed >> 16) % limit;
}

static void agrees_with_fnmatch_on_random_names(void **state) {
  (void)state;
  static const char *const pieces[] = {"a", "b", ".", "*", "?", "[ab]", "[!a]", "[a-c]"};
  uint32_t seed = 1;
  unsigned matches = 0;
  for (int round = 0; round < 50000; round++) {
    char pattern[64] = "", name[8] = "";
    for (unsigned n = 1 + below(&seed, 5), used = 0; n > 0; n--)
      used +=
          (unsigned)snprintf(pattern + used, sizeof pattern - used, "%s", pieces[below(&seed, 8)]);
    for (unsigned n = 1 + below(&seed, 6); n > 0; n--) name[n - 1] = "abc."[below(&seed, 4)];
    bool expected = fnmatch(pattern, name, 0) == 0;
    if (qs_pattern_matches_name(pattern, name, false) != expected) fail_msg("%s %s", pattern, name);
    matches += expected;
  }
  assert_true(matches > 1000);
}

/* A matcher that backtracks would never end. */
static void ends_on_patterns_with_many_stars(void **state) {
  (void)state;
  char path[4096] = "";
  for (size_t i = 0; i < sizeof path - 1; i++) path[i] = i % 100 == 99 ? '/' : 'a';
  assert_false(
      qs_pattern_matches("**/*a*a*a*a*a*a*a*a*/**/a*/**/a*/**/a*/**/a*/**/b", path, false));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(matches_folders_at_any_depth),
      cmocka_unit_test(names_a_malformed_pattern),
      cmocka_unit_test(agrees_with_fnmatch_on_random_names),
      cmocka_unit_test(ends_on_patterns_with_many_stars),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
