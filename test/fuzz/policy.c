/* Options, to a policy and each system's plan. Shown elsewhere, it must decide as it did. */
#include "../unit/made_up.h"
#include "fuzz.h"
#include "plans/container.h"
#include "plans/darwin.h"
#include "plans/linux.h"
#include "plans/win32.h"
#include "policy/path.h"
#include "policy/view.h"
#include "toolconfig/compile.h"

static void check(qs_resolver *resolver, const qs_compiled *compiled, qs_host_facts *facts,
                  const char *name) {
  qs_arena *arena = resolver->arena;
  const qs_policy *policy = &compiled->policy;
  qs_linux_plan plan;
  qs_plan_linux(resolver, compiled,
                &(qs_plan_input){.features = {.isolated = true},
                                 .helper = "/opt/helper",
                                 .session_folder = "/state"},
                &plan);
  qs_plan_darwin(resolver, compiled, &(qs_darwin_input){"", "/opt/helper", "/bin/sh", 0});
  qs_plan_darwin(resolver, compiled,
                 &(qs_darwin_input){"", "/opt/helper", "/bin/sh", QS_SEATBELT_ALL});
  qs_plan_win32(resolver, compiled, QS_IN_CONTAINER);
  qs_plan_win32(resolver, compiled, QS_AS_ACCOUNT);
  facts->shown_at = "/shown/here";
  qs_policy shown = qs_plan_container(resolver, compiled, facts).policy;
  const char *path =
      qs_path_absolute(arena, policy->workspace, qs_path_absolute(arena, "/", name) + 1);
  if (!qs_may_read(policy, policy->workspace).allowed) return; /* no command starts */
  qs_policy indexed = *policy;
  qs_policy_index(arena, &indexed);
  assert(qs_may_read(&indexed, path).rule == qs_may_read(policy, path).rule);
  assert(qs_may_write(&indexed, path).rule == qs_may_write(policy, path).rule);
  const char *there = qs_shown_path(arena, policy, facts->shown_at, path);
  /* Only a pattern that matches the mount's own names may deny more there. */
  assert(qs_may_read(&shown, there).allowed <= qs_may_read(policy, path).allowed);
  assert(qs_may_write(&shown, there).allowed <= qs_may_write(policy, path).allowed);
}

/* The first line is a path. The rest is JSON, or else a line for each of the four file lists,
 * with tabs between the entries. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char *const keys[] = {"denyWrite", "denyRead", "allowWrite", "allowRead"};
  static cJSON *tables;
  qs_arena arena = {0};
  qs_resolver resolver = {.disk = &made_up_disk, .arena = &arena};
  qs_config config = {0};
  qs_compiled compiled;
  qs_error err;
  if (!tables) tables = read_tables();
  assert(tables); /* they are found from the project's root */
  const char *rest = qs_arena_slice(&arena, (const char *)data, size);
  const char *name = take_line(&arena, &rest);
  cJSON *layer = rest[0] == '{' ? cJSON_Parse(rest) : cJSON_CreateObject();
  for (size_t i = 0; rest[0] && rest[0] != '{' && i < QS_COUNT(keys); i++) {
    cJSON *list = cJSON_AddArrayToObject(layer, keys[i]);
    for (const char *at = take_line(&arena, &rest); *at; at += strspn(at, "\t")) {
      size_t length = strcspn(at, "\t");
      cJSON_AddItemToArray(list, cJSON_CreateString(qs_arena_slice(&arena, at, length)));
      at += length;
    }
  }
  qs_host_facts facts = made_up_facts(tables);
  if (layer && qs_config_apply(&arena, &config, qs_json_at(tables, "defaults"), &err) &&
      qs_config_apply(&arena, &config, layer, &err) &&
      qs_compile(&resolver, &config, &facts, &compiled, &err))
    check(&resolver, &compiled, &facts, name);
  cJSON_Delete(layer);
  qs_arena_free(&arena);
  return 0;
}
