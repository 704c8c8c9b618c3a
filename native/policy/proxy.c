#include "policy/proxy.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/domains.h"

static bool decode(const char *at, const char *end, char out[256]) {
  static const char hex[] = "0123456789abcdefABCDEF";
  size_t used = 0;
  for (; at < end && used < 255; at++) {
    bool escaped = *at == '%' && end - at > 2 && strspn(at + 1, hex) >= 2;
    out[used++] = (char)(escaped ? strtol((char[]){at[1], at[2], '\0'}, NULL, 16) : *at);
    if (escaped) at += 2;
  }
  out[used] = '\0';
  return at == end;
}

const char *qs_parse_proxy(const char *text, qs_proxy *proxy) {
  static const struct {
    const char *prefix;
    bool socks;
  } schemes[] = {{"http://", false}, {"proxy ", false}, {"socks5://", true}, {"socks5h://", true},
                 {"socks://", true}, {"socks5 ", true}, {"socks ", true}};
  memset(proxy, 0, sizeof *proxy);
  text += strspn(text, " \t");
  if (!text[0] || qs_equal_fold(text, "direct") || qs_same_start(text, "direct;", 7, true))
    return NULL;
  size_t known = 0;
  while (known < QS_COUNT(schemes) &&
         !qs_same_start(text, schemes[known].prefix, strlen(schemes[known].prefix), true))
    known++;
  bool socks = known < QS_COUNT(schemes) && schemes[known].socks;
  if (known < QS_COUNT(schemes))
    text += strlen(schemes[known].prefix);
  else if (strstr(text, "://") || qs_same_start(text, "https ", 6, true))
    return "is a kind of proxy that the sandbox cannot use. Give an http:// or socks5:// one";

  const char *at = strrchr(text, '@');
  if (at) {
    const char *colon = memchr(text, ':', (size_t)(at - text));
    if (!decode(text, colon ? colon : at, proxy->user) ||
        (colon && !decode(colon + 1, at, proxy->password)))
      return "has a user name or a password longer than 255 bytes";
    text = at + 1;
  }
  proxy->server.port = socks ? 1080 : 80;
  if (!qs_set_authority(&proxy->server, text, strcspn(text, "/; \t\r\n")))
    return "is not a proxy's address. Write it like \"http://127.0.0.1:7890\"";
  proxy->kind = socks ? QS_SOCKS_PROXY : QS_HTTP_PROXY;
  return NULL;
}

/* The first of these variables that has a value, or NULL. */
static const cJSON *first_set(const cJSON *host_env, const char *const *names) {
  for (; *names; names++) {
    const char *value = qs_json_text(host_env, *names);
    if (value && value[0]) return qs_json_at(host_env, *names);
  }
  return NULL;
}

static bool take_variable(const cJSON *variable, const char **url, qs_error *err) {
  qs_proxy proxy;
  *url = variable ? variable->valuestring : "";
  if (!variable) return true;
  const char *problem = qs_parse_proxy(*url, &proxy);
  return !problem || qs_fail_field(err, "upstreamProxy", "the host's %s %s, or set upstreamProxy.",
                                   variable->string, problem);
}

/* In NO_PROXY a name stands for its subdomains too, and what cannot be read is passed over. */
static void read_no_proxy(qs_arena *arena, const char *text, qs_strings *bypass) {
  text = qs_tidy(arena, text);
  while (*(text += strspn(text, ", ;"))) {
    size_t length = strcspn(text, ", ;");
    size_t skip = qs_starts_with(text, "*.") ? 2 : text[0] == '.';
    const char *entry = qs_arena_slice(arena, text + skip, length - skip);
    const char *below = qs_arena_format(arena, "*.%s", entry);
    if (!qs_normalise_domain(arena, &entry)) qs_strings_add(arena, bypass, entry);
    if (!qs_normalise_domain(arena, &below)) qs_strings_add(arena, bypass, below);
    text += length;
  }
}

bool qs_choose_proxies(qs_arena *arena, const qs_config *config, const cJSON *host_env,
                       qs_proxies *proxies, qs_error *err) {
  static const char *const names[] = {"http_proxy", "HTTP_PROXY", "https_proxy", "HTTPS_PROXY",
                                      "all_proxy",  "ALL_PROXY",  NULL};
  static const char *const exceptions[] = {"no_proxy", "NO_PROXY", NULL};
  const qs_strings *option = &config->values[QS_UPSTREAM_PROXY].list;
  const cJSON *no_proxy = first_set(host_env, exceptions);
  proxies->bypass = config->values[QS_NO_PROXY].list;
  if (!config->values[QS_NO_PROXY].field && no_proxy)
    read_no_proxy(arena, no_proxy->valuestring, &proxies->bypass);
  if (option->count == 0)
    return take_variable(first_set(host_env, names), &proxies->plain, err) &&
           take_variable(first_set(host_env, names + 2), &proxies->other, err);
  proxies->plain = proxies->other = option->items[0];
  return true;
}

bool qs_uses_proxy(const qs_proxies *proxies) {
  qs_proxy plain, other;
  qs_parse_proxy(proxies->plain, &plain);
  qs_parse_proxy(proxies->other, &other);
  return plain.kind != QS_DIRECT || other.kind != QS_DIRECT;
}

qs_proxy qs_proxy_for(const qs_proxies *proxies, const qs_destination *to) {
  qs_proxy proxy;
  bool direct = qs_find_domain(&proxies->bypass, to) != NULL;
  qs_parse_proxy(direct ? "" : to->port == 80 ? proxies->plain : proxies->other, &proxy);
  return proxy;
}
