#include "run/external.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "ipc/policy_codec.h"
#include "net/client.h"
#include "net/gateway.h"
#include "net/proxy_listener.h"
#include "plans/container.h"
#include "policy/programs.h"
#include "policy/view.h"
#include "run/outcome.h"

typedef struct qs_open_proxy_listener {
  struct qs_open_proxy_listener *next;
  qs_proxy_listener *proxy_listener;
  unsigned port;
} open_proxy_listener;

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

/* A plan is: bytes the policy; text what JavaScript needs to know of it. */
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
  qs_json_add_strings(json, "environment", &compiled->environment);
  qs_strings weak = {0};
  for (qs_aspect aspect = 0; aspect < QS_ASPECT_COUNT; aspect++)
    if (request->weak & 1U << aspect)
      qs_strings_add(&request->arena, &weak, qs_aspect_name(aspect));
  qs_json_add_strings(json, "unenforced", &weak);
  cJSON_AddBoolToObject(json, "limitsPrograms", qs_has_program_rules(&compiled->policy));
  cJSON_AddBoolToObject(json, "deniesInside", made.denies_inside);
  cJSON_AddNumberToObject(json, "memoryBytes", (double)limits->memory_bytes);
  cJSON_AddNumberToObject(json, "cores", (double)limits->cpu_thousandths / 1000);
  cJSON_AddNumberToObject(json, "processes", (double)limits->processes);
  cJSON_AddNumberToObject(json, "timeoutMs", (double)request->config.values[QS_TIMEOUT_MS].number);
  char *text = cJSON_PrintUnformatted(json);
  qs_policy_put(&policy, &made.policy);
  qs_put_bytes(plan, policy.data, policy.length);
  qs_put_text(plan, text ? text : "");
  bool whole = text && !policy.failed && !plan->failed && !request->arena.failed;
  cJSON_free(text);
  cJSON_Delete(json);
  qs_buffer_free(&policy);
  return whole || qs_fail_memory(err);
}

bool qs_external_admit(qs_request *request, qs_buffer *out, qs_buffer *policy, qs_error *err) {
  qs_buffer plan = {0};
  qs_start start = {.cwd = ""};
  bool admitted = qs_json_at(request->command, "command")
                      ? qs_request_start(request, &plan, &start, err)
                      : qs_request_recall(request, &plan, err);
  if (admitted) {
    qs_reader in = qs_reader_of(&plan), bytes = qs_get_bytes(&in);
    qs_buffer_add(policy, bytes.at, (size_t)(bytes.end - bytes.at));
    qs_buffer_add_text(out, "{\"cwd\":");
    qs_write_text(out, start.cwd);
    qs_buffer_add_text(out, ",");
    qs_buffer_add_text(out, qs_get_text(&in) + 1);
  }
  qs_buffer_free(&plan);
  return admitted && (!(policy->failed || request->arena.failed) || qs_fail_memory(err));
}

bool qs_external_open_proxy_listener(qs_request *request, qs_buffer *out, qs_error *err) {
  qs_session *session = request->session;
  qs_proxy_listener_key key = {0};
  qs_buffer rules = {0};
  const char *password = qs_json_text(request->command, "password");
  open_proxy_listener *entry = calloc(1, sizeof *entry);
  snprintf(key.password, sizeof key.password, "%s", password ? password : "");
  qs_put_client(&rules, &request->compiled.policy, &request->compiled.proxies);
  if (!session->gateway) session->gateway = qs_gateway_start();
  if (entry && session->gateway)
    entry->proxy_listener = qs_proxy_listener_open(session->gateway, qs_reader_of(&rules), &key);
  qs_buffer_free(&rules);
  if (!entry || !entry->proxy_listener) {
    free(entry);
    return qs_fail(err, QS_EXECUTION_FAILED, "could not open the command's proxy on 127.0.0.1");
  }
  entry->port = key.port;
  entry->next = session->proxy_listeners;
  session->proxy_listeners = entry;
  qs_buffer_add_text(out, qs_arena_format(&request->arena, "%u", key.port));
  return true;
}

static void close_proxy_listener(open_proxy_listener **link, qs_buffer *violations) {
  open_proxy_listener *entry = *link;
  *link = entry->next;
  qs_proxy_listener_close(&entry->proxy_listener, violations);
  free(entry);
}

void qs_external_close_proxy_listener(qs_request *request, qs_buffer *violations) {
  double port = cJSON_GetNumberValue(qs_json_at(request->command, "port"));
  open_proxy_listener **link = &request->session->proxy_listeners;
  while (*link && (*link)->port != port) link = &(*link)->next;
  if (*link) close_proxy_listener(link, violations);
}

void qs_external_close(qs_session *session) {
  while (session->proxy_listeners) close_proxy_listener(&session->proxy_listeners, NULL);
  if (session->gateway) qs_gateway_stop(session->gateway);
  qs_arena arena = {0};
  const qs_resolver resolver = {.disk = qs_os_disk(), .arena = &arena};
  if (session->external_folders.own[0])
    qs_write_text(&session->last_word, qs_outer_path(&resolver, session->external_folders.own));
  qs_arena_free(&arena);
  qs_leave_session_folder(&session->external_folders);
}
