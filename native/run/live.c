#include "run/live.h"

#include <stdlib.h>

#include "ipc/policy_codec.h"
#include "net/connection.h"
#include "run/external_slot.h"

/* A quick command ends before its first report, and its violations come with its result. */
enum { REPORT_DELAY_MS = 25, PROXY_POLL_MS = 250 };

static size_t proxies_of(qs_command *command, qs_proxy_listener ***proxies) {
  if (command->external) return qs_slot_proxies(command->external, proxies);
  *proxies = &command->slot.proxy_listener;
  return command->slot.proxy_listener != NULL;
}

/* ---- Violations ---- */

typedef struct {
  qs_job job;
  qs_id id;
  qs_buffer frames, text;
  cJSON *binds;
} report;

static void write_report(qs_job *job) {
  report *r = QS_CONTAINER(job, report, job);
  qs_write_violations(&r->text, NULL, &r->frames, r->binds);
}

static void emit_report(qs_job *job) {
  report *r = QS_CONTAINER(job, report, job);
  if (!r->text.failed)
    qs_emit(job->session->core,
            &(qs_event){.kind = QS_EVENT_VIOLATED, .id = r->id, .outcome = r->text.data});
  qs_buffer_free(&r->frames);
  qs_buffer_free(&r->text);
  cJSON_Delete(r->binds);
  free(r);
}

void qs_gather_refusals(qs_command *command) {
  qs_proxy_listener **proxies;
  for (size_t i = proxies_of(command, &proxies); i-- > 0;)
    qs_proxy_listener_take_refusals(proxies[i], &command->record.violations);
}

/* The job has its own copies, since the command may end first. What fails to be reported now is
 * still in the result. */
static void on_report_due(uv_timer_t *timer) {
  qs_command *command = QS_CONTAINER(timer, qs_command, report_timer);
  qs_record *record = &command->record;
  qs_gather_refusals(command);
  size_t length = record->violations.length - command->reported_bytes;
  report *r = length > 0 ? malloc(sizeof *r) : NULL;
  if (!r) return;
  *r = (report){.job = {.work = write_report, .done = emit_report}, .id = command->id};
  r->binds = cJSON_Duplicate(record->binds, true);
  if (r->binds || !record->binds)
    qs_buffer_add(&r->frames, record->violations.data + command->reported_bytes, length);
  command->reported_bytes += length;
  qs_submit(command->session, &r->job);
}

void qs_report_violations(qs_command *command) {
  if (!uv_is_active((uv_handle_t *)&command->report_timer))
    uv_timer_start(&command->report_timer, on_report_due, REPORT_DELAY_MS, 0);
}

/* ---- Network rules ---- */

/* The gateway decides, and the broker needs the rules to know when to refuse or to ask. */
static void apply_network(qs_command *command) {
  qs_reader rules = qs_reader_of(&command->network);
  qs_proxy_listener **proxies;
  bool whole =
      !command->network.failed && qs_change_client(command->slot.client, QS_CLIENT_RULES, rules);
  for (size_t i = proxies_of(command, &proxies); i-- > 0;)
    whole = whole && qs_change_client(qs_proxy_listener_client(proxies[i]), QS_CLIENT_RULES, rules);
  size_t start = qs_frame_begin(&command->orders, QS_NETWORK_RULES);
  qs_buffer_add(&command->orders, command->network.data, command->network.length);
  qs_frame_end(&command->orders, start);
  if (whole && !command->orders.failed)
    qs_flush_orders(command);
  else
    qs_give_up(command, QS_EXECUTION_FAILED,
               "the command was ended, since memory ran out for its changed network rules");
}

bool qs_core_set_network(qs_core *core, qs_id id, const char *text) {
  qs_command *command = qs_find_command(core, id);
  qs_request request = {0};
  qs_policy policy = {0};
  qs_error ignored;
  if (!command || command->state == QS_CLOSING) return true;
  bool reaches = qs_request_read(&request, command->session, text, &ignored);
  if (reaches) qs_compile_network(&request.arena, &request.config, &policy);
  /* Opening the network needs a way to the gateway, and may have gaps that were never admitted. */
  if (policy.network && command->state != QS_PREPARING && !command->had_network)
    reaches = (command->external || command->slot.client.gateway) &&
              request.config.values[QS_UNENFORCED].number != QS_UNENFORCED_STRICT;
  if (reaches) {
    qs_buffer_free(&command->network);
    qs_network_rules_put(&command->network, &policy);
    command->network.failed |= request.arena.failed;
    if (command->state == QS_RUNNING) apply_network(command);
  }
  qs_request_free(&request);
  return reaches;
}

/* ---- Secrets ---- */

bool qs_read_secret_hosts(qs_command *command, qs_request *request) {
  const cJSON *given = qs_json_at(request->command, "intercept"), *hosts, *host;
  qs_buffer *out = &command->secret_hosts;
  qs_buffer_truncate(out, 0);
  if (!given) return true;
  qs_put_number(out, (uint64_t)cJSON_GetNumberValue(qs_json_at(given, "port")));
  qs_put_text(out, qs_json_text(given, "token"));
  qs_put_number(out, (uint64_t)cJSON_GetArraySize(qs_json_at(given, "hosts")));
  cJSON_ArrayForEach(hosts, qs_json_at(given, "hosts")) {
    qs_put_number(out, (uint64_t)cJSON_GetArraySize(hosts));
    cJSON_ArrayForEach(host, hosts) qs_put_text(out, host->valuestring);
  }
  return !out->failed;
}

bool qs_give_secret_hosts(const qs_command *command, qs_client_id client) {
  return command->secret_hosts.length == 0 ||
         qs_change_client(client, QS_CLIENT_SECRETS, qs_reader_of(&command->secret_hosts));
}

void qs_begin_live(qs_command *command) {
  if (command->external || command->slot.proxy_listener)
    uv_timer_start(&command->report_timer, on_report_due, PROXY_POLL_MS, PROXY_POLL_MS);
  if (command->network.length > 0 || command->network.failed) apply_network(command);
}
