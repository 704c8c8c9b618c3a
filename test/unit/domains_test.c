#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "policy/domains.h"
#include "policy/proxy.h"

#define LIST(...)                                                                                  \
  ((qs_strings){(const char *[]){__VA_ARGS__}, QS_COUNT(((const char *[]){__VA_ARGS__}))})

/* `clean` is NULL for an entry that must be refused. */
static void expect_entry(const char *typed, const char *clean) {
  qs_arena arena = {0};
  const char *entry = typed, *problem = qs_normalise_domain(&arena, &entry);
  if (!problem != !!clean) fail_msg("\"%s\": %s", typed, problem ? problem : "was accepted");
  if (clean) assert_string_equal(entry, clean);
  qs_arena_free(&arena);
}

static void normalises_what_people_type(void **state) {
  (void)state;
  expect_entry(" HTTPS://li@Example.TEST.:443/a?b ", "example.test:443");
  expect_entry("*.XN--fiqs8s。test", "*.xn--fiqs8s.test");
  expect_entry("ｇｏｏｄ．test：80", "good.test:80");
  expect_entry(":443", "*:443");
  expect_entry("2001:DB8:0::1", "[2001:db8::1]");
  expect_entry("10.0.0.0/8:22", "10.0.0.0/8:22");
  expect_entry("https//a.test/b", "a.test");
  expect_entry("a.test/?next=https://b.test", "a.test");
  expect_entry("https://a.test/@1.5,2.5;3?b=c,d", "a.test");
}

static void refuses_what_could_be_misread(void **state) {
  (void)state;
  static const char *const entries[] = {"",        "a.test,b.test", ".a.test",     "a.*.test",
                                        "a..test", "a.test:65536",  "10.0.0.0/33", "010.0.0.1",
                                        "0x7f.1",  "2130706433",    "*.10.0.0.1",  "Bücher.test"};
  for (size_t i = 0; i < QS_COUNT(entries); i++) expect_entry(entries[i], NULL);
  expect_entry("https://a.test/,b.test", NULL);
  expect_entry("https://a.test/,10.0.0.1", NULL);
  expect_entry("https://a.test/;localhost:80", NULL);
}

static qs_destination destination(const char *text) {
  qs_destination to = {0};
  assert_true(qs_set_authority(&to, text, strlen(text)));
  return to;
}

static bool reaches(qs_strings allowed, qs_strings denied, const char *text) {
  qs_arena arena = {0};
  qs_policy policy = {.network = true, .allowed_domains = allowed, .denied_domains = denied};
  qs_destination to = destination(text);
  bool refused = qs_destination_refusal(&arena, &policy, &to) != NULL;
  qs_arena_free(&arena);
  return !refused;
}

static const qs_strings none = {0};

static void matches_whole_labels_ports_and_ranges(void **state) {
  (void)state;
  assert_true(reaches(LIST("*.a.test"), none, "x.y.a.test:1"));
  assert_false(reaches(LIST("*.a.test"), none, "xa.test:1"));
  assert_false(reaches(LIST("a.test"), none, "a.test.b.test:1"));
  assert_true(reaches(LIST("*:443"), none, "a.test:443"));
  assert_false(reaches(LIST("*:443"), none, "a.test:80"));
  assert_true(reaches(LIST("10.0.0.0/9"), none, "10.127.0.1:1"));
  assert_false(reaches(LIST("10.0.0.0/9"), none, "10.128.0.1:1"));
  assert_false(reaches(LIST("[::]/0"), none, "10.0.0.1:1"));
  assert_false(reaches(LIST("*"), LIST("10.0.0.1"), "[::ffff:10.0.0.1]:1"));
}

static void opens_the_host_and_link_local_addresses_only_as_such(void **state) {
  (void)state;
  static const char *const places[] = {"127.0.0.1:80",
                                       "127.9.9.9:80",
                                       "0.0.0.0:80",
                                       "[::1]:80",
                                       "[::]:80",
                                       "169.254.169.254:80",
                                       "[fe80::1]:80",
                                       "100.100.100.200:80",
                                       "[fd00:ec2::254]:80",
                                       "[::ffff:7f00:1]:80"};
  for (size_t i = 0; i < QS_COUNT(places); i++) {
    assert_false(reaches(LIST("*", "*:80", "0.0.0.0/0", "[::]/0"), none, places[i]));
    assert_true(reaches(LIST(places[i]), none, places[i]));
  }
  assert_false(reaches(LIST("localhost"), none, "0.1.2.3:80"));
  assert_true(reaches(LIST("*"), none, "198.18.0.7:80"));
}

static void reads_a_proxy_in_each_form(void **state) {
  (void)state;
  qs_proxy proxy;
  assert_null(qs_parse_proxy("http://li:p%40ss@Proxy.test:7890/", &proxy));
  assert_int_equal(proxy.kind, QS_HTTP_PROXY);
  assert_string_equal(proxy.password, "p@ss");
  assert_string_equal(proxy.server.name, "proxy.test");
  assert_null(qs_parse_proxy("SOCKS5 proxy.test:1080; DIRECT", &proxy));
  assert_int_equal(proxy.kind, QS_SOCKS_PROXY);
  assert_int_equal(proxy.server.port, 1080);
  assert_null(qs_parse_proxy("DIRECT", &proxy));
  assert_int_equal(proxy.kind, QS_DIRECT);
  assert_non_null(qs_parse_proxy("ftp://proxy.test", &proxy));
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(normalises_what_people_type),
      cmocka_unit_test(refuses_what_could_be_misread),
      cmocka_unit_test(matches_whole_labels_ports_and_ranges),
      cmocka_unit_test(opens_the_host_and_link_local_addresses_only_as_such),
      cmocka_unit_test(reads_a_proxy_in_each_form),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
