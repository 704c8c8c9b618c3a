/* The compiler, the matcher and the Linux plan, on a made-up disk and the real config/. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "made_up.h"
#include "plans/container.h"
#include "plans/linux.h"
#include "policy/path.h"
#include "toolconfig/compile.h"

typedef struct {
  qs_arena arena;
  cJSON *json; /* owns all that was parsed */
  qs_resolver resolver;
  qs_compiled compiled;
  qs_error err;
} bench;

static int set_up(void **state) {
  bench *b = *state = test_calloc(1, sizeof *b);
  b->json = read_tables();
  return b->json ? 0 : -1;
}

static int tear_down(void **state) {
  bench *b = *state;
  cJSON_Delete(b->json);
  qs_arena_free(&b->arena);
  test_free(b);
  return 0;
}

/* `text` is JSON with single quotes. */
static const cJSON *parse(bench *b, const char *text) {
  char copy[512];
  snprintf(copy, sizeof copy, "%s", text);
  for (char *quote = copy; (quote = strchr(quote, '\'')) != NULL;) *quote = '"';
  cJSON *json = cJSON_Parse(copy);
  assert_true(cJSON_AddItemToObject(b->json, "", json));
  return json;
}

static bool compile(bench *b, const char *options) {
  qs_config config = {0};
  qs_host_facts facts = made_up_facts(b->json);
  facts.host_env = parse(b, "{'PATH':'/usr/bin','LANG':'C','TOKEN':'x'}");
  qs_plan_provided(&b->arena, true, &facts);
  b->resolver = (qs_resolver){.disk = &made_up_disk, .arena = &b->arena};
  return qs_config_apply(&b->arena, &config, qs_json_at(b->json, "defaults"), &b->err) &&
         qs_config_apply(&b->arena, &config, parse(b, options), &b->err) &&
         qs_compile(&b->resolver, &config, &facts, &b->compiled, &b->err);
}

/* A relative path starts at the home folder. */
static void expect(bench *b, const char *path, const char *rights) {
  const qs_policy *policy = &b->compiled.policy;
  path = qs_path_absolute(&b->arena, "/home/li", path);
  const char *found =
      qs_arena_format(&b->arena, "%s%s", qs_may_read(policy, path).allowed ? "r" : "",
                      qs_may_write(policy, path).allowed ? "w" : "");
  if (!qs_equal(found, rights)) fail_msg("%s is \"%s\", not \"%s\"", path, found, rights);
}

static void the_defaults_open_the_workspace_and_the_system(void **state) {
  bench *b = *state;
  assert_true(compile(b, "{}"));
  expect(b, "app/new/file", "rw");
  expect(b, "app/a/b/new.key", "r");
  expect(b, "app/node_modules/a/test.key", "rw");
  expect(b, "/tmp/new.key", "rw");
  expect(b, "/usr/bin/sh", "r");
  expect(b, "application", "");
  expect(b, "notes", "");
  assert_non_null(qs_environment_get(&b->compiled.environment, "LANG"));
  assert_null(qs_environment_get(&b->compiled.environment, "TOKEN"));
}

static void the_deeper_rule_wins_and_deny_wins_a_tie(void **state) {
  bench *b = *state;
  assert_true(compile(b, "{'allowWrite':['~','./data/open','./tie'],'denyRead':['./data','./tie'],"
                         "'denyWrite':['**/*.pem']}"));
  expect(b, "notes", "rw");
  expect(b, "app/data/file", "");
  expect(b, "app/data/open/file", "rw");
  expect(b, "app/data/open/node_modules/a.pem", "r");
  expect(b, "app/tie/file", "");
  expect(b, ".bashrc", "r");
}

static void a_bad_entry_names_its_field(void **state) {
  bench *b = *state;
  assert_false(compile(b, "{'filesystem':{'denyWrite':['[a']}}"));
  assert_string_equal(b->err.field, "filesystem.denyWrite");
  assert_false(compile(b, "{'cpuLimit':1,'resources':{'cpu':2}}"));
  assert_int_equal(b->err.code, QS_INVALID_CONFIG);
}

static qs_linux_plan plan(bench *b, const char *options, bool broker) {
  qs_plan_input input = {
      {true, 6, broker, true, true}, "/opt/helper", "/state", false, false, NULL, false};
  qs_linux_plan made;
  assert_true(compile(b, options));
  qs_plan_linux(&b->resolver, &b->compiled, &input, &made);
  return made;
}

static bool has_option(const qs_linux_plan *made, const char *option, const char *value) {
  for (size_t i = 0; i + 1 < made->options.count; i++)
    if (qs_equal(made->options.items[i], option) && qs_equal(made->options.items[i + 1], value))
      return true;
  return false;
}

static void the_plan_mounts_what_is_allowed_and_no_more(void **state) {
  qs_linux_plan made = plan(*state, "{}", true);
  assert_true(has_option(&made, "--bind", "/home/li/app"));
  assert_true(has_option(&made, "--bind", "/tmp"));
  assert_true(has_option(&made, "--ro-bind", "/usr"));
  assert_true(has_option(&made, "--symlink", "usr/bin"));
  assert_false(qs_strings_has(&made.options, "/home/li"));
  assert_false(qs_strings_has(&made.options, "/home/li/app/.env"));
  made = plan(*state, "{'allowWrite':['.']}", true);
  assert_false(has_option(&made, "--bind", "/tmp"));
  assert_true(has_option(&made, "--bind", made.private_tmp));
}

static void only_a_denial_inside_a_readable_folder_has_reads_watched(void **state) {
  assert_false(plan(*state, "{}", true).spec.watch_reads);
  assert_true(plan(*state, "{'allowRead':['~']}", true).spec.watch_reads);
  assert_true(plan(*state, "{'denyRead':['*.secret']}", true).spec.watch_reads);
}

static void without_a_broker_mounts_cover_what_exists(void **state) {
  qs_linux_plan made = plan(*state, "{'allowRead':['~']}", false);
  assert_true(has_option(&made, "--ro-bind", "/home/li/app/.env"));
  assert_true(has_option(&made, "--tmpfs", "/home/li/.ssh"));
}

static void without_a_broker_mounts_follow_exceptions(void **state) {
  qs_linux_plan made = plan(*state, "{'denyWrite':['.env','!.e*']}", false);
  assert_false(qs_strings_has(&made.options, "/home/li/app/.env"));
  made = plan(*state, "{'denyRead':['/tmp/a','!/tmp/a/b']}", false);
  assert_true(has_option(&made, "--tmpfs", "/tmp/a"));
  assert_true(has_option(&made, "--bind", "/tmp/a/b"));
}

static void a_container_keeps_exceptions_to_the_same_files(void **state) {
  bench *b = *state;
  qs_host_facts facts = made_up_facts(b->json);
  facts.shown_at = "/shown";
  assert_true(compile(b, "{'denyWrite':['*.pem','!test/**','!/home/*/app/ok','!/sh*/no']}"));
  b->compiled.policy = qs_plan_container(&b->resolver, &b->compiled, &facts).policy;
  expect(b, "/shown/test/a.pem", "rw");
  expect(b, "/shown/ok/a.pem", "rw");
  expect(b, "/shown/no/a.pem", "r");
}

static void a_container_keeps_the_way_to_a_mount_in_place(void **state) {
  bench *b = *state;
  qs_host_facts facts = made_up_facts(b->json);
  facts.shown_at = "/shown";
  assert_true(compile(b, "{'allowWrite':['.','/tmp/a/b']}"));
  b->compiled.policy = qs_plan_container(&b->resolver, &b->compiled, &facts).policy;
  expect(b, "/tmp/a", "r");
  expect(b, "/tmp/a/b/file", "rw");
  expect(b, "/tmp/other", "rw");
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(the_defaults_open_the_workspace_and_the_system),
      TEST(the_deeper_rule_wins_and_deny_wins_a_tie),
      TEST(a_bad_entry_names_its_field),
      TEST(the_plan_mounts_what_is_allowed_and_no_more),
      TEST(only_a_denial_inside_a_readable_folder_has_reads_watched),
      TEST(without_a_broker_mounts_cover_what_exists),
      TEST(without_a_broker_mounts_follow_exceptions),
      TEST(a_container_keeps_exceptions_to_the_same_files),
      TEST(a_container_keeps_the_way_to_a_mount_in_place),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
