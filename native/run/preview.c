#include "run/preview.h"

#include <string.h>

#include "base/text.h"
#include "plans/darwin.h"
#include "plans/linux.h"
#include "plans/win32.h"
#include "plans/win32_setup.h"
#include "policy/path.h"
#include "policy/windows_path.h"
#include "run/explain.h"

/* Stands for the folders that a session would be given. */
#define STATE "/qiming-sandbox"

static void add_limit(cJSON *object, const char *key, double amount) {
  if (amount > 0)
    cJSON_AddNumberToObject(object, key, amount);
  else
    cJSON_AddNullToObject(object, key);
}

static void describe_linux(qs_request *request, const char *helper, cJSON *json) {
  qs_plan_input input = {
      {true, 6, true, true, true}, helper, STATE "/session", false, false, NULL, false};
  qs_linux_plan plan;
  qs_plan_linux(&request->resolver, &request->compiled, &input, &plan);
  qs_json_add_strings(json, "bubblewrap", &plan.options);
  cJSON_AddBoolToObject(json, "brokersReads", plan.spec.watch_reads);
}

static void describe_darwin(qs_request *request, const char *helper, cJSON *json) {
  const qs_host_facts *facts = &request->facts;
  qs_darwin_input input = {qs_json_text(facts->tables, "seatbelt"), helper,
                           qs_json_text(facts->system, "shell"), QS_SEATBELT_ALL};
  qs_darwin_plan plan = qs_plan_darwin(&request->resolver, &request->compiled, &input);
  cJSON_AddStringToObject(json, "profile", plan.profile);
  cJSON *parameters = cJSON_AddObjectToObject(json, "parameters");
  for (size_t i = 0; i < plan.parameters.count; i++) {
    const char *parameter = plan.parameters.items[i];
    size_t length = strcspn(parameter, "=");
    cJSON_AddStringToObject(parameters, qs_arena_slice(&request->arena, parameter, length),
                            parameter + length + 1);
  }
}

/* Adds the plan's ACEs, and lists its made-up SIDs: restricting ones first, then capabilities. */
static void describe_aces(qs_arena *arena, const qs_win32_plan *plan, cJSON *json,
                          qs_strings sids[2]) {
  cJSON *aces = cJSON_AddArrayToObject(json, "aces");
  qs_strings groups = {0};
  if (plan->refusal[0]) cJSON_AddStringToObject(json, "refusal", plan->refusal);
  for (const qs_ace *ace = plan->aces; ace < plan->aces + plan->ace_count; ace++) {
    const qs_effect_info *effect = &qs_effects[ace->effect];
    const char *group = qs_arena_format(arena, "%d%s", ace->effect, ace->group);
    size_t number = 0;
    while (number < groups.count && !qs_equal(groups.items[number], group)) number++;
    const char *sid = qs_arena_format(
        arena, "%s-%zu", effect->by_capability ? "capability" : "restricting", number + 1);
    if (number == groups.count) {
      qs_strings_add(arena, &groups, group);
      qs_strings_add(arena, &sids[effect->by_capability], sid);
    }
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "path", qs_to_windows(arena, ace->path));
    cJSON_AddStringToObject(item, "effect", effect->name);
    cJSON_AddNumberToObject(item, "mask", effect->mask);
    cJSON_AddBoolToObject(item, "inherited", effect->inherited);
    cJSON_AddStringToObject(item, "sid", plan->way == QS_AS_ACCOUNT ? "account" : sid);
    if (!cJSON_AddItemToArray(aces, item)) cJSON_Delete(item);
  }
}

/* The names hold a tag that depends on the user, so they are shown with a stand-in for it. */
static void describe_setup(qs_arena *arena, cJSON *json) {
  qs_setup_plan plan = qs_plan_setup(arena, "USER");
  qs_strings logons = {0}, filters = {0};
  cJSON *accounts = cJSON_AddArrayToObject(json, "accounts");
  for (size_t i = 0; i < QS_ACCOUNTS; i++) {
    const qs_account_plan *account = &plan.accounts[i];
    cJSON *item = cJSON_CreateObject();
    cJSON_AddStringToObject(item, "name",
                            qs_arena_format(arena, "qiming-TAG%s", strrchr(account->name, '-')));
    cJSON_AddNumberToObject(item, "firstPort", account->first_port);
    cJSON_AddNumberToObject(item, "lastPort", account->last_port);
    if (!cJSON_AddItemToArray(accounts, item)) cJSON_Delete(item);
  }
  for (size_t i = 0; i < QS_DENIED_LOGONS; i++) qs_strings_add(arena, &logons, qs_denied_logons[i]);
  for (size_t i = 0; i < QS_FILTERS; i++) qs_strings_add(arena, &filters, qs_filters[i].name);
  qs_json_add_strings(json, "rights", &logons);
  qs_json_add_strings(json, "filters", &filters);
  cJSON_AddStringToObject(json, "key", qs_arena_format(arena, "HKLM\\%s", plan.key));
  cJSON_AddStringToObject(json, "keyAccess", plan.key_access);
}

static void describe_win32(qs_request *request, cJSON *json) {
  qs_arena *arena = &request->arena;
  bool contained = qs_fits_container(qs_json_text(request->command, "shell"));
  qs_win32_plan plan = qs_plan_win32(&request->resolver, &request->compiled,
                                     contained ? QS_IN_CONTAINER : QS_BY_TOKEN_ALONE);
  const qs_limits *limits = &request->compiled.policy.limits;
  cJSON *token = cJSON_AddObjectToObject(json, "token"),
        *job = cJSON_AddObjectToObject(json, "job");
  cJSON *setup = cJSON_AddObjectToObject(json, "setup");
  qs_strings sids[2] = {{0}};
  describe_aces(arena, &plan, json, sids);
  cJSON_AddBoolToObject(token, "appContainer", contained);
  qs_json_add_strings(token, "capabilities", &sids[1]);
  qs_json_add_strings(token, "restrictingSids", &sids[0]);
  add_limit(job, "memoryBytes", (double)limits->memory_bytes);
  add_limit(job, "cpuRate", qs_cpu_rate(limits, uv_available_parallelism()));
  add_limit(job, "activeProcesses", (double)limits->processes);
  plan = qs_plan_win32(&request->resolver, &request->compiled, QS_AS_ACCOUNT);
  describe_setup(arena, setup);
  describe_aces(arena, &plan, setup, sids);
}

static void add_verdicts(qs_request *request, cJSON *json) {
  qs_buffer text = {0};
  qs_explain_all(request, &text);
  if (text.failed || !cJSON_AddRawToObject(json, "verdicts", text.data))
    request->arena.failed = true;
  qs_buffer_free(&text);
}

bool qs_preview(qs_request *request, qs_buffer *out, qs_error *err) {
  const char *platform = qs_json_text(request->command, "platform");
  const char *helper = qs_inner_path(&request->resolver, request->session->core->context.helper);
  qs_host_facts *facts = &request->facts;
  const qs_limits *limits = &request->compiled.policy.limits;
  facts->system = qs_json_at(qs_json_at(facts->tables, "system"), platform);
  if (!facts->system) return qs_fail_field(err, "platform", "must be linux, darwin or win32.");
  bool on_linux = qs_equal(platform, "linux"), on_darwin = qs_equal(platform, "darwin");
  facts->foreign = !qs_equal(platform, qs_os_name());
  facts->temp = STATE "/session/tmp";
  facts->layer = STATE "/layer";
  facts->layer_kind = on_linux ? QS_LAYER_MOUNTED : QS_LAYER_PLAIN;
  facts->git_by_name = !on_linux;
  qs_strings_add(&request->arena, &facts->state_roots, STATE);
  if (on_linux) qs_plan_provided(&request->arena, true, facts);
  if (on_darwin) qs_darwin_facts(&request->arena, facts);
  if (!on_linux) qs_strings_add(&request->arena, &facts->app_paths, helper);
  if (request->resolver.disk->windows)
    facts->user_temp = qs_inner_path(&request->resolver, qs_json_text(facts->host_env, "TEMP"));
  if (!qs_compile(&request->resolver, &request->config, facts, &request->compiled, err))
    return false;

  cJSON *json = cJSON_CreateObject();
  cJSON_AddStringToObject(json, "platform", platform);
  if (on_linux) describe_linux(request, helper, json);
  if (on_darwin) describe_darwin(request, helper, json);
  if (!on_linux && !on_darwin) describe_win32(request, json);
  cJSON *amounts = cJSON_AddObjectToObject(json, "limits");
  add_limit(amounts, "memoryBytes", (double)limits->memory_bytes);
  add_limit(amounts, "cores", (double)limits->cpu_thousandths / 1000);
  add_limit(amounts, "processes", (double)limits->processes);
  add_verdicts(request, json);
  char *text = request->arena.failed ? NULL : cJSON_PrintUnformatted(json);
  bool whole = text != NULL;
  if (whole) qs_buffer_add_text(out, text);
  cJSON_free(text);
  cJSON_Delete(json);
  return whole || qs_fail_memory(err);
}
