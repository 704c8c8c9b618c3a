#include "policy/git_config.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

/* Every key repeats its section, so a long section with many keys would take memory in the square
 * of the file's size. All keys together may be this many times the file, plus the allowance. */
enum { KEY_BYTES_FACTOR = 32, KEY_BYTES_ALLOWANCE = 1 << 20 };

typedef struct {
  const char *at, *end;
  bool cut_by_nul; /* `end` is a NUL byte, and not the end of the file */
  bool ended;      /* a read went past `end` */
  qs_buffer key, value;
  size_t section_length; /* how much of `key` is the section, with its dot */
} reader;

/* The next byte. CRLF is one line end, and so is every read past the end. */
static char next(reader *in) {
  if (in->at == in->end) {
    in->ended = true;
    return '\n';
  }
  char c = *in->at++;
  if (c == '\r' && in->at < in->end && *in->at == '\n') c = *in->at++;
  return c;
}

/* Git has classes of its own: a form feed or a vertical tab is no space to it. */
static bool is_blank(char c) {
  return c == ' ' || c == '\t' || c == '\r';
}

static bool is_letter(char c) {
  return qs_lower(c) >= 'a' && qs_lower(c) <= 'z';
}

static bool is_name_byte(char c) {
  return is_letter(c) || (c >= '0' && c <= '9') || c == '-';
}

static void add_byte(qs_buffer *buffer, char c) {
  qs_buffer_add(buffer, &c, 1);
}

static void skip_line(reader *in) {
  while (next(in) != '\n') continue;
}

/* Reads what follows an opening quote. Here a backslash only makes the next byte literal. */
static bool read_subsection(reader *in) {
  add_byte(&in->key, '.');
  for (char c = next(in); c != '"'; c = next(in)) {
    if (c == '\\') c = next(in);
    if (c == '\n') return false;
    add_byte(&in->key, c);
  }
  return true;
}

/* Reads what follows "[", through the "]". */
static bool read_section(reader *in) {
  qs_buffer_truncate(&in->key, 0);
  char c = next(in);
  for (; is_name_byte(c) || c == '.'; c = next(in)) add_byte(&in->key, qs_lower(c));
  if (is_blank(c)) {
    while (is_blank(c)) c = next(in);
    if (c != '"' || !read_subsection(in)) return false;
    c = next(in);
  }
  if (c != ']' || in->key.length == 0) return false;
  add_byte(&in->key, '.');
  in->section_length = in->key.length;
  return true;
}

/* Reads what follows a backslash in a value. Before a line end it joins the two lines. */
static bool read_escape(reader *in) {
  static const char written[] = "tbn\\\"", meant[] = "\t\b\n\\\"";
  char c = next(in);
  const char *known = strchr(written, c);
  if (known) add_byte(&in->value, meant[known - written]);
  return known || c == '\n';
}

/* Reads what follows "=", through the line end. Blanks inside the value stay as they are written,
 * as in git 2.45 and later; older versions make a space of each one that is not quoted. */
static bool read_value(reader *in) {
  bool quoted = false;
  size_t kept = 0; /* the length without trailing blanks */
  qs_buffer_truncate(&in->value, 0);
  for (char c = next(in); c != '\n'; c = next(in)) {
    if (!quoted && (c == '#' || c == ';')) {
      skip_line(in);
      break;
    }
    if (!quoted && is_blank(c)) {
      if (in->value.length) add_byte(&in->value, c);
      continue;
    }
    if (c == '"') {
      quoted = !quoted;
    } else if (c != '\\') {
      add_byte(&in->value, c);
    } else if (!read_escape(in)) {
      return false;
    }
    kept = in->value.length;
  }
  qs_buffer_truncate(&in->value, kept);
  return !quoted;
}

/* Reads the setting whose name starts with `c`, and appends it to `config`. */
static bool read_setting(reader *in, char c, qs_arena *arena, qs_git_config *config) {
  if (!is_letter(c)) return false;
  qs_buffer_truncate(&in->key, in->section_length);
  for (; is_name_byte(c); c = next(in)) add_byte(&in->key, qs_lower(c));
  while (c == ' ' || c == '\t') c = next(in);
  if (c != '\n' && (c != '=' || !read_value(in))) return false;
  if ((in->ended && in->cut_by_nul) || in->key.failed || in->value.failed) return false;

  qs_git_setting setting = {qs_arena_slice(arena, in->key.data, in->key.length), NULL};
  if (c == '=') setting.value = qs_arena_slice(arena, in->value.data, in->value.length);
  qs_git_setting *items = qs_arena_grow(arena, config->items, config->count, sizeof *items);
  if (arena->failed) return false;
  items[config->count++] = setting;
  config->items = items;
  return true;
}

bool qs_git_config_parse(qs_arena *arena, const char *text, size_t length, qs_git_config *config) {
  *config = (qs_git_config){0};
  if (length == 0) return true;
  const char *nul = memchr(text, '\0', length);
  reader in = {.at = text, .end = nul ? nul : text + length, .cut_by_nul = nul != NULL};
  if (length >= 3 && memcmp(text, "\xef\xbb\xbf", 3) == 0) in.at += 3;

  uint64_t key_bytes = 0, most = (uint64_t)length * KEY_BYTES_FACTOR + KEY_BYTES_ALLOWANCE;
  bool ok = true;
  while (ok && !in.ended) {
    char c = next(&in);
    if (c == '#' || c == ';') {
      skip_line(&in);
    } else if (c == '[') {
      ok = read_section(&in);
    } else if (c != '\n' && !is_blank(c)) {
      key_bytes += in.section_length;
      ok = key_bytes <= most && read_setting(&in, c, arena, config);
    }
  }
  qs_buffer_free(&in.key);
  qs_buffer_free(&in.value);
  return ok && !nul;
}

/* A key is cut at its first and last dots, so only the subsection can hold one. */
typedef struct {
  const char *start;
  size_t length;
} key_part;

typedef struct {
  key_part section, subsection, name; /* a part that is absent has no start */
} key_parts;

static key_parts split_key(const char *key) {
  const char *first = strchr(key, '.'), *last = strrchr(key, '.');
  key_parts parts = {0};
  parts.name.start = last ? last + 1 : key;
  parts.name.length = strlen(parts.name.start);
  if (first) parts.section = (key_part){key, (size_t)(first - key)};
  if (first != last) parts.subsection = (key_part){first + 1, (size_t)(last - first - 1)};
  return parts;
}

static bool same_part(key_part a, key_part b, bool fold) {
  if (!a.start || !b.start) return a.start == b.start;
  return a.length == b.length && qs_same_start(a.start, b.start, a.length, fold);
}

static bool is_star(key_part part) {
  return part.start && part.length == 1 && part.start[0] == '*';
}

static bool key_matches(const key_parts *key, const char *pattern) {
  size_t length = key->section.length;
  if (!key->section.start || !qs_same_start(pattern, key->section.start, length, true) ||
      pattern[length] != '.')
    return false;
  key_parts want = split_key(pattern);
  if (is_star(want.name) && !want.subsection.start) return true;
  bool any_subsection = is_star(want.subsection) && key->subsection.start;
  return (any_subsection || same_part(want.subsection, key->subsection, false)) &&
         (is_star(want.name) || same_part(want.name, key->name, true));
}

const char *qs_git_config_get(const qs_git_config *config, const char *key) {
  key_parts want = split_key(key);
  for (size_t i = config->count; i-- > 0;) {
    key_parts have = split_key(config->items[i].key);
    if (same_part(want.section, have.section, true) && same_part(want.name, have.name, true) &&
        same_part(want.subsection, have.subsection, false))
      return config->items[i].value;
  }
  return NULL;
}

static bool is_one_of(const char *text, size_t length, const char *const *words, bool fold) {
  for (; *words; words++)
    if (strlen(*words) == length && qs_same_start(text, *words, length, fold)) return true;
  return false;
}

/* Whether git reaches this URL, path or remote name without a remote helper of the writer's
 * choice, and without handing it to a program as an option. */
static bool is_plain_address(const char *text, size_t length) {
  static const char *const schemes[] = {"http", "https", "ssh",     "git",     "file",
                                        "ftp",  "ftps",  "git+ssh", "ssh+git", NULL};
  bool in_brackets = false, in_host = true;
  for (size_t i = 0; i < length; i++) {
    char c = text[i];
    if ((unsigned char)c < ' ') return false; /* it could add a line for a credential helper */
    if (c == '-' && in_host && (i == 0 || strchr("/@[", text[i - 1]))) return false;
    if (c == '[' || c == ']') in_brackets = c == '['; /* an IPv6 address may hold "::" */
    if (c == '/') in_host = false;
    if (c != ':') continue;
    if (!in_brackets && i + 1 < length && text[i + 1] == ':') return false;
    if (i + 2 < length && text[i + 1] == '/' && text[i + 2] == '/') {
      if (!is_one_of(text, i, schemes, false)) return false; /* "HTTP" is git-remote-HTTP */
      i += 2;
    }
  }
  return true;
}

static bool is_plain_remote(const char *value) {
  return is_plain_address(value, strlen(value));
}

/* An empty URL makes git forget the earlier ones, also those of another file. */
static bool is_plain_url(const char *value) {
  return value[0] && is_plain_remote(value);
}

/* git prints a line of this file that it cannot read, so it must be one of the work tree's. */
static bool is_in_work_tree(const char *value) {
  if (qs_starts_with(value, ":(optional)")) value += strlen(":(optional)");
  return !value[0] || (!strchr("/~%:", value[0]) && !strstr(value, ".."));
}

/* "%G?" and its kind start the program that checks signatures. */
static bool is_plain_format(const char *value) {
  for (const char *at = strchr(value, '%'); at; at = strchr(at + 1, '%'))
    if (at[1 + strspn(at + 1, "+- ")] == 'G') return false;
  return true;
}

/* So does sorting by "signature". */
static bool is_plain_order(const char *value) {
  return !strstr(value, "signature");
}

/* After a colon comes the folder in which git would write its refs. */
static bool is_format_alone(const char *value) {
  return !strchr(value, ':');
}

/* A longer text would start lines of its own in the list of a rebase's steps. */
static bool is_comment_sign(const char *value) {
  return qs_equal_fold(value, "auto") || (value[0] > ' ' && !value[1]);
}

static bool is_not_command(const char *value) {
  return value[0] != '!';
}

static bool is_false(const char *value) {
  static const char *const words[] = {"false", "no", "off", "0", "", NULL};
  return is_one_of(value, strlen(value), words, true);
}

/* A list of what is allowed, because git takes a strategy abbreviated, quoted or bundled with other
 * letters, and further options sign, open an editor or read a file into the message. */
static bool are_plain_merge_options(const char *value) {
  static const char *const options[] = {
      "--ff",      "--no-ff",      "--ff-only",   "--squash",       "--no-squash", "--commit",
      "--log",     "--no-log",     "--stat",      "--no-stat",      "-n",          "--no-commit",
      "--signoff", "--no-signoff", "--autostash", "--no-autostash", "--no-edit",   NULL};
  while (*(value += strspn(value, " \t"))) {
    size_t length = strcspn(value, " \t");
    if (!is_one_of(value, length, options, false)) return false;
    value += length;
  }
  return true;
}

static bool has_harmless_value(const key_parts *key, const char *value) {
  static const struct {
    const char *key;
    bool (*allows)(const char *value);
  } rules[] = {
      {"remote.*.url", is_plain_url},
      {"remote.*.pushurl", is_plain_remote},
      {"remote.pushdefault", is_plain_remote},
      {"branch.*.remote", is_plain_remote},
      {"branch.*.pushremote", is_plain_remote},
      {"submodule.*.url", is_plain_remote},
      {"extensions.partialclone", is_plain_remote},
      {"submodule.*.update", is_not_command},
      {"branch.*.mergeoptions", are_plain_merge_options},
      {"commit.gpgsign", is_false},
      {"tag.gpgsign", is_false},
      {"tag.forcesignannotated", is_false},
      {"log.showsignature", is_false},
      {"checkout.defaultremote", is_plain_remote},
      {"clone.defaultremotename", is_plain_remote},
      {"blame.ignorerevsfile", is_in_work_tree},
      {"format.pretty", is_plain_format},
      {"pretty.*", is_plain_format},
      {"branch.sort", is_plain_order},
      {"tag.sort", is_plain_order},
      {"extensions.refstorage", is_format_alone},
      {"core.commentchar", is_comment_sign},
  };
  /* A remote with no URL is fetched by its name. */
  if (key_matches(key, "remote.*.*") &&
      !is_plain_address(key->subsection.start, key->subsection.length))
    return false;
  for (size_t i = 0; i < QS_COUNT(rules); i++)
    if (key_matches(key, rules[i].key)) return rules[i].allows(value ? value : "true");
  return true;
}

static bool contains_fold(const char *text, const char *word) {
  for (size_t left = strlen(text), length = strlen(word); left >= length; text++, left--)
    if (qs_same_start(text, word, length, true)) return true;
  return false;
}

/* git-lfs reads the output of `git config --list`. It cuts that at every line end, and each line at
 * its first "=". It takes any key that has "lfs.customtransfer.NAME.path" in it for a program. */
static bool may_pass_for_another(const qs_git_setting *setting, const key_parts *key) {
  const char *later_lines = setting->value ? strchr(setting->value, '\n') : NULL;
  bool read_by_lfs = !key_matches(key, "branch.*") && !key_matches(key, "submodule.*");
  return (later_lines && strchr(later_lines, '=')) || (read_by_lfs && strchr(setting->key, '=')) ||
         (contains_fold(setting->key, "customtransfer") && contains_fold(setting->key, "path"));
}

static bool is_harmless(const qs_git_setting *setting, const qs_strings *harmless) {
  key_parts key = split_key(setting->key);
  if (may_pass_for_another(setting, &key)) return false;
  for (size_t i = 0; i < harmless->count; i++)
    if (key_matches(&key, harmless->items[i])) return has_harmless_value(&key, setting->value);
  return false;
}

static size_t skip_harmless(const qs_git_config *config, size_t at, const qs_strings *harmless) {
  while (at < config->count && is_harmless(&config->items[at], harmless)) at++;
  return at;
}

static bool same_setting(const qs_git_setting *a, const qs_git_setting *b) {
  return qs_equal(a->key, b->key) &&
         (a->value && b->value ? qs_equal(a->value, b->value) : a->value == b->value);
}

static bool occurs_from(const qs_git_config *config, size_t at, const qs_git_setting *setting) {
  for (; at < config->count; at++)
    if (same_setting(&config->items[at], setting)) return true;
  return false;
}

const char *qs_git_config_unsafe_change(const qs_git_config *before, const qs_git_config *after,
                                        const qs_strings *harmless) {
  /* Order counts, since the last value wins and an include is read where it stands. */
  for (size_t b = 0, a = 0;; b++, a++) {
    b = skip_harmless(before, b, harmless);
    a = skip_harmless(after, a, harmless);
    if (b == before->count) return a == after->count ? NULL : after->items[a].key;
    if (a == after->count) return before->items[b].key;
    const qs_git_setting *was = &before->items[b], *now = &after->items[a];
    if (same_setting(was, now)) continue;
    bool removed = occurs_from(before, b, now) && !occurs_from(after, a, was);
    return removed ? was->key : now->key;
  }
}

/* ---- Partial clones ---- */

enum { MOST_PROMISOR_SETTINGS = 64 };

/* The remote that `setting` makes a promisor. It has no start if there is none. */
static key_part promisor_of(const qs_git_setting *setting) {
  key_parts key = split_key(setting->key);
  if (key_matches(&key, "remote.*.promisor") || key_matches(&key, "remote.*.partialclonefilter"))
    return key.subsection;
  if (setting->value && key_matches(&key, "extensions.partialclone"))
    return (key_part){setting->value, strlen(setting->value)};
  return (key_part){0};
}

static bool is_promisor(const qs_git_config *config, key_part remote) {
  for (size_t i = 0; i < config->count; i++)
    if (same_part(promisor_of(&config->items[i]), remote, false)) return true;
  return false;
}

/* The index of the remote's first URL from `at` on, or the number of settings. */
static size_t next_url(const qs_git_config *config, size_t at, key_part remote) {
  for (; at < config->count; at++) {
    key_parts key = split_key(config->items[at].key);
    if (key_matches(&key, "remote.*.url") && same_part(key.subsection, remote, false)) break;
  }
  return at;
}

/* A scheme other than file's, or ssh's "host:path". One letter before the colon is a drive. */
static bool is_server(const char *url) {
  size_t head = url ? strcspn(url, ":/") : 0;
  return head > 1 && url[head] == ':' && !qs_starts_with(url, "file:") && is_plain_remote(url);
}

/* A remote with no URL is fetched by its name, as a path. */
static bool has_only_servers(const qs_git_config *config, key_part remote) {
  size_t at = next_url(config, 0, remote);
  if (at == config->count) return false;
  for (; at < config->count; at = next_url(config, at + 1, remote))
    if (!is_server(config->items[at].value)) return false;
  return true;
}

static bool has_same_urls(const qs_git_config *before, const qs_git_config *after,
                          key_part remote) {
  for (size_t b = 0, a = 0;; b++, a++) {
    b = next_url(before, b, remote);
    a = next_url(after, a, remote);
    if (b == before->count || a == after->count) return b == before->count && a == after->count;
    if (!same_setting(&before->items[b], &after->items[a])) return false;
  }
}

const char *qs_git_config_local_promisor(const qs_git_config *before, const qs_git_config *after) {
  for (size_t i = 0, seen = 0; i < after->count; i++) {
    key_part remote = promisor_of(&after->items[i]);
    if (!remote.start) continue;
    if (++seen > MOST_PROMISOR_SETTINGS) return after->items[i].key;
    if (!has_only_servers(after, remote) &&
        !(is_promisor(before, remote) && has_same_urls(before, after, remote)))
      return after->items[i].key;
  }
  return NULL;
}
