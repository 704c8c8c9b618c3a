#include "policy/domains.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

#define NOT_UNDERSTOOD                                                                             \
  "is not a domain. Write it like \"example.com\", \"*.example.com\", \"example.com:443\" or "     \
  "\"10.0.0.0/8\""

typedef struct {
  enum { ANYTHING, NAME, SUBDOMAINS, RANGE } kind;
  qs_destination at; /* with port 0 for any */
  unsigned bits;
} rule;

static bool parse_port(const char *text, unsigned *port) {
  char *end;
  if (!*text) return true;
  unsigned long number =
      text[0] == ':' && text[1] >= '0' && text[1] <= '9' ? strtoul(text + 1, &end, 10) : 0;
  *port = (unsigned)number;
  return number >= 1 && number <= 65535 && !*end;
}

/* "address/bits", and perhaps ":port". */
static bool parse_range(const char *text, const char *slash, rule *r) {
  char *end;
  if (slash[1] < '0' || slash[1] > '9' || !qs_set_host(&r->at, text, (size_t)(slash - text)) ||
      r->at.name[0])
    return false;
  unsigned long bits = strtoul(slash + 1, &end, 10);
  bool short_form = !memchr(text, ':', (size_t)(slash - text));
  r->kind = RANGE;
  r->bits = (unsigned)bits + (short_form ? 96 : 0);
  return bits <= (short_form ? 32 : 128) && parse_port(end, &r->at.port);
}

static bool parse_rule(const char *text, rule *r) {
  const char *slash = strchr(text, '/');
  bool subdomains = qs_starts_with(text, "*.");
  r->at.port = 0;
  r->bits = 128;
  r->kind = ANYTHING;
  if (slash) return parse_range(text, slash, r);
  if (text[0] == '*' && !subdomains) return parse_port(text + 1, &r->at.port);
  if (subdomains) text += 2;
  if (!qs_set_authority(&r->at, text, strlen(text))) return false;
  r->kind = subdomains ? SUBDOMAINS : r->at.name[0] ? NAME : RANGE;
  return !subdomains || r->at.name[0];
}

static const char *format_rule(qs_arena *arena, const rule *r) {
  char address[QS_ADDRESS_TEXT_SIZE];
  const char *text = r->kind == ANYTHING ? "*" : r->at.name;
  if (r->kind == SUBDOMAINS) text = qs_arena_format(arena, "*.%s", text);
  if (r->kind == RANGE) {
    bool v4 = qs_ip_is_v4(&r->at.ip) && r->bits >= 96;
    qs_ip_format(&r->at.ip, address);
    text = qs_arena_format(arena,
                           v4                       ? "%s"
                           : qs_ip_is_v4(&r->at.ip) ? "[::ffff:%s]"
                                                    : "[%s]",
                           address);
    if (r->bits < 128) text = qs_arena_format(arena, "%s/%u", text, r->bits - (v4 ? 96 : 0));
  }
  return r->at.port ? qs_arena_format(arena, "%s:%u", text, r->at.port)
                    : qs_arena_copy(arena, text);
}

/* Returns what follows a URL's scheme, which may have lost its colon or a slash in the typing. */
static const char *after_scheme(const char *text) {
  static const char *const slips[] = {"https//", "http//", "https:/", "http:/"};
  const char *scheme_end = strstr(text, "://");
  if (scheme_end && scheme_end < text + strcspn(text, "/?#, ;")) return scheme_end + 3;
  for (size_t i = 0; i < QS_COUNT(slips); i++)
    if (qs_starts_with(text, slips[i])) return text + strlen(slips[i]);
  return text;
}

/* A URL's path may hold commas and semicolons, but not before what could be another site. */
static bool joins_sites(const char *text) {
  const char *host = after_scheme(text), *path = host + strcspn(host, "/?#");
  if (strchr(text, ' ') || strstr(text, "\xe3\x80\x81")) return true;
  for (const char *at = strpbrk(text, ",;"); at; at = strpbrk(at + 1, ",;")) {
    if (at < path || host == text) return true;
    const char *end = at + 1 + strcspn(at + 1, ",;/?#=&");
    size_t dots = 0;
    for (const char *c = at + 1; c < end; c++) {
      if (*c == ':' || *c == '*' || (*c == '.' && (c[1] >= 'a' || c[1] & 0x80 || ++dots == 3)))
        return true;
    }
  }
  return false;
}

/* The host and port of a URL, or of a name with a path after it. */
static const char *authority_of(qs_arena *arena, const char *text) {
  text = after_scheme(text);
  text = qs_arena_slice(arena, text, strcspn(text, "/?#"));
  const char *at = strrchr(text, '@');
  return at ? at + 1 : text;
}

const char *qs_normalise_domain(qs_arena *arena, const char **entry) {
  const char *text = qs_tidy(arena, *entry), *slash = strchr(text, '/');
  rule r;
  qs_destination first;
  if (!text[0]) return "is empty";
  if (joins_sites(text)) return "looks like several entries in one. Give each its own string";
  /* After an address, a number is the size of a range, and never a path. */
  bool range = slash && slash[1] >= '0' && slash[1] <= '9' &&
               qs_set_host(&first, text, (size_t)(slash - text)) && !first.name[0];
  if (!range) {
    text = authority_of(arena, text);
    if (text[0] == ':' && text[1] != ':') text = qs_arena_format(arena, "*%s", text);
    if (text[0] == '.') return "starts with a dot. Write \"*.\" before a name for its subdomains";
    for (const char *at = text; *at; at++)
      if ((unsigned char)*at >= 0x80)
        return "has characters that cannot be in a name. Write it in its \"xn--\" form";
  }
  if (!parse_rule(text, &r)) return NOT_UNDERSTOOD;
  *entry = format_rule(arena, &r);
  return NULL;
}

static bool is_localhost(const qs_destination *to) {
  return to->name[0] ? qs_equal(to->name, "localhost") : qs_ip_is_loopback(&to->ip);
}

static bool covers(const rule *r, const qs_destination *to) {
  if (r->at.port && r->at.port != to->port) return false;
  if (r->kind == ANYTHING) return true;
  /* "localhost", "127.0.0.1" and "::1" are one place. */
  if (r->kind != SUBDOMAINS && r->bits == 128 && is_localhost(&r->at) && is_localhost(to))
    return true;
  if (r->kind == RANGE)
    return !to->name[0] && qs_ip_is_v4(&to->ip) == qs_ip_is_v4(&r->at.ip) &&
           qs_ip_in(&to->ip, &r->at.ip, r->bits);
  if (r->kind == NAME) return qs_equal(to->name, r->at.name);
  size_t length = strlen(to->name), suffix = strlen(r->at.name);
  return length > suffix && to->name[length - suffix - 1] == '.' &&
         qs_ends_with(to->name, r->at.name);
}

const char *qs_find_domain(const qs_strings *list, const qs_destination *to) {
  rule r;
  for (size_t i = 0; i < list->count; i++)
    if (parse_rule(list->items[i], &r) && covers(&r, to)) return list->items[i];
  return NULL;
}

static const char *denial(qs_arena *arena, const qs_policy *policy, const qs_destination *to) {
  if (!policy->network) return QS_NETWORK_OFF;
  const char *entry = qs_find_domain(&policy->denied_domains, to);
  return entry ? qs_reason_listed(arena, "deniedDomains", entry) : NULL;
}

/* Whether an entry names this local address explicitly. "*" and wide ranges do not count. */
static bool lists_explicitly(const qs_policy *policy, const qs_destination *to) {
  for (size_t i = 0; i < policy->allowed_domains.count; i++) {
    rule r;
    if (!parse_rule(policy->allowed_domains.items[i], &r) || r.kind == ANYTHING || !covers(&r, to))
      continue;
    unsigned least = qs_ip_is_v4(&r.at.ip) ? 96 + 8 : 10;
    if (r.bits == 128 ||
        (r.bits >= least && (qs_ip_is_loopback(&r.at.ip) || qs_ip_is_link_local(&r.at.ip))))
      return true;
  }
  return false;
}

const char *qs_address_refusal(qs_arena *arena, const qs_policy *policy, const qs_ip *ip,
                               unsigned port, bool own) {
  qs_destination to = {.ip = *ip, .port = port};
  const char *rule = denial(arena, policy, &to);
  bool link_local = qs_ip_is_link_local(ip);
  if (rule || !(own || link_local || qs_ip_is_loopback(ip)) || lists_explicitly(policy, &to))
    return rule;
  const char *entry = qs_destination_text(arena, &to);
  const char *text = qs_arena_format(
      arena, QS_PROTECTED_PREFIX "this is %s; list \"%s\" in allowedDomains to reach it",
      link_local ? "a link-local address" : "the host itself", entry);
  return qs_reason_make(
      arena, (qs_reason){link_local ? "link-local" : "host", "allowedDomains", entry, text});
}

const char *qs_destination_refusal(qs_arena *arena, const qs_policy *policy,
                                   const qs_destination *to) {
  const char *rule = to->name[0] ? denial(arena, policy, to)
                                 : qs_address_refusal(arena, policy, &to->ip, to->port, false);
  return rule || qs_find_domain(&policy->allowed_domains, to) ? rule : QS_OUTSIDE("allowedDomains");
}

const char *qs_presented_refusal(qs_arena *arena, const qs_policy *policy,
                                 const qs_destination *presented, const qs_ip *reached) {
  const char *rule = denial(arena, policy, presented);
  bool itself = !presented->name[0] && qs_ip_equal(&presented->ip, reached);
  if (rule || itself || (is_localhost(presented) && qs_ip_is_loopback(reached))) return rule;
  return qs_find_domain(&policy->allowed_domains, presented) ? NULL : QS_OUTSIDE("allowedDomains");
}

bool qs_limits_names(const qs_policy *policy) {
  return policy->denied_domains.count > 0 || !qs_strings_has(&policy->allowed_domains, "*");
}
