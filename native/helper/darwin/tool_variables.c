#include "helper/darwin/tool_variables.h"

#include "base/text.h"
#include "policy/variables.h"
#include "protocols/handshake.h"

#define JAVA "JAVA_TOOL_OPTIONS"

/* Seatbelt does not take ::ffff:127.0.0.1, which Java's sockets would use, for the loopback. Java
 * reads no proxy variable, and by default sends no password to a proxy for HTTPS. */
static const char *java_options(qs_arena *arena, const qs_order *order, const char *own) {
  static const char *const schemes[] = {"http", "https"};
  const char *text = JAVA "=-Djava.net.preferIPv4Stack=true";
  for (size_t i = 0; order->proxy_port && i < QS_COUNT(schemes); i++) {
    const char *it = schemes[i];
    text = qs_arena_format(arena,
                           "%s -D%s.proxyHost=127.0.0.1 -D%s.proxyPort=%u "
                           "-D%s.proxyUser=" QS_HANDSHAKE_USER " -D%s.proxyPassword=%s",
                           text, it, it, order->proxy_port, it, it, order->proxy_password);
  }
  if (order->proxy_port)
    text = qs_arena_format(arena, "%s -Djdk.http.auth.tunneling.disabledSchemes=", text);
  return own ? qs_arena_format(arena, "%s %s", text, own) : text;
}

static void add_proxy(qs_arena *arena, const qs_order *order, const char *helper,
                      qs_strings *added) {
  /* httpx refuses to start with a SOCKS proxy in ALL_PROXY, unless it has an optional part. */
  qs_add_proxy_variables(arena, order->proxy_password, order->proxy_port, false, added);
  qs_strings_add(
      arena, added,
      qs_arena_format(arena, QS_PROXY_VARIABLE "=%u:%s", order->proxy_port, order->proxy_password));
  /* The path stays out of the command's text, which passes two shells and ssh's own expansion. */
  qs_strings_add(arena, added, qs_arena_format(arena, "QIMING_SANDBOX_HELPER=%s", helper));
  qs_strings_add(arena, added,
                 "GIT_SSH_COMMAND=ssh -o 'ProxyCommand=\"$QIMING_SANDBOX_HELPER\" connect %h %p'");
  qs_strings_add(arena, added, "CARGO_NET_GIT_FETCH_WITH_CLI=true");
}

qs_strings qs_with_tool_variables(qs_arena *arena, const qs_order *order, const char *helper,
                                  const qs_strings *given) {
  qs_strings all = {0}, added = {0};
  if (order->direct) return *given;
  qs_strings_add(arena, &all, java_options(arena, order, qs_environment_get(given, JAVA)));
  for (size_t i = 0; i < given->count; i++)
    if (!qs_starts_with(given->items[i], JAVA "=")) qs_strings_add(arena, &all, given->items[i]);
  if (order->proxy_port) add_proxy(arena, order, helper, &added);
  qs_environment_fill(arena, &all, &added);
  return all;
}
