#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "policy/git_config.h"

/* `list` has "key=value|" for each setting, and ends in "error" if the text does not parse. */
static void expect_bytes(const char *text, size_t length, const char *list) {
  qs_arena arena = {0};
  qs_git_config config;
  bool ok = qs_git_config_parse(&arena, text, length, &config);
  const char *found = "";
  for (size_t i = 0; i < config.count; i++) {
    const char *key = config.items[i].key, *value = config.items[i].value;
    found = qs_arena_format(&arena, "%s%s%s%s|", found, key, value ? "=" : "", value ? value : "");
  }
  assert_string_equal(qs_arena_format(&arena, "%s%s", found, ok ? "" : "error"), list);
  qs_arena_free(&arena);
}

#define PARSES(text, list) expect_bytes(text, sizeof(text) - 1, list)

static qs_git_config parse(qs_arena *arena, const char *text) {
  qs_git_config config;
  assert_true(qs_git_config_parse(arena, text, strlen(text), &config));
  return config;
}

/* `key` is the one that should be blamed, or NULL if the change is harmless. */
static void expect_change(const char *before, const char *after, const char *key) {
  const char *keys[] = {"user.*",
                        "branch.*",
                        "core.bare",
                        "remote.*.url",
                        "remote.*.pushurl",
                        "remote.*.promisor",
                        "remote.pushdefault",
                        "submodule.*.url",
                        "submodule.*.update",
                        "commit.gpgsign",
                        "tag.gpgsign",
                        "extensions.partialclone"};
  qs_arena arena = {0};
  qs_git_config was = parse(&arena, before), now = parse(&arena, after);
  const char *found = qs_git_config_unsafe_change(&was, &now, &(qs_strings){keys, QS_COUNT(keys)});
  if (strcmp(found ? found : "", key ? key : "") != 0)
    fail_msg("%s: blamed %s", after, found ? found : "nothing");
  qs_arena_free(&arena);
}

static void expect_setting(const char *key, const char *value, bool harmless) {
  qs_arena arena = {0};
  const char *name = strrchr(key, '.') + 1;
  const char *text =
      qs_arena_format(&arena, "[%.*s]%s=\"%s\"", (int)(name - key - 1), key, name, value);
  expect_change("", text, harmless ? NULL : key);
  qs_arena_free(&arena);
}

static void reads_every_form_of_section(void **state) {
  (void)state;
  PARSES("", "");
  PARSES("top=1\n[Core] Bare = true\n[a][b]c", "top=1|core.bare=true|b.c|");
  PARSES("[A.Sub]k\n[A \t\"Sub\"]k\n[a.B \"C\"]k\n[ \"s\"]k\n[a \"\"]k",
         "a.sub.k|a.Sub.k|a.b.C.k|.s.k|a..k|");
  PARSES("[a \"\\\"]\\\\\\n#\"]k", "a.\"]\\n#.k|");
}

static void stops_where_git_stops(void **state) {
  (void)state;
  const char *texts[] = {"[]",         "[a",         "[a ]",           "[a_b]",
                         "[a\n\"b\"]", "[a \"b\" ]", "[a \"b\\\nc\"]", "1k",
                         "k_=1",       "k # note",   "k\r=1",          "k=\"a\nb\"",
                         "k=\\x",      "\fk",        "\xef\xbbk",      " \xef\xbb\xbf"};
  for (size_t i = 0; i < QS_COUNT(texts); i++) expect_bytes(texts[i], strlen(texts[i]), "error");
  PARSES("[a]k=1\n?\nl=2", "a.k=1|error");
}

static void reads_quotes_escapes_and_comments(void **state) {
  (void)state;
  PARSES("k=  a  b \t# c\nl=\" a;\"b\"\" ;c\nm=\nn= \"\" a", "k=a  b|l= a;b|m=|n=a|");
  PARSES("k=\\t\\n\\b\\\\\\\"\nl=a \"\"\nm=\va\f", "k=\t\n\b\\\"|l=a |m=\va\f|");
}

static void joins_lines_in_values_but_not_in_comments(void **state) {
  (void)state;
  PARSES("k=a \\\n[b]\\\r\nc\nl=d\\", "k=a [b]c|l=d|");
  PARSES("k=a # \\\nl=b\n; \\\nm=c\\\\\nn", "k=a|l=b|m=c\\|n|");
}

static void ends_lines_at_crlf_but_not_at_a_lone_cr(void **state) {
  (void)state;
  PARSES("\xef\xbb\xbf[a]\r\nk\r\nl=1\r\r\n", "a.k|a.l=1|");
  PARSES("[a]\rk=\"1\r[b]\"\n#\r[c]\nl", "a.k=1\r[b]|a.l|");
}

static void fails_at_a_nul_byte(void **state) {
  (void)state;
  PARSES("k=1\nl=2\0\nm=3", "k=1|error");
  PARSES("k=1\n#\0", "k=1|error");
}

static void fails_before_a_huge_section_fills_memory(void **state) {
  (void)state;
  qs_arena arena = {0};
  qs_buffer text = {0};
  qs_git_config config;
  qs_buffer_add_text(&text, "[");
  while (text.length < 100000) qs_buffer_add_text(&text, "a");
  qs_buffer_add_text(&text, "]k\n");
  assert_true(qs_git_config_parse(&arena, text.data, text.length, &config));
  while (text.length < 200000) qs_buffer_add_text(&text, "k\n");
  assert_false(qs_git_config_parse(&arena, text.data, text.length, &config));
  qs_buffer_free(&text);
  qs_arena_free(&arena);
}

static void gets_the_last_value(void **state) {
  (void)state;
  qs_arena arena = {0};
  qs_git_config config = parse(&arena, "[core]hookspath=a\nHooksPath=b\n[remote \"Up\"]url=c");
  assert_string_equal(qs_git_config_get(&config, "core.hooksPath"), "b");
  assert_string_equal(qs_git_config_get(&config, "remote.Up.url"), "c");
  assert_null(qs_git_config_get(&config, "remote.up.url"));
  qs_arena_free(&arena);
}

static void allows_listed_keys_alone(void **state) {
  (void)state;
  expect_change("[core]bare\npager=a", "[user]name=b\n[CORE]pager=\"a\"\n[branch \"c.d\"]merge=e",
                NULL);
  expect_change("", "[remote \"a.b\"]url=c", NULL);
  expect_change("", "[remote \"a.url\"]uploadpack=c", "remote.a.url.uploadpack");
  expect_change("", "[remote]url=c", "remote.url");
  expect_change("", "[core \"a\"]bare", "core.a.bare");
  expect_change("", "[username]a", "username.a");
  expect_change("", "user=a", "user");
}

static void names_the_key_that_was_added_changed_moved_or_removed(void **state) {
  (void)state;
  const char *before = "[a]x=1\ny=2";
  expect_change(before, before, NULL);
  expect_change(before, "[a]z=3\nx=1\ny=2", "a.z");
  expect_change(before, "[a]x=1\ny=2\nx=1", "a.x");
  expect_change(before, "[a]x=1\ny=3", "a.y");
  expect_change(before, "[a]y=2\nx=1", "a.y");
  expect_change(before, "[a]y=2", "a.x");
  expect_change(before, "[a]x=1", "a.y");
  expect_change("[a]x=", "[a]x", "a.x");
}

static void refuses_addresses_that_start_a_program(void **state) {
  (void)state;
  const char *keys[] = {"remote.o.url",           "remote.o.pushurl",    "submodule.s.url",
                        "branch.b.remote",        "branch.b.pushremote", "remote.pushdefault",
                        "extensions.partialclone"};
  const char *plain[] = {"origin",
                         ".",
                         "../my-lib",
                         "https://a.test/-/b",
                         "git@a.test:b/c.git",
                         "git+ssh://a.test/b",
                         "ssh://[::1]/b",
                         "file:///srv/b"};
  const char *harmful[] = {"ext::sh -c x",
                           "::x",
                           "x::https://a.test",
                           "x://a",
                           "HTTPS://a.test",
                           "--upload-pack=x",
                           "ssh://-oProxyCommand=x/b",
                           "https://a.test/\\nhost=b"};
  for (size_t k = 0; k < QS_COUNT(keys); k++) {
    for (size_t i = 0; i < QS_COUNT(plain); i++) expect_setting(keys[k], plain[i], true);
    for (size_t i = 0; i < QS_COUNT(harmful); i++) expect_setting(keys[k], harmful[i], false);
  }
  expect_change("", "[remote \"origin\"]promisor", NULL);
  expect_change("", "[remote \"x::y\"]promisor", "remote.x::y.promisor");
}

static void refuses_other_values_that_start_a_program(void **state) {
  (void)state;
  expect_setting("submodule.s.update", "rebase", true);
  expect_setting("submodule.s.update", "!x", false);
  expect_setting("branch.b.mergeoptions", "--no-ff  --log", true);
  expect_setting("branch.b.mergeoptions", "--no-ff -s x", false);
  expect_setting("branch.b.mergeoptions", "-nsx", false);
  expect_setting("branch.b.mergeoptions", "--str'ategy'=x", false);
  expect_setting("commit.gpgsign", "False", true);
  expect_setting("commit.gpgsign", "2", false);
  expect_change("", "[tag]gpgsign", "tag.gpgsign");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(reads_every_form_of_section),
      cmocka_unit_test(stops_where_git_stops),
      cmocka_unit_test(reads_quotes_escapes_and_comments),
      cmocka_unit_test(joins_lines_in_values_but_not_in_comments),
      cmocka_unit_test(ends_lines_at_crlf_but_not_at_a_lone_cr),
      cmocka_unit_test(fails_at_a_nul_byte),
      cmocka_unit_test(fails_before_a_huge_section_fills_memory),
      cmocka_unit_test(gets_the_last_value),
      cmocka_unit_test(allows_listed_keys_alone),
      cmocka_unit_test(names_the_key_that_was_added_changed_moved_or_removed),
      cmocka_unit_test(refuses_addresses_that_start_a_program),
      cmocka_unit_test(refuses_other_values_that_start_a_program),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
