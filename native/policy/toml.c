#include "policy/toml.h"

#include <string.h>

#include "base/text.h"

typedef struct {
  qs_arena *arena;
  const char *at;
  qs_toml_visit *visit;
  void *context;
} reader;

static bool at_quote(const reader *in) {
  return *in->at == '"' || *in->at == '\'';
}

static void skip_blanks(reader *in) {
  in->at += strspn(in->at, " \t");
}

static void skip_to_line_end(reader *in) {
  in->at += strcspn(in->at, "\r\n");
}

static void skip_blank_lines(reader *in) {
  while (*(in->at += strspn(in->at, " \t\r\n")) == '#') skip_to_line_end(in);
}

/* Steps over `c` and the blanks before it, if it is next. */
static bool take(reader *in, char c) {
  skip_blanks(in);
  if (*in->at != c) return false;
  in->at++;
  return true;
}

/* Reads a string in any of the four kinds of quotes. Returns NULL if it is not closed. */
static const char *read_string(reader *in) {
  const char *open = in->at, quote = *open;
  size_t width = open[1] == quote && open[2] == quote ? 3 : 1;
  for (in->at += width; *in->at && (width == 3 || *in->at != '\n'); in->at++) {
    if (quote == '"' && *in->at == '\\' && in->at[1]) {
      in->at++;
    } else if (strncmp(in->at, open, width) == 0 && (width == 1 || in->at[3] != quote)) {
      size_t length = (size_t)(in->at - open) - width;
      in->at += width;
      return qs_arena_slice(in->arena, open + width, length);
    }
  }
  return NULL;
}

static const char *read_name(reader *in) {
  skip_blanks(in);
  if (at_quote(in)) return read_string(in);
  const char *start = in->at;
  in->at += strcspn(start, " \t\r\n.=,#[]{}\"'");
  return in->at > start ? qs_arena_slice(in->arena, start, (size_t)(in->at - start)) : NULL;
}

/* Appends dotted names to `key`. Those that do not fit are only counted. */
static bool read_key(reader *in, qs_toml_key *key) {
  do {
    const char *name = read_name(in);
    if (!name) return false;
    if (key->count < QS_TOML_DEPTH) key->names[key->count] = name;
    key->count++;
  } while (take(in, '.'));
  return true;
}

/* Steps over any value, which may span lines if it has brackets. */
static void skip_value(reader *in) {
  size_t depth = 0;
  while (*in->at && (depth || !strchr(",]}\r\n", *in->at))) {
    if (at_quote(in)) {
      read_string(in);
    } else if (*in->at == '#') {
      skip_to_line_end(in);
    } else {
      char c = *in->at++;
      if (c == '[' || c == '{') depth++;
      if (c == ']' || c == '}') depth--;
    }
  }
}

/* Reads "key = value" inside the table `key`. Each level of recursion makes the key longer. */
static void read_pair(reader *in, qs_toml_key key) {
  if (!read_key(in, &key) || !take(in, '=')) return;
  skip_blanks(in);
  if (at_quote(in)) {
    const char *value = read_string(in);
    if (value && key.count <= QS_TOML_DEPTH) in->visit(in->context, &key, value);
  } else if (key.count < QS_TOML_DEPTH && take(in, '{')) {
    do {
      skip_blank_lines(in);
      read_pair(in, key);
      skip_blank_lines(in);
    } while (take(in, ','));
    take(in, '}');
  } else {
    skip_value(in);
  }
}

void qs_toml_strings(qs_arena *arena, const char *text, qs_toml_visit *visit, void *context) {
  reader in = {arena, text, visit, context};
  qs_toml_key table = {0};
  for (skip_blank_lines(&in); *in.at; skip_blank_lines(&in)) {
    if (take(&in, '[')) {
      table.count = 0;
      /* What follows "[[array]]" or a broken header counts as too deep to report. */
      if (!read_key(&in, &table) || !take(&in, ']')) table.count = QS_TOML_DEPTH;
    } else {
      read_pair(&in, table);
    }
    skip_to_line_end(&in);
  }
}
