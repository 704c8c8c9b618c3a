#include "helper/darwin/denials.h"

#include <string.h>

#include "base/text.h"
#include "policy/json.h"
#include "policy/path.h"
#include "policy/programs.h"

#define ON_THE_WAY                                                                                 \
  QS_PROTECTED("on-the-way", "this is on the way to a denied path, or a socket of the host's")

static void add_denial(qs_arena *arena, const qs_order *order, const char *operation,
                       const char *target, qs_refusals *refusals) {
  const qs_policy *policy = &order->policy;
  if (qs_equal(operation, "network-outbound")) {
    /* Every look-up of a name tries this socket, and the connection that follows says more. */
    if (qs_ends_with(target, "/mDNSResponder") || qs_ends_with(target, "/syslog")) return;
    qs_refusals_add(
        refusals, QS_OP_NETWORK, qs_starts_with(target, "remote:") ? target + 7 : target,
        target[0] == '/'  ? QS_OUTSIDE("allowUnixSockets")
        : policy->network ? QS_REASON("proxy-only", "", "",
                                      "the network is open only through the proxy in HTTPS_PROXY")
                          : QS_NETWORK_OFF);
  } else if (target[0] != '/' || qs_path_within(target, "/dev")) {
    return;
  } else if (qs_starts_with(operation, "file-write") || qs_equal(operation, "file-link")) {
    qs_verdict verdict = qs_may_write(policy, target);
    if (!verdict.allowed && qs_is_routine_write(target, verdict.rule)) return;
    qs_refusals_add(refusals, QS_OP_WRITE, target, verdict.allowed ? ON_THE_WAY : verdict.rule);
  } else if (qs_equal(operation, "file-read-data") && order->report_reads) {
    qs_verdict verdict = qs_may_read(policy, target);
    if (!verdict.allowed) qs_refusals_add(refusals, QS_OP_READ, target, verdict.rule);
  } else if (qs_starts_with(operation, "process-exec")) {
    const char *rule = qs_program_refusal(arena, policy, target, target);
    if (rule) qs_refusals_add(refusals, QS_OP_EXEC, target, rule);
  }
}

/* "Sandbox: bash(512) deny(1) file-write-create /a/b", a line end, and the mark. */
static void read_message(const char *message, const char *mark, const qs_order *order,
                         qs_refusals *refusals) {
  qs_arena arena = {0};
  const char *end = strrchr(message, '\n'), *at = strstr(message, ") deny(");
  if (end && at && qs_equal(end + 1, mark) && (at = strchr(at + 2, ' ')) != NULL && at < end) {
    size_t length = strcspn(++at, " \n");
    const char *target = at + length + (at[length] == ' ');
    /* The exec stub tries the host's ports before the command starts. */
    bool of_stub = strstr(message, "Sandbox: qiming-sandbox") && qs_starts_with(target, "remote:");
    if (!of_stub)
      add_denial(&arena, order, qs_arena_slice(&arena, at, length),
                 qs_arena_slice(&arena, target, (size_t)(end - target)), refusals);
  }
  qs_arena_free(&arena);
}

void qs_read_denials(qs_buffer *lines, const char *mark, const qs_order *order,
                     qs_refusals *refusals) {
  size_t done = 0;
  for (const char *end; done < lines->length &&
                        (end = memchr(lines->data + done, '\n', lines->length - done)) != NULL;
       done = (size_t)(end + 1 - lines->data)) {
    cJSON *entry = cJSON_ParseWithLength(lines->data + done, (size_t)(end - lines->data) - done);
    const char *message = qs_json_text(entry, "eventMessage");
    if (message) read_message(message, mark, order, refusals);
    cJSON_Delete(entry);
  }
  qs_buffer_consume(lines, done);
}
