#include "run/request.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "inspect/destructive.h"
#include "plans/win32_command.h"
#include "policy/path.h"
#include "policy/view.h"
#include "run/external.h"
#include "run/policy_cache.h"
#include "run/ssh_agent.h"

/* Below the 128 KiB that Linux allows for one argument. */
enum { LONGEST_ARGUMENT = 120000 };

bool qs_request_flag(const qs_request *request, const char *key) {
  return cJSON_IsTrue(qs_json_at(request->json, key));
}

static bool read_config(qs_request *request, qs_error *err) {
  const cJSON *layers = qs_json_at(request->json, "layers"), *layer;
  const cJSON *grant = qs_json_at(request->json, "grant");
  qs_config *config = &request->config;
  if (!qs_config_apply(&request->arena, config, qs_json_at(request->facts.tables, "defaults"), err))
    return false;
  cJSON_ArrayForEach(layer, layers) {
    if (!layer->next && qs_request_flag(request, "ownTimeoutOnly"))
      config->values[QS_TIMEOUT_MS].number = 0;
    if (!qs_config_apply(&request->arena, config, layer, err)) return false;
  }
  return !grant || qs_config_grant(&request->arena, config, grant, err);
}

/* A member of `object` as a path in the form that a policy holds; NULL if there is none. */
static const char *path_at(qs_request *request, const cJSON *object, const char *key) {
  return qs_inner_path(&request->resolver, qs_json_text(object, key));
}

static void add_paths(qs_request *request, qs_strings *list, qs_strings given) {
  for (size_t i = 0; i < given.count; i++)
    qs_strings_add(&request->arena, list, qs_inner_path(&request->resolver, given.items[i]));
}

static void read_view(qs_host_facts *facts, const cJSON *view) {
  facts->shown_at = qs_json_text(view, "shownAt");
  facts->external = cJSON_IsTrue(qs_json_at(view, "external"));
  facts->ephemeral = cJSON_IsTrue(qs_json_at(view, "ephemeral"));
  facts->git_by_name = facts->ephemeral && !qs_equal(qs_os_name(), "linux");
}

bool qs_request_read(qs_request *request, qs_session *session, const char *text, qs_error *err) {
  const qs_context *context = &session->core->context;
  qs_host_facts *facts = &request->facts;
  request->session = session;
  request->resolver = (qs_resolver){.disk = qs_os_disk(), .arena = &request->arena};
  request->rules = (qs_bytes){text, strcspn(text, "\n")};
  request->json = cJSON_ParseWithLength(text, request->rules.length);
  if (text[request->rules.length]) request->command = cJSON_Parse(text + request->rules.length);
  *facts = (qs_host_facts){.tables = context->tables,
                           .system = context->system,
                           .host_env = qs_json_at(request->json, "hostEnv"),
                           .env = qs_json_at(request->json, "env")};
  read_view(facts, qs_json_at(request->json, "view"));
  add_paths(request, &facts->own_paths, qs_json_strings(&request->arena, request->json, "protect"));
  add_paths(request, &facts->own_paths, context->own_paths);
  add_paths(request, &facts->hidden_paths, qs_json_strings(&request->arena, request->json, "hide"));
  add_paths(request, &facts->app_paths, context->app_paths);
  const cJSON *permitted = qs_json_at(request->json, "permitted");
  facts->permitted_read = qs_json_strings(&request->arena, permitted, "read");
  facts->permitted_write = qs_json_strings(&request->arena, permitted, "write");
  const cJSON *program = qs_json_at(request->json, "program");
  facts->program = qs_json_strings(&request->arena, program, "words");
  facts->program_cwd = path_at(request, program, "cwd");
  const char *workspace = path_at(request, request->json, "workspace");
  const char *home = path_at(request, facts->host_env, "HOME");
  if (!workspace) return qs_fail(err, QS_EXECUTION_FAILED, "the request could not be read");
  if (!home || home[0] != '/')
    return qs_fail(err, QS_EXECUTION_FAILED,
                   "HOME is not an absolute path, so rules with \"~\" cannot be resolved. Set it.");
  facts->workspace = qs_path_absolute(&request->arena, "/", workspace);
  facts->home = qs_path_absolute(&request->arena, "/", home);
  return read_config(request, err);
}

static bool require_folder(qs_request *request, const char *what, const char *path, qs_error *err) {
  qs_entry_type type = qs_resolve(&request->resolver, path).entry.type;
  if (type == QS_FOLDER) return true;
  qs_fail(err, QS_EXECUTION_FAILED, "%s %.700s %s. Create it, or name another folder.", what,
          qs_outer_path(&request->resolver, path),
          type == QS_MISSING ? "does not exist, or is closed to this user" : "is not a folder");
  err->os_error = type == QS_MISSING ? ENOENT : ENOTDIR;
  return false;
}

static bool require_sandbox(qs_request *request, qs_error *err) {
  const qs_host *host = &request->host;
  qs_arena *arena = &request->arena;
  const char *reasons = "";
  if (host->available ||
      (host->runs && request->config.values[QS_UNENFORCED].number == QS_UNENFORCED_REPORT))
    return true;
  for (size_t i = 0; i < host->note_count; i++)
    reasons =
        qs_arena_format(arena, "%s %s %s", reasons, host->notes[i].problem, host->notes[i].fix);
  return qs_fail(err, QS_SANDBOX_UNAVAILABLE, "there is no sandbox here, so nothing was run.%s",
                 reasons);
}

static bool gather_facts(qs_request *request, qs_error *err) {
  qs_session *session = request->session;
  if (request->facts.external) return qs_external_gather_facts(request, err);
  qs_session_host(session, request->facts.host_env, &request->host);
  if (!require_sandbox(request, err)) return false;
  if (request->facts.shown_at && !qs_equal(request->host.type, "bubblewrap"))
    return qs_fail(err, QS_SANDBOX_UNAVAILABLE,
                   "only bubblewrap can show a folder at another path");
  return qs_backend_gather_facts(session->os, &request->host, &request->resolver, &request->facts,
                                 err);
}

bool qs_request_compile(qs_request *request, qs_error *err) {
  return require_folder(request, "workspace", request->facts.workspace, err) &&
         gather_facts(request, err) && qs_gather_ssh_facts(request, err) &&
         qs_compile(&request->resolver, &request->config, &request->facts, &request->compiled, err);
}

bool qs_request_admit(qs_request *request, qs_buffer *plan, qs_error *err) {
  bool external = request->facts.external;
  qs_slot_options options = {qs_request_flag(request, "reportReads"),
                             qs_json_at(request->json, "pty") != NULL,
                             qs_request_flag(request, "ask"),
                             qs_json_text(request->json, "shell"),
                             request->facts.shown_at,
                             qs_request_flag(request, "followsSettings")};
  qs_enforcement enforcement =
      external ? qs_external_enforcement(request)
               : qs_backend_enforcement(&request->host, &request->compiled, &options);
  if (request->compiled.policy.network && enforcement.of[QS_NETWORK] > QS_PARTIAL &&
      qs_uses_proxy(&request->compiled.proxies)) {
    enforcement.of[QS_NETWORK] = QS_PARTIAL;
    enforcement.gap[QS_NETWORK] =
        "A proxy looks an allowed name up for itself, and may get an address that the rules "
        "refuse. Set upstreamProxy to null to do without it.";
  }
  if (!qs_check_strength(&request->compiled.policy, &enforcement,
                         (qs_unenforced)request->config.values[QS_UNENFORCED].number,
                         &request->weak, err) ||
      !qs_admit_ssh(request, err))
    return false;
  if (!plan) return true;
  return external ? qs_external_plan(request, plan, err)
                  : qs_backend_plan(request->session->os, &request->host, &request->resolver,
                                    &request->compiled, &options, plan, err);
}

static uint64_t terminal_size(const qs_request *request, const char *key) {
  const cJSON *size = qs_json_at(qs_json_at(request->json, "pty"), key);
  return cJSON_IsNumber(size) ? (uint16_t)size->valueint : 0;
}

/* The shell that the call or an external back end names, or NULL for the host's. */
static const char *named_shell(const qs_request *request) {
  const char *shell = qs_json_text(request->json, "shell");
  return shell ? shell : qs_json_text(qs_json_at(request->json, "view"), "shell");
}

static qs_shell_kind shell_kind(qs_request *request) {
  const char *shell = named_shell(request);
  if (shell) return qs_shell_kind_of(&request->arena, shell);
  if (!request->resolver.disk->windows || request->facts.external) return QS_POSIX_SHELL;
  qs_core_host(request->session->core, request->facts.host_env, &request->host);
  return qs_shell_kind_of(&request->arena, request->host.shell);
}

static void wrap_in_shell(qs_request *request, const char *script, qs_start *start) {
  const char *shell = named_shell(request);
  qs_strings_add(&request->arena, &start->argv, shell ? shell : request->host.shell);
  start->through_shell = true;
  /* Each shell of Windows takes its script in another way, which the helper knows. */
  if (strlen(script) > LONGEST_ARGUMENT ||
      (request->resolver.disk->windows && !request->facts.external)) {
    start->script = script;
    return;
  }
  qs_strings_add(&request->arena, &start->argv, "-c");
  /* Else a script that starts like an option would be taken for one. */
  qs_strings_add(&request->arena, &start->argv,
                 script[0] == '-' || script[0] == '+'
                     ? qs_arena_format(&request->arena, " %s", script)
                     : script);
}

bool qs_request_recall(qs_request *request, qs_buffer *plan, qs_error *err) {
  qs_session *session = request->session;
  const qs_cached_policy *known = qs_find_cached_policy(session, request->rules, plan != NULL);
  if (known) {
    if (!request->facts.external) qs_session_host(session, request->facts.host_env, &request->host);
    request->compiled = known->compiled;
    request->weak = known->weak;
    if (plan) qs_buffer_add(plan, known->plan.data, known->plan.length);
    return !plan || !plan->failed || qs_fail_memory(err);
  }
  qs_cached_policy *cached_policy = qs_cached_policy_new(session, request->rules);
  if (!cached_policy) return qs_fail_memory(err);
  request->cached_policy = cached_policy;
  request->resolver =
      (qs_resolver){.disk = &cached_policy->snapshot.disk, .arena = &request->arena};
  cached_policy->whole =
      qs_request_compile(request, err) && (!plan || qs_request_admit(request, plan, err));
  request->resolver = (qs_resolver){.disk = qs_os_disk(), .arena = &request->arena};
  cached_policy->compiled = request->compiled;
  cached_policy->weak = request->weak;
  if (plan) qs_buffer_add(&cached_policy->plan, plan->data, plan->length);
  return cached_policy->whole;
}

static bool enter_cwd(qs_request *request, const char *cwd, qs_start *start, qs_error *err) {
  const qs_policy *policy = &request->compiled.policy;
  start->cwd = qs_equal(cwd, request->facts.workspace) ? policy->workspace
                                                       : qs_resolve(&request->resolver, cwd).path;
  qs_verdict verdict = qs_may_read(policy, start->cwd);
  start->cwd = qs_shown_path(&request->arena, policy, request->facts.shown_at, start->cwd);
  return verdict.allowed ||
         qs_fail(err, QS_PERMISSION_DENIED,
                 "cwd %.600s may not be read (%s). Run the command in the workspace, or allow "
                 "that folder.",
                 qs_outer_path(&request->resolver, cwd), qs_reason_text(verdict.rule));
}

static bool plan_direct(qs_request *request, const char *cwd, qs_start *start, qs_buffer *plan,
                        qs_error *err) {
  const qs_host_facts *facts = &request->facts;
  const cJSON *sources[] = {facts->env, facts->host_env}, *item;
  for (size_t i = 0; i < QS_COUNT(sources); i++) {
    cJSON_ArrayForEach(item, sources[i]) {
      if (cJSON_IsString(item) && (i == 0 || !qs_json_at(facts->env, item->string)))
        qs_strings_add(&request->arena, &start->environment,
                       qs_arena_format(&request->arena, "%s=%s", item->string, item->valuestring));
    }
  }
  start->cwd = cwd;
  qs_session_host(request->session, facts->host_env, &request->host);
  return require_folder(request, "cwd", cwd, err) &&
         qs_backend_plan_direct(request->session->os, facts->host_env,
                                qs_json_at(request->json, "pty") != NULL, plan, err);
}

/* `script` runs in `script_cwd`, which for a wrapper is not the `cwd` that the command starts in.
 */
static bool plan_sandboxed(qs_request *request, const char *script, const char *script_cwd,
                           const char *cwd, qs_start *start, qs_buffer *plan, qs_error *err) {
  qs_command_place place = {request->facts.home,
                            qs_path_absolute(&request->arena, "/", script_cwd)};
  if (!(script ? qs_refuse_destructive_script(shell_kind(request), script, &place, err)
               : qs_refuse_destructive_argv(&start->argv, &place, err)) ||
      !require_folder(request, "cwd", cwd, err) || !qs_request_recall(request, plan, err))
    return false;
  start->environment =
      request->facts.external ? qs_external_environment(request) : request->compiled.environment;
  return enter_cwd(request, cwd, start, err);
}

bool qs_request_start(qs_request *request, qs_buffer *plan, qs_start *start, qs_error *err) {
  const char *script = qs_json_text(request->command, "command");
  const cJSON *wrapper = qs_json_at(request->command, "wrapper");
  const cJSON *started = wrapper ? wrapper : request->command;
  const char *script_cwd =
      qs_host_path(&request->arena, &request->facts, path_at(request, request->command, "cwd"));
  const char *cwd =
      qs_host_path(&request->arena, &request->facts, path_at(request, started, "cwd"));
  *start = (qs_start){.argv = qs_json_strings(&request->arena, request->command, "command"),
                      .script = "",
                      .timeout_ms = request->config.values[QS_TIMEOUT_MS].number,
                      .cols = terminal_size(request, "cols"),
                      .rows = terminal_size(request, "rows")};
  if (!cwd || !script_cwd || (!script && start->argv.count == 0))
    return qs_fail(err, QS_EXECUTION_FAILED, "the request could not be read");
  if (!(qs_request_flag(request, "direct")
            ? plan_direct(request, cwd, start, plan, err)
            : plan_sandboxed(request, script, script_cwd, cwd, start, plan, err)))
    return false;
  script = qs_json_text(started, "command");
  if (script) wrap_in_shell(request, script, start);
  return !request->arena.failed || qs_fail_memory(err);
}

void qs_request_free(qs_request *request) {
  cJSON_Delete(request->command);
  if (request->cached_policy) {
    qs_keep_cached_policy(request->session, request->cached_policy, request->arena, request->json);
    return;
  }
  cJSON_Delete(request->json);
  qs_arena_free(&request->arena);
}
