#include "plans/darwin_regex.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "policy/pattern.h"

#define ANY_FOLDERS "([^/]+/)*"
#define AND_BELOW "(/|$)"
/* One to four bytes that are not printable ASCII. A set with such bytes in it is not portable. */
#define OTHER_CHARACTER "[^ -~][^ -~]?[^ -~]?[^ -~]?"
#define PRINTABLE "[ -.0-~]" /* but for the slash */
#define NOTHING "//"

static bool is_letter(char c) {
  return qs_lower(c) >= 'a' && qs_lower(c) <= 'z';
}

static bool is_ascii(char c) {
  return !(c & 0x80);
}

static void add_byte(qs_buffer *out, char c, bool fold) {
  if (fold && is_letter(c)) {
    const char both[] = {'[', qs_lower(c), (char)(c & ~0x20), ']'};
    qs_buffer_add(out, both, sizeof both);
    return;
  }
  if (strchr("\\^$.|?*+()[]{}", c)) qs_buffer_add_text(out, "\\");
  qs_buffer_add(out, &c, 1);
}

static void add_plain(qs_buffer *out, const char *text, bool fold) {
  for (; *text; text++) add_byte(out, *text, fold);
}

size_t qs_regex_skips(const char *path) {
  size_t end = strlen(path);
  while (end > 0 && is_ascii(path[end - 1])) end--;
  return end ? end + strcspn(path + end, "/") : 0;
}

static void add_base(qs_buffer *out, const char *path, bool fold) {
  size_t skipped = qs_regex_skips(path);
  qs_buffer_add_text(out, "^");
  for (size_t i = 0; i < skipped; i++)
    if (path[i] == '/') qs_buffer_add_text(out, "/[^/]+");
  if (path[1]) add_plain(out, path + skipped, fold);
}

/* Asks the matcher about each printable character, so that the two read a set alike. Letters and
 * digits go in brackets; the signs, which mean things there, are alternatives. */
static const char *add_set(qs_arena *arena, qs_buffer *out, const char *set, bool fold, bool wide) {
  bool negated = set[1] == '!' || set[1] == '^', others = negated;
  const char *end = strchr(set + 2 + negated, ']') + 1, *bar = "";
  const char *alone = qs_arena_slice(arena, set, (size_t)(end - set));
  char plain[64] = "";
  for (const char *at = set; at < end; at++) others = others || *at < ' ' || *at > '~';
  qs_buffer_add_text(out, "(");
  for (char one[] = " "; one[0] <= '~'; one[0]++) {
    if (one[0] == '/' || !qs_pattern_matches_name(alone, one, fold)) continue;
    if (is_letter(one[0]) || (one[0] >= '0' && one[0] <= '9')) {
      plain[strlen(plain)] = one[0];
      continue;
    }
    qs_buffer_add_text(out, bar);
    add_byte(out, one[0], false);
    bar = "|";
  }
  if (plain[0]) qs_buffer_add_text(out, qs_arena_format(arena, "%s[%s]", bar, plain));
  bool empty = !bar[0] && !plain[0];
  if (others && wide)
    qs_buffer_add_text(out, empty ? OTHER_CHARACTER : "|" OTHER_CHARACTER);
  else if (empty)
    qs_buffer_add_text(out, NOTHING);
  qs_buffer_add_text(out, ")");
  return end;
}

/* `wide` says whether a "?" or a set takes every character outside ASCII, or none. */
static void add_pattern(qs_arena *arena, qs_buffer *out, const char *pattern, bool fold,
                        bool wide) {
  for (const char *at = pattern; *at;) {
    bool starts_part = at == pattern || at[-1] == '/';
    size_t stars = strspn(at, "*");
    if (starts_part && qs_starts_with(at, "**/")) {
      qs_buffer_add_text(out, ANY_FOLDERS);
      at += 3;
    } else if (stars > 0) {
      at += stars;
      qs_buffer_add_text(out, starts_part && (!*at || *at == '/') ? "[^/]+" : "[^/]*");
    } else if (*at == '[') {
      at = add_set(arena, out, at, fold, wide);
    } else if (*at == '?') {
      qs_buffer_add_text(out, wide ? "([^/]|" OTHER_CHARACTER ")" : PRINTABLE);
      at++;
    } else {
      add_byte(out, *at++, fold);
    }
  }
}

/* Matches the rest of a name that starts like `word` up to `depth`, unless the whole is one of
 * `words`. Those are plain ASCII. */
static void add_any_but(qs_buffer *out, const qs_strings *words, const char *word, size_t depth) {
  const char *next[128] = {0};
  bool is_word = depth == 0;
  for (size_t i = 0; i < words->count; i++) {
    const char *other = words->items[i];
    if (strncmp(other, word, depth) != 0) continue;
    is_word = is_word || !other[depth];
    if (other[depth]) next[other[depth] & 0x7f] = other;
  }
  qs_buffer_add_text(out, "([^");
  /* A "-" is plain only at the start of a set. */
  if (next['-']) qs_buffer_add_text(out, "-");
  for (size_t c = 0; c < QS_COUNT(next); c++)
    if (next[c] && c != '-') qs_buffer_add(out, next[c] + depth, 1);
  qs_buffer_add_text(out, "/][^/]*");
  for (size_t c = 0; c < QS_COUNT(next); c++) {
    if (!next[c]) continue;
    qs_buffer_add_text(out, "|");
    add_byte(out, (char)c, false);
    add_any_but(out, words, next[c], depth + 1);
  }
  qs_buffer_add_text(out, is_word ? ")" : ")?");
}

static const char *finish(qs_arena *arena, qs_buffer *out, const char *end) {
  qs_buffer_add_text(out, end);
  if (out->failed) arena->failed = true;
  const char *text = out->failed ? "" : qs_arena_copy(arena, out->data);
  qs_buffer_free(out);
  return text;
}

const char *qs_folded_regex(qs_arena *arena, const char *path, bool below) {
  qs_buffer out = {0};
  add_base(&out, path, true);
  return finish(arena, &out, below ? AND_BELOW : path[1] ? "$" : "/$");
}

const char *qs_pattern_regex(qs_arena *arena, const qs_policy *policy, const qs_rule *rule) {
  qs_buffer out = {0};
  add_base(&out, rule->path, policy->ignore_case);
  qs_buffer_add_text(&out, "/");
  if (rule->kind == QS_PIN) {
    qs_buffer_add_text(&out, ANY_FOLDERS);
  } else if (rule->flags & QS_RULE_SKIPS_DEPENDENCIES) {
    qs_buffer_add_text(&out, "(");
    add_any_but(&out, &policy->dependency_folders, "", 0);
    qs_buffer_add_text(&out, "/)*");
  }
  add_pattern(arena, &out, rule->pattern, policy->ignore_case, true);
  return finish(arena, &out, rule->kind == QS_PIN || rule->kind == QS_NO_LINK ? "$" : AND_BELOW);
}

const char *qs_exception_regex(qs_arena *arena, const qs_policy *policy,
                               const qs_exception *exception) {
  qs_buffer out = {0};
  add_base(&out, exception->path, policy->ignore_case);
  if (exception->pattern[0]) qs_buffer_add_text(&out, "/");
  add_pattern(arena, &out, exception->pattern, policy->ignore_case, false);
  return finish(arena, &out, AND_BELOW);
}

const char *qs_name_regex(qs_arena *arena, const char *name, bool fold) {
  qs_buffer out = {0};
  qs_buffer_add_text(&out, "/");
  add_plain(&out, name, fold);
  return finish(arena, &out, "$");
}

const char *qs_ascii_regex(qs_arena *arena, const char *regex, bool wide) {
  qs_buffer out = {0};
  for (const char *at = regex; *at; at++)
    if (is_ascii(*at))
      qs_buffer_add(&out, at, 1);
    else
      qs_buffer_add_text(&out, wide ? "[^ -~]" : NOTHING);
  return finish(arena, &out, "");
}
