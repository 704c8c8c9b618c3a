#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "policy/mirrors.h"

static void expect_url(const char *value, const char *clean) {
  qs_arena arena = {0};
  assert_string_equal(qs_without_credentials(&arena, value), clean ? clean : value);
  qs_arena_free(&arena);
}

static void expect(const char *format, const char *text, const char *copy) {
  qs_arena arena = {0};
  assert_string_equal(qs_mirror_settings(&arena, format, text), copy);
  assert_string_equal(qs_mirror_settings(&arena, format, copy), copy);
  qs_arena_free(&arena);
}

static void keeps_urls_that_have_no_credentials(void **state) {
  (void)state;
  expect_url("", NULL);
  expect_url("https://a.test:8443/@scope/pkg@1/", NULL);
  expect_url("sparse+http://[::1]:80/index/", NULL);
  expect_url("https://a.test,https://b.test:81|c.test/go,direct", NULL);
  expect_url("file:///srv/wheels@2", NULL);
  expect_url("sum.test+033de0ae+Ac4z/x https://a.test/sumdb", NULL);
}

static void removes_user_names_and_odd_passwords(void **state) {
  (void)state;
  expect_url("https://token@a.test", "https://a.test");
  expect_url("https://li@corp.test:p@ss@a.test/x", "https://a.test/x");
  expect_url("https://li:a,b|c d#e?f;@a.test/x", "https://a.test/x");
  expect_url("https://li:ab/cd@a.test/x", "https://a.test/x");
  expect_url("li:secret@a.test/go,direct", "a.test/go,direct");
}

static void cleans_every_url_of_a_list(void **state) {
  (void)state;
  expect_url("https://a.test,https://u:p@b.test|http://t@c.test/ direct",
             "https://a.test,https://b.test|http://c.test/ direct");
  expect_url("https://a.test/x,u:p@b.test", "https://a.test/x,b.test");
  expect_url("https://a.test/https://u:p@b.test/", "https://a.test/https://b.test/");
}

static void removes_queries_whatever_they_hold(void **state) {
  (void)state;
  expect_url("https://a.test/x?token=a,b,direct", "https://a.test/x,direct");
  expect_url("https://a.test?t=1 https://b.test/#t", "https://a.test https://b.test/");
  expect_url("https://a.test/?to=https://b.test/&token=1", "https://a.test/");
  expect_url("https://a.test?token=a@secret", "https://");
}

static void npm_keeps_mirrors_and_leaves_tokens(void **state) {
  (void)state;
  expect("npmrc",
         "registry=https://u:p@a.test/\n//a.test/:_authToken=secret\n_auth=secret\n"
         "@my.org:registry=https://b.test/\n@my.org:_password=secret\nscript-shell=/x\n"
         "ELECTRON_MIRROR=https://c.test/\nsass_binary_site=https://d.test\nstrict-ssl=false\n",
         "registry=https://a.test/\n@my.org:registry=https://b.test/\n"
         "ELECTRON_MIRROR=https://c.test/\nsass_binary_site=https://d.test\nstrict-ssl=false\n");
  expect("npmrc", "; registry=https://a.test\n#x_mirror=b\n[other]\nregistry=https://a.test", "");
}

static void npm_reads_files_as_people_write_them(void **state) {
  (void)state;
  expect("npmrc", "\xef\xbb\xbf registry = \"https://a.test/\" \r\n", "registry=https://a.test/\n");
  expect("npmrc", "disturl=https://a.test ; ask li@corp.test", "disturl=https://a.test\n");
  expect("npmrc", "disturl=https://u:p;w@a.test/;note", "disturl=https://a.test/\n");
}

static void no_variable_carries_a_token(void **state) {
  (void)state;
  expect("npmrc", "registry=https://${TOKEN}@a.test/", "registry=https://a.test/\n");
  expect("npmrc", "registry=https://a.test/${TOKEN}/\ndisturl=${URL}\n${A}_mirror=b", "");
}

static void pip_keeps_indexes_in_their_sections(void **state) {
  (void)state;
  expect("pip",
         "\xef\xbb\xbf[global]\r\nIndex_URL: https://u:p@a.test/simple\r\nproxy = http://u:p@x\r\n"
         "[freeze]\r\ntimeout = 1\r\n[install]\r\n  trusted-host = a.test:8080\r\n",
         "[global]\nindex-url = https://a.test/simple\n[install]\ntrusted-host = a.test:8080\n");
  expect("pip", "index-url = https://a.test\n[global]\nclient-cert = /x", "");
}

static void pip_continues_only_the_values_that_it_keeps(void **state) {
  (void)state;
  expect("pip",
         "[global]\nextra-index-url =\n  https://t@a.test\n\n# note\n\thttps://b.test?t=1\n"
         "password = x\n  index-url = secret\n",
         "[global]\nextra-index-url = https://a.test\n    https://b.test\n");
}

static void cargo_keeps_sources_and_leaves_tokens(void **state) {
  (void)state;
  expect("cargo",
         "[source.crates-io]\r\nreplace-with = 'm' # note\r\n[ source . \"m\" ]\r\n"
         "registry = \"sparse+https://u:p@a.test/\"\r\n[registry]\r\ndefault = \"corp\"\r\n"
         "token = \"secret\"\r\n[registries.corp]\r\ncredential-provider = \"x\"\r\n",
         "source.crates-io.replace-with = \"m\"\nsource.m.registry = \"sparse+https://a.test/\"\n"
         "registry.default = \"corp\"\n");
}

static void cargo_reads_inline_tables_and_dotted_keys(void **state) {
  (void)state;
  expect("cargo",
         "[registries]\n'a.b' = { token = \"s,}\", n = [1], index = \"https://a.test\" }\n"
         "crates-io.protocol = \"sparse\"\n",
         "registries.\"a.b\".index = \"https://a.test\"\n"
         "registries.crates-io.protocol = \"sparse\"\n");
}

static void cargo_finds_no_setting_inside_another_value(void **state) {
  (void)state;
  expect(
      "cargo",
      "[registries.a]\ntoken = \"\"\"\nindex = \"secret\"\n\"\"\"\nlist = [\n[\"registry\"],\n]\n"
      "index = 'https://a.test'\n[[other]]\nindex = \"secret\"\n",
      "registries.a.index = \"https://a.test\"\n");
}

static void cargo_names_no_source_that_was_left_out(void **state) {
  (void)state;
  expect("cargo", "[source.crates-io]\nreplace-with = 'v'\n[source.v]\ndirectory = 'vendor'", "");
  expect("cargo", "source.crates-io.replace-with = 'v'\nregistries.v.index = 'https://a.test'",
         "source.crates-io.replace-with = \"v\"\nregistries.v.index = \"https://a.test\"\n");
}

static void go_keeps_proxies_and_patterns(void **state) {
  (void)state;
  expect("goenv",
         "GOPROXY=https://u:p@a.test,direct\r\nGOFLAGS=-toolexec=x\r\nGOAUTH=secret\r\n"
         "GOPRIVATE=*.corp.test,git?.test\r\n#GOSUMDB=off\r\nGO111MODULE=on",
         "GOPROXY=https://a.test,direct\nGOPRIVATE=*.corp.test,git?.test\nGO111MODULE=on\n");
}

static void an_unknown_format_gives_nothing(void **state) {
  (void)state;
  expect("yarn", "registry=https://a.test", "");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(keeps_urls_that_have_no_credentials),
      cmocka_unit_test(removes_user_names_and_odd_passwords),
      cmocka_unit_test(cleans_every_url_of_a_list),
      cmocka_unit_test(removes_queries_whatever_they_hold),
      cmocka_unit_test(npm_keeps_mirrors_and_leaves_tokens),
      cmocka_unit_test(npm_reads_files_as_people_write_them),
      cmocka_unit_test(no_variable_carries_a_token),
      cmocka_unit_test(pip_keeps_indexes_in_their_sections),
      cmocka_unit_test(pip_continues_only_the_values_that_it_keeps),
      cmocka_unit_test(cargo_keeps_sources_and_leaves_tokens),
      cmocka_unit_test(cargo_reads_inline_tables_and_dotted_keys),
      cmocka_unit_test(cargo_finds_no_setting_inside_another_value),
      cmocka_unit_test(cargo_names_no_source_that_was_left_out),
      cmocka_unit_test(go_keeps_proxies_and_patterns),
      cmocka_unit_test(an_unknown_format_gives_nothing),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
