/* Takes credentials out of lists of URLs. Where a text can be read two ways, more is removed. */
#include "policy/mirrors.h"

#include <string.h>

#include "base/text.h"

#define SEPARATORS " \t\r\n,|"

/* The first byte before `end` that is in `set`, or `end`. */
static const char *find_any(const char *at, const char *end, const char *set) {
  while (at < end && !strchr(set, *at)) at++;
  return at;
}

static const char *skip_any(const char *at, const char *end, const char *set) {
  while (at < end && strchr(set, *at)) at++;
  return at;
}

static char *copy(char *out, const char *at, const char *end) {
  memcpy(out, at, (size_t)(end - at));
  return out + (end - at);
}

static const char *after_last_at_sign(const char *start, const char *end) {
  while (end > start && end[-1] != '@') end--;
  return end;
}

static bool is_scheme_byte(char c) {
  return (qs_lower(c) >= 'a' && qs_lower(c) <= 'z') || (c >= '0' && c <= '9') || c == '+';
}

/* Whether a colon is followed by something other than a port, as in "user:pass/word@host". */
static bool starts_with_password(const char *at, const char *end) {
  const char *host_end = find_any(at, end, SEPARATORS "/?#[");
  const char *colon = find_any(at, host_end, ":");
  return colon < host_end &&
         (colon + 1 == host_end || skip_any(colon + 1, host_end, "0123456789") < host_end);
}

/* Where the host starts, given that the path starts at `slash`; or NULL if that cannot be told,
 * as in "host?key=a@b". A password may hold separators and at signs. */
static const char *find_host(const char *at, const char *slash) {
  const char *host = after_last_at_sign(at, slash);
  return find_any(find_any(at, host, "?"), host, "=") < host ? NULL : host;
}

/* A query may hold separators too, so of all that follows one only Go's two keywords stay, and the
 * separator before the next URL. */
static char *copy_after_query(char *out, const char *at, const char *end) {
  while ((at = find_any(at, end, SEPARATORS)) < end) {
    const char *word = skip_any(at, end, SEPARATORS), *stop = find_any(word, end, SEPARATORS);
    size_t length = (size_t)(stop - word);
    if (length == 0 || (length == 6 && qs_starts_with(word, "direct")) ||
        (length == 3 && qs_starts_with(word, "off")))
      out = copy(out, at, stop);
    at = stop;
  }
  return out;
}

/* Copies the text between two schemes: the rest of a URL, then any addresses that have no scheme,
 * as Go allows. Returns the new end of `out`, and sets `cut` if the text ended in a query. */
static char *copy_addresses(char *out, const char *at, const char *end, bool *cut) {
  const char *slash = at; /* nothing before it is a password */
  while (at < end && !*cut) {
    if (at >= slash) {
      slash = find_any(at, end, "/");
      const char *host = find_host(at, slash);
      *cut = !host;
      if (!host) break;
      at = host;
    }
    const char *stop = find_any(at, end, SEPARATORS "?#");
    *cut = stop < end && (*stop == '?' || *stop == '#');
    stop = skip_any(stop, end, SEPARATORS);
    out = copy(out, at, stop);
    at = stop;
  }
  if (!*cut) return out;
  if (at < end && strchr(SEPARATORS, end[-1])) *cut = false;
  return copy_after_query(out, at, end);
}

const char *qs_without_credentials(qs_arena *arena, const char *value) {
  const char *value_end = value + strlen(value);
  char *clean = qs_arena_alloc(arena, (size_t)(value_end - value) + 1), *out = clean;
  if (!clean) return "";
  bool cut = false;
  for (const char *at = value; at < value_end;) {
    const char *mark = at;
    while (*mark && !(mark[0] == ':' && mark[1] == '/' && mark[2] == '/')) mark++;
    const char *scheme = mark;
    while (*mark && scheme > at && is_scheme_byte(scheme[-1])) scheme--;
    if (at > value && starts_with_password(at, scheme)) at = after_last_at_sign(at, scheme);
    out = copy_addresses(out, at, scheme, &cut);
    at = *mark ? mark + 3 : mark;
    if (!cut) out = copy(out, scheme, at);
  }
  return clean;
}
