#include "plans/win32_setup.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

const char *const qs_denied_logons[QS_DENIED_LOGONS] = {
    "SeDenyNetworkLogonRight", "SeDenyRemoteInteractiveLogonRight", "SeDenyBatchLogonRight",
    "SeDenyServiceLogonRight"};

const qs_filter_plan qs_filters[QS_FILTERS] = {
    {"permit TCP to its own ports on 127.0.0.1", QS_CONNECT_V4, QS_OWN_PORTS, true, 2},
    {"block all other outgoing IPv4", QS_CONNECT_V4, QS_ANY_PEER, false, 1},
    {"block all outgoing IPv6", QS_CONNECT_V6, QS_ANY_PEER, false, 1},
    {"block incoming IPv4 from other machines", QS_ACCEPT_V4, QS_NOT_LOOPBACK, false, 1},
    {"block incoming IPv6 from other machines", QS_ACCEPT_V6, QS_NOT_LOOPBACK, false, 1}};

bool qs_is_user_sid(const char *sid) {
  return (qs_starts_with(sid, "S-1-5-21-") || qs_starts_with(sid, "S-1-12-1-")) &&
         sid[1 + strspn(sid + 1, "-0123456789")] == '\0' && !qs_ends_with(sid, "-") &&
         strlen(sid) < 80;
}

qs_setup_plan qs_plan_setup(qs_arena *arena, const char *user_sid) {
  qs_setup_plan plan = {
      .tag = 0x811c9dc5,
      .comment = qs_arena_format(arena, "Runs Qiming Sandbox's commands for %s", user_sid),
      .key = qs_arena_format(arena, QS_RECORDS_KEY "\\%s", user_sid),
      .key_access =
          qs_arena_format(arena, "O:BAD:P(A;;KA;;;SY)(A;;KA;;;BA)(A;;KR;;;%s)", user_sid)};
  /* FNV-1a is spelt out because qs_hash is free to change. */
  for (const char *at = user_sid; *at; at++) plan.tag = (plan.tag ^ (uint8_t)*at) * 0x01000193;
  for (unsigned i = 0; i < QS_ACCOUNTS; i++) {
    qs_account_plan *account = &plan.accounts[i];
    snprintf(account->name, sizeof account->name, "qiming-%08x-%u", (unsigned)plan.tag, i + 1);
    account->first_port = QS_FIRST_PROXY_PORT + i * QS_PORTS_OF_ACCOUNT;
    account->last_port = account->first_port + QS_PORTS_OF_ACCOUNT - 1;
  }
  return plan;
}
