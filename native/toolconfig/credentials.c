/* Where a text can be read two ways, more is removed. */
#include "toolconfig/credentials.h"

#include <string.h>

#include "base/text.h"

enum { SHORTEST_RANDOM = 20 };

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

static bool is_capital(char c) {
  return qs_lower(c) != c;
}

static bool is_small(char c) {
  return c >= 'a' && c <= 'z';
}

/* The length of the word at `at`, which is 0 at a sign. "AWSKey" is two words. */
static size_t word_length(const char *at) {
  size_t length = 0;
  while (at[length] != '+' && is_scheme_byte(at[length]) &&
         !(length && is_capital(at[length]) &&
           (!is_capital(at[length - 1]) || is_small(at[length + 1]))))
    length++;
  return length;
}

bool qs_name_has_word(const char *name, const char *const *words) {
  for (size_t length; *name; name += length ? length : 1) {
    length = word_length(name);
    for (const char *const *word = words; length && *word; word++)
      if (strlen(*word) == length && qs_same_start(name, *word, length, true)) return true;
  }
  return false;
}

static bool contains_any(const char *text, const char *const *parts) {
  for (; *text; text++)
    for (const char *const *part = parts; *part; part++)
      if (qs_lower(*text) == **part && qs_same_start(text, *part, strlen(*part), true)) return true;
  return false;
}

bool qs_is_secret_name(const char *name) {
  static const char *const parts[] = {
      "token",   "passw",      "passphrase", "secret",    "credential",  "authoriz",    "authentic",
      "apikey",  "privatekey", "accesskey",  "clientkey", "client-cert", "client_cert", "username",
      "keyfile", "storepass",  "keypass",    "cookie",    NULL};
  static const char *const words[] = {"auth", "goauth", "oauth", "key", "otp",    "pass",
                                      "pwd",  "pw",     "pat",   "jwt", "bearer", NULL};
  return contains_any(name, parts) || qs_name_has_word(name, words);
}

/* Whether `text` has a long run of letters and digits that is not a word. */
static bool looks_random(const char *text) {
  size_t length = 0, digits = 0;
  for (; *text; text++) {
    length = is_scheme_byte(*text) ? length + 1 : 0;
    digits = length ? digits + (*text >= '0' && *text <= '9') : 0;
    if (length >= SHORTEST_RANDOM && digits >= 2) return true;
  }
  return false;
}

bool qs_may_be_secret_property(const char *name, const char *value) {
  static const char *const parts[] = {"pwd", "psw", "login", "webhook", "licens", NULL};
  static const char *const words[] = {"dsn", "pin", NULL};
  static const char *const endings[] = {"pass", "key"};
  size_t length = strlen(name);
  for (size_t i = 0; i < QS_COUNT(endings); i++)
    if (length >= strlen(endings[i]) &&
        qs_equal_fold(name + length - strlen(endings[i]), endings[i]))
      return true;
  /* Oracle's addresses have "name/password@". A folder's name may be a hash, as in Nix. */
  return contains_any(name, parts) || qs_name_has_word(name, words) ||
         (qs_starts_with(value, "jdbc:") && strchr(value, '@')) ||
         (*value != '/' && looks_random(value));
}

/* Whether `text` gives a value to a secret name. One after a slash or before a port is a place. */
static bool sets_a_secret(qs_arena *arena, const char *text) {
  static const char *const marks[] = {"bearer ",     "private key", "ghp_",
                                      "github_pat_", "glpat-",      NULL};
  for (const char *at = text, *end; *at; at = end + (*end != '\0')) {
    for (end = at; is_scheme_byte(*end) || (*end && strchr("_-.", *end));) end++;
    if (end == at || (at > text && at[-1] == '/')) continue;
    bool has_port = *end == ':' && end[1] >= '0' && end[1] <= '9' && find_any(at, end, ".") < end;
    if (has_port) continue;
    char sign = end[strspn(end, "\\\"' ")];
    if ((*at == '-' || sign == '=' || sign == ':') &&
        qs_is_secret_name(qs_arena_slice(arena, at, (size_t)(end - at))))
      return true;
  }
  return contains_any(text, marks);
}

/* Where the first URL starts, or NULL. The "git" of ssh is everyone's name, and is needed. */
static const char *first_url(const char *text) {
  const char *url = strstr(text, "://");
  if (url && qs_starts_with(url, "://git@") && url - text >= 3 && qs_starts_with(url - 3, "ssh"))
    return url + strlen("://git@");
  return url;
}

const char *qs_text_without_credentials(qs_arena *arena, const char *text) {
  const char *url = first_url(text);
  if (url) {
    const char *start = qs_arena_slice(arena, text, (size_t)(url - text));
    const char *rest = qs_without_credentials(arena, url);
    /* conda keeps a token in the path: https://host/t/TOKEN/channel. */
    const char *token = strstr(rest, "/t/"), *after = "";
    if (token) {
      after = token + 3 + strcspn(token + 3, SEPARATORS "/");
      if (strstr(after, "/t/")) return NULL;
      rest = qs_arena_slice(arena, rest, (size_t)(token - rest));
    }
    text = qs_arena_format(arena, "%s%s%s", start, rest, after);
  }
  return sets_a_secret(arena, text) ? NULL : text;
}
