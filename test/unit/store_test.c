/* The settings and the audit log, on real files in a folder of the test's own. */
#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include <cmocka.h>

#include "store/database.h"
#include "store/settings.h"

#define SETTINGS(enabled, domains)                                                                 \
  "{\"network\":{\"enabled\":" enabled ",\"allowedDomains\":[" domains "]},"                       \
  "\"preferences\":{\"auditLogging\":true}}"
#define DEFAULTS SETTINGS("false", "")
#define NETWORK_ON "{\"networkEnabled\":true}"

enum { AUDIT_BYTES = 1 << 20 };

typedef struct {
  qs_arena arena;
  char folder[32];
  const char *path, *audit_path;
  qs_audit *audit;
  qs_settings *settings;
  qs_error err;
} fixture;

static void close_store(fixture *f) {
  qs_settings_close(f->settings);
  qs_audit_free(f->audit);
  f->settings = NULL;
  f->audit = NULL;
}

static void reopen(fixture *f) {
  close_store(f);
  f->audit = qs_audit_new(f->audit_path, AUDIT_BYTES);
  f->settings = qs_settings_open(f->path, DEFAULTS, f->audit, NULL, &f->err);
  if (!f->settings) fail_msg("%s", f->err.message);
}

static int set_up(void **state) {
  fixture *f = *state = calloc(1, sizeof *f);
  assert_non_null(mkdtemp(strcpy(f->folder, "/tmp/qs-store-XXXXXX")));
  f->path = qs_arena_format(&f->arena, "%s/new/settings.db", f->folder);
  f->audit_path = qs_arena_format(&f->arena, "%s-audit", f->path);
  reopen(f);
  return 0;
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *walk) {
  (void)info, (void)type, (void)walk;
  return remove(path);
}

static int tear_down(void **state) {
  fixture *f = *state;
  close_store(f);
  int result = nftw(f->folder, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
  qs_arena_free(&f->arena);
  free(f);
  return result;
}

static void change(fixture *f, const char *action, const char *config) {
  if (!qs_settings_change(f->settings, action, config, &f->err)) fail_msg("%s", f->err.message);
}

static void expect_poll(qs_settings *settings, const char *expected) {
  const char *text = qs_settings_poll(settings, 0);
  assert_non_null(text);
  assert_string_equal(text, expected);
}

static bool has_note(const fixture *f, const char *part) {
  char *notes = qs_settings_notes(f->settings);
  bool found = strstr(notes, part) != NULL;
  free(notes);
  return found;
}

static struct stat stat_of(const char *path) {
  struct stat info;
  assert_int_equal(stat(path, &info), 0);
  return info;
}

static void overwrite(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  fclose(file);
}

static void run_sql(const char *path, const char *sql) {
  sqlite3 *db;
  assert_int_equal(sqlite3_open(path, &db), SQLITE_OK);
  assert_int_equal(sqlite3_exec(db, sql, NULL, NULL, NULL), SQLITE_OK);
  sqlite3_close(db);
}

/* Returns the member `key` of each entry on a page, as JSON with spaces between, and then "next=ID"
 * if there is another page. */
static const char *page_of(fixture *f, qs_audit_query query, const char *key) {
  char *text = qs_audit_read(f->audit, &query, &f->err);
  if (!text) fail_msg("%s", f->err.message);
  cJSON *page = cJSON_Parse(text);
  const cJSON *entry, *next = qs_json_at(page, "next");
  const char *all = "";
  cJSON_ArrayForEach(entry, qs_json_at(page, "entries")) {
    char *value = cJSON_PrintUnformatted(qs_json_at(entry, key));
    all = qs_arena_format(&f->arena, "%s%s%s", all, *all ? " " : "", value);
    free(value);
  }
  if (next) all = qs_arena_format(&f->arena, "%s next=%d", all, next->valueint);
  cJSON_Delete(page);
  free(text);
  return all;
}

static void starts_with_the_defaults_in_a_private_file(void **state) {
  fixture *f = *state;
  expect_poll(f->settings, DEFAULTS);
  assert_null(qs_settings_poll(f->settings, 0));
  assert_int_equal(stat_of(f->path).st_mode & 077, 0);
  assert_false(has_note(f, "problem"));
}

static void keeps_updates_in_their_normal_form_across_a_reopening(void **state) {
  fixture *f = *state;
  change(f, "update", NETWORK_ON);
  change(f, "update", "{\"network\":{\"allowedDomains\":[\" A.test \",\"a.test\"]}}");
  expect_poll(f->settings, SETTINGS("true", "\"a.test\""));
  reopen(f);
  expect_poll(f->settings, SETTINGS("true", "\"a.test\""));
  change(f, "reset", "{}");
  reopen(f);
  expect_poll(f->settings, DEFAULTS);
}

static void sees_a_change_made_through_another_connection(void **state) {
  fixture *f = *state;
  qs_settings *other = qs_settings_open(f->path, DEFAULTS, f->audit, NULL, &f->err);
  expect_poll(other, DEFAULTS);
  change(f, "update", NETWORK_ON);
  expect_poll(other, SETTINGS("true", ""));
  qs_settings_close(other);
}

static void changes_nothing_for_a_bad_update(void **state) {
  static const char *const bad[][2] = {
      {"{\"networkEnabled\":true,\"memoryLimit\":\"2 gigs\"}", "memoryLimit"},
      {"{\"networkEnabled\":true,\"allowWrite\":[\"src/*.c\"]}", "allowWrite"},
      {"{\"networkEnabled\":true,\"upstreamProxy\":\"http://proxy.test:1\"}", "upstreamProxy"},
      {"{\"networkEnabled\":true", "config"},
  };
  fixture *f = *state;
  expect_poll(f->settings, DEFAULTS);
  for (size_t i = 0; i < QS_COUNT(bad); i++) {
    assert_false(qs_settings_change(f->settings, "update", bad[i][0], &f->err));
    assert_int_equal(f->err.code, QS_INVALID_CONFIG);
    assert_string_equal(f->err.field, bad[i][1]);
    assert_null(qs_settings_poll(f->settings, 0));
  }
  reopen(f);
  expect_poll(f->settings, DEFAULTS);
  assert_string_equal(page_of(f, (qs_audit_query){.limit = 9}, "id"), "");
  change(f, "update", NETWORK_ON);
  expect_poll(f->settings, SETTINGS("true", ""));
  assert_string_equal(page_of(f, (qs_audit_query){.limit = 9}, "changes"),
                      "[{\"key\":\"network.enabled\",\"from\":false,\"to\":true}]");
}

static void sets_a_damaged_file_aside_and_goes_on(void **state) {
  static const char junk[] = "This is not a database.";
  fixture *f = *state;
  const char *aside = qs_arena_format(&f->arena, "%s.damaged-1", f->path);
  change(f, "update", NETWORK_ON);
  close_store(f);
  overwrite(f->path, junk);
  reopen(f);
  expect_poll(f->settings, DEFAULTS);
  assert_int_equal(stat_of(aside).st_size, strlen(junk));
  assert_true(has_note(f, aside));
  change(f, "update", NETWORK_ON);
  reopen(f);
  expect_poll(f->settings, SETTINGS("true", ""));
  assert_int_equal(remove(aside), 0);
  assert_int_equal(qs_settings_get_state(f->settings), QS_SETTINGS_MODE_LOST);
  change(f, "update", "{\"mode\":\"off\"}");
  assert_false(has_note(f, "problem"));
}

static void takes_an_invalid_stored_value_for_damage(void **state) {
  fixture *f = *state;
  change(f, "update", NETWORK_ON);
  expect_poll(f->settings, SETTINGS("true", ""));
  run_sql(f->path, "UPDATE settings SET value = '[7]'");
  expect_poll(f->settings, DEFAULTS);
  assert_true(has_note(f, "was damaged"));
}

static void reads_a_newer_file_and_never_writes_it(void **state) {
  fixture *f = *state;
  change(f, "update", NETWORK_ON);
  run_sql(f->path, "PRAGMA user_version = 999");
  reopen(f);
  assert_false(qs_settings_change(f->settings, "reset", "{}", &f->err));
  assert_int_equal(f->err.code, QS_PERMISSION_DENIED);
  expect_poll(f->settings, SETTINGS("true", ""));
  assert_true(has_note(f, "A newer version"));
}

static void pages_the_audit_log_newest_first(void **state) {
  fixture *f = *state;
  for (int n = 1; n <= 5; n++)
    qs_audit_add(f->audit, n % 2 ? "odd" : NULL, qs_arena_format(&f->arena, "{\"n\":%d}", 10 * n));
  assert_string_equal(page_of(f, (qs_audit_query){0, 2, NULL, NULL}, "n"), "50 40 next=4");
  assert_string_equal(page_of(f, (qs_audit_query){4, 2, NULL, NULL}, "n"), "30 20 next=2");
  assert_string_equal(page_of(f, (qs_audit_query){2, 2, NULL, NULL}, "n"), "10");
  assert_string_equal(page_of(f, (qs_audit_query){0, 3, "odd", NULL}, "n"), "50 30 10");
  qs_audit_add(f->audit, NULL, "{\"n\":60}");
  reopen(f);
  assert_string_equal(page_of(f, (qs_audit_query){0, 2, NULL, NULL}, "n"), "60 50 next=5");
}

static void drops_the_oldest_entries_to_stay_within_its_size(void **state) {
  fixture *f = *state;
  const char *entry = qs_arena_format(&f->arena, "{\"padding\":\"%1000s\"}", "");
  for (int n = 0; n < 3000; n++) qs_audit_add(f->audit, NULL, entry);
  assert_string_equal(page_of(f, (qs_audit_query){0, 1, NULL, NULL}, "id"), "3000 next=3000");
  assert_string_equal(page_of(f, (qs_audit_query){1000, 1, NULL, NULL}, "id"), "");
  assert_in_range(stat_of(f->audit_path).st_size, AUDIT_BYTES / 2, AUDIT_BYTES);
}

static void keeps_the_settings_when_the_audit_log_is_damaged(void **state) {
  fixture *f = *state;
  change(f, "update", NETWORK_ON);
  close_store(f);
  overwrite(f->audit_path, "This is not a database.");
  reopen(f);
  qs_audit_add(f->audit, NULL, "{\"n\":1}");
  assert_string_equal(page_of(f, (qs_audit_query){.limit = 9}, "n"), "1");
  assert_true(has_note(f, "The audit log was damaged"));
  expect_poll(f->settings, SETTINGS("true", ""));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(starts_with_the_defaults_in_a_private_file),
      TEST(keeps_updates_in_their_normal_form_across_a_reopening),
      TEST(sees_a_change_made_through_another_connection),
      TEST(changes_nothing_for_a_bad_update),
      TEST(sets_a_damaged_file_aside_and_goes_on),
      TEST(takes_an_invalid_stored_value_for_damage),
      TEST(reads_a_newer_file_and_never_writes_it),
      TEST(pages_the_audit_log_newest_first),
      TEST(drops_the_oldest_entries_to_stay_within_its_size),
      TEST(keeps_the_settings_when_the_audit_log_is_damaged),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
