/* The user's own proxy, through which the gateway connects. It never enters the sandbox. */
#ifndef QS_POLICY_PROXY_H
#define QS_POLICY_PROXY_H

#include "policy/address.h"
#include "policy/config.h"

typedef struct {
  enum { QS_DIRECT, QS_HTTP_PROXY, QS_SOCKS_PROXY } kind;
  qs_destination server;
  char user[256], password[256];
} qs_proxy;

typedef struct {
  const char *plain, *other; /* URLs for port 80 and for the rest; "" for none */
  qs_strings bypass;         /* as in a domain list */
} qs_proxies;

/* Parses a proxy URL, or an answer of Electron's resolveProxy. Returns NULL, or static text that
 * says what is wrong with it. */
const char *qs_parse_proxy(const char *text, qs_proxy *proxy);

/* Fills in `proxies` from the options `upstreamProxy` and `noProxy` where they are set, and
 * otherwise from the host's variables. Returns false, with `err` set, if a proxy's address is
 * invalid. */
bool qs_choose_proxies(qs_arena *arena, const qs_config *config, const cJSON *host_env,
                       qs_proxies *proxies, qs_error *err);

bool qs_uses_proxy(const qs_proxies *proxies);

/* Returns the proxy to use for `to`. Its kind is QS_DIRECT if there is none. */
qs_proxy qs_proxy_for(const qs_proxies *proxies, const qs_destination *to);

#endif
