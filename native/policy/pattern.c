#include "policy/pattern.h"

#include <string.h>

#include "base/text.h"

enum { MOST_BYTES = 1024, MOST_PARTS = 63 };

bool qs_is_pattern(const char *text) {
  return strpbrk(text, "*?[") != NULL;
}

static bool ends_part(char c) {
  return c == '/' || c == '\0';
}

static const char *next_character(const char *text, uint32_t *c) {
  if ((*c = (unsigned char)*text) < 0x80) return text + 1;
  return text + qs_utf8_next(text, 4, c); /* a NUL ends a character, so this stays in bounds */
}

static uint32_t other_case(uint32_t c) {
  return (c | 0x20) >= 'a' && (c | 0x20) <= 'z' ? c ^ 0x20 : c;
}

/* Reads the set that starts after a "[". Returns what follows its "]", or NULL if it is malformed.
 * `found` tells whether the set holds `a` or `b`. */
static const char *read_set(const char *set, uint32_t a, uint32_t b, bool *found) {
  bool negated = *set == '!' || *set == '^', hit = false;
  set += negated;
  do {
    uint32_t low, high;
    if (ends_part(*set) || (set[0] == '[' && set[1] == ':')) return NULL;
    set = next_character(set, &low);
    high = low;
    if (set[0] == '-' && set[1] != ']' && !ends_part(set[1])) set = next_character(set + 1, &high);
    if (high < low) return NULL;
    hit = hit || (a >= low && a <= high) || (b >= low && b <= high);
  } while (*set != ']');
  *found = hit != negated;
  return set + 1;
}

const char *qs_pattern_problem(const char *pattern) {
  size_t parts = 1;
  bool ignored;
  if (strlen(pattern) > MOST_BYTES) return "is longer than 1024 bytes";
  for (const char *at = pattern; *at;) {
    if (*at == '/' && ++parts > MOST_PARTS) return "has more than 63 parts";
    at = *at == '[' ? read_set(at + 1, 0, 0, &ignored) : at + 1;
    if (!at) return "has a \"[\" that starts no set like [a-z]. Write [[] for the sign itself";
  }
  return NULL;
}

bool qs_pattern_matches_name(const char *pattern, const char *name, bool fold) {
  /* Only the latest star is ever retried: a later one can take whatever an earlier one could. */
  const char *after_star = NULL, *star_end = NULL;
  while (!ends_part(*name)) {
    uint32_t c, wanted;
    if (*pattern == '*') {
      after_star = ++pattern;
      star_end = name;
      continue;
    }
    const char *next_name = next_character(name, &c), *next_pattern = NULL;
    bool same = false;
    if (*pattern == '[') {
      next_pattern = read_set(pattern + 1, c, fold ? other_case(c) : c, &same);
    } else if (!ends_part(*pattern)) {
      next_pattern = next_character(pattern, &wanted);
      same = wanted == '?' || wanted == c || (fold && wanted == other_case(c));
    }
    if (same) {
      pattern = next_pattern;
      name = next_name;
    } else if (after_star) {
      pattern = after_star;
      name = star_end = next_character(star_end, &c);
    } else {
      return false;
    }
  }
  return ends_part(pattern[strspn(pattern, "*")]);
}

const char *qs_next_part(const char *text) {
  text += strcspn(text, "/");
  return text + (*text == '/');
}

bool qs_pattern_matches(const char *pattern, const char *path, bool fold) {
  /* Bit n of `reached`: the path so far matches the pattern's first n parts. */
  uint64_t reached = 1;
  for (; *path && reached; path = qs_next_part(path)) {
    uint64_t next = 0, bit = 1;
    for (const char *part = pattern; *part && bit; part = qs_next_part(part), bit <<= 1) {
      if (!(reached & bit)) continue;
      if (qs_starts_with(part, "**/")) {
        reached |= bit << 1;
        next |= bit;
      } else if (qs_pattern_matches_name(part, path, fold)) {
        next |= bit << 1;
      }
    }
    if (next & bit) return true;
    reached = next;
  }
  return false;
}
