#include "run/external.h"

#include <string.h>

#include "base/text.h"
#include "ipc/policy_codec.h"
#include "net/client.h"
#include "net/gateway.h"
#include "plans/container.h"
#include "policy/programs.h"
#include "policy/view.h"
#include "run/outcome.h"

bool qs_external_gather_facts(qs_request *request, qs_error *err) {
  qs_session *session = request->session;
  qs_folders *folders = &session->external_folders;
  if (folders->own[0] && qs_look(&request->resolver, folders->own).type != QS_FOLDER)
    qs_leave_session_folder(folders); /* somebody has removed it: start again */
  if (!folders->own[0] && !qs_make_session_folder(folders, request->facts.host_env, err))
    return false;
  memcpy(qs_backend_folders(session->os)->state_root, folders->state_root,
         sizeof folders->state_root);
  return qs_make_command_folders(folders, &request->resolver, &request->facts, err);
}

qs_enforcement qs_external_enforcement(const qs_request *request) {
  const cJSON *gaps = qs_json_at(qs_json_at(request->json, "view"), "gaps");
  qs_enforcement enforcement;
  for (qs_aspect aspect = 0; aspect < QS_ASPECT_COUNT; aspect++) {
    const cJSON *gap = qs_json_at(gaps, qs_aspect_name(aspect));
    const char *name = qs_json_text(gap, "strength");
    enforcement.of[aspect] = gap ? QS_NONE : QS_ENFORCED;
    for (qs_strength strength = 0; name && strength < QS_ENFORCED; strength++)
      if (qs_equal(name, qs_strength_name(strength))) enforcement.of[aspect] = strength;
    enforcement.gap[aspect] = qs_json_text(gap, "problem");
  }
  return enforcement;
}

static void add_path(qs_request *request, cJSON *object, const char *key, const char *path) {
  cJSON_AddStringToObject(object, key, qs_outer_path(&request->resolver, path));
}

static void add_binds(qs_request *request, cJSON *json, const qs_container_plan *plan) {
  cJSON *binds = cJSON_AddArrayToObject(json, "binds");
  for (const qs_bind *bind = plan->binds; bind < plan->binds + plan->bind_count; bind++) {
    cJSON *item = cJSON_CreateObject();
    add_path(request, item, "source", bind->source);
    cJSON_AddStringToObject(item, "target", bind->target);
    cJSON_AddBoolToObject(item, "write", bind->write);
    cJSON_AddNumberToObject(item, "inode", (double)bind->entry.inode);
    if (!cJSON_AddItemToArray(binds, item)) cJSON_Delete(item);
  }
}

bool qs_external_plan(qs_request *request, qs_buffer *plan, qs_error *err) {
  const qs_compiled *compiled = &request->compiled;
  const qs_limits *limits = &compiled->policy.limits;
  qs_container_plan made = {.policy = compiled->policy};
  qs_buffer policy = {0};
  if (!qs_prepare_layer(&request->resolver, compiled, err)) return false;
  if (!request->facts.ephemeral)
    made = qs_plan_container(&request->resolver, compiled, &request->facts);
  cJSON *json = cJSON_CreateObject();
  add_binds(request, json, &made);
  add_path(request, json, "workspace", compiled->policy.workspace);
  add_path(request, json, "folder", request->session->external_folders.own);
  cJSON_AddBoolToObject(json, "limitsPrograms", qs_has_program_rules(&compiled->policy));
  cJSON_AddBoolToObject(json, "deniesInside", made.denies_inside);
  cJSON_AddNumberToObject(json, "memoryBytes", (double)limits->memory_bytes);
  cJSON_AddNumberToObject(json, "cores", (double)limits->cpu_thousandths / 1000);
  cJSON_AddNumberToObject(json, "processes", (double)limits->processes);
  char *text = cJSON_PrintUnformatted(json);
  qs_policy_put(&policy, &made.policy);
  /* For a container, the policy is followed by its stand-ins, as pairs of texts. */
  for (size_t i = 0; i < compiled->ssh.stand_in_count; i++) {
    qs_put_text(&policy, compiled->ssh.stand_ins[i].path);
    qs_put_text(&policy, compiled->ssh.stand_ins[i].replacement);
  }
  qs_put_text(plan, text ? text : "");
  qs_put_bytes(plan, policy.data, policy.length);
  bool whole = text && !policy.failed && !plan->failed && !request->arena.failed;
  cJSON_free(text);
  cJSON_Delete(json);
  qs_buffer_free(&policy);
  return whole || qs_fail_memory(err);
}

qs_strings qs_external_environment(qs_request *request) {
  qs_arena *arena = &request->arena;
  const qs_strings *own = &request->compiled.environment;
  qs_strings image = qs_json_strings(arena, qs_json_at(request->json, "view"), "environment");
  qs_strings all = {0};
  for (size_t i = 0; i < own->count; i++) qs_strings_add(arena, &all, own->items[i]);
  for (size_t i = image.count; i-- > 0;) {
    size_t length = strcspn(image.items[i], "="), at = 0;
    while (at < all.count && strncmp(all.items[at], image.items[i], length + 1) != 0) at++;
    const char *name = qs_arena_slice(arena, image.items[i], length);
    if (at == all.count && !cJSON_IsNull(qs_json_at(request->facts.env, name)))
      qs_strings_add(arena, &all, image.items[i]);
  }
  return all;
}

qs_proxy_listener *qs_external_open_proxy(qs_request *request, qs_proxy_listener_key *key) {
  qs_session *session = request->session;
  qs_buffer rules = {0};
  qs_put_client(&rules, &request->compiled.policy, &request->compiled.proxies);
  if (!session->gateway) session->gateway = qs_gateway_start();
  qs_proxy_listener *listener =
      session->gateway ? qs_proxy_listener_open(session->gateway, qs_reader_of(&rules), key) : NULL;
  qs_buffer_free(&rules);
  return listener;
}

void qs_external_close(qs_session *session) {
  if (session->gateway) qs_gateway_stop(session->gateway);
  qs_arena arena = {0};
  const qs_resolver resolver = {.disk = qs_os_disk(), .arena = &arena};
  if (session->external_folders.own[0])
    qs_write_text(&session->close_value, qs_outer_path(&resolver, session->external_folders.own));
  qs_arena_free(&arena);
  qs_leave_session_folder(&session->external_folders);
}
