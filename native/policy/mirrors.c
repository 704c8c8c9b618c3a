/* Each format is read setting by setting and written anew, so that nothing comes along unread. */
#include "policy/mirrors.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "policy/toml.h"

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-"

static bool is_name(const char *text) {
  return *text && !text[strspn(text, NAME_BYTES)];
}

/* Whether `value` means only itself in every format. npm would fill in a "${VARIABLE}". */
static bool is_literal(const char *value) {
  for (const char *at = value; *at; at++)
    if (((unsigned char)*at < ' ' && *at != '\t') || strchr("\"'\\", *at)) return false;
  return *value && !strstr(value, "${");
}

/* Takes the next line from `*text`, or returns NULL at the end. */
static const char *next_line(qs_arena *arena, const char **text) {
  const char *start = *text + strspn(*text, "\r\n");
  size_t length = strcspn(start, "\r\n");
  *text = start + length;
  return length ? qs_arena_slice(arena, start, length) : NULL;
}

/* Returns the key before the first of `signs` and sets `value` to the rest, or returns NULL. */
static const char *split_setting(qs_arena *arena, const char *line, const char *signs,
                                 const char **value) {
  size_t length = strcspn(line, signs);
  if (!line[length]) return NULL;
  *value = line + length + 1;
  return qs_trim(arena, qs_arena_slice(arena, line, length));
}

/* `text` without the blanks and quotes around it, and without a comment that follows a blank. */
static const char *bare_text(qs_arena *arena, const char *text) {
  text = qs_trim(arena, text);
  const char *close = *text == '"' || *text == '\'' ? strrchr(text + 1, *text) : NULL;
  if (close) return qs_trim(arena, qs_arena_slice(arena, text + 1, (size_t)(close - text - 1)));
  size_t length = 0;
  while (text[length] &&
         !(strchr("#;", text[length]) && (length == 0 || strchr(" \t", text[length - 1]))))
    length++;
  return qs_trim(arena, qs_arena_slice(arena, text, length));
}

/* In lower case, with "-" for "_". */
static const char *dashed(qs_arena *arena, const char *key) {
  char *result = qs_arena_alloc(arena, strlen(key) + 1);
  if (!result) return "";
  for (size_t i = 0; key[i]; i++) result[i] = (char)(key[i] == '_' ? '-' : qs_lower(key[i]));
  return result;
}

static void add_line(qs_buffer *out, const char *start, const char *middle, const char *end) {
  qs_buffer_add_text(out, start);
  qs_buffer_add_text(out, middle);
  qs_buffer_add_text(out, end);
  qs_buffer_add_text(out, "\n");
}

static bool is_npm_mirror_key(const char *key) {
  static const char *const keys[] = {"registry", "disturl", "strict-ssl", NULL};
  if (*key == '@') return qs_equal(key + 1 + strspn(key + 1, NAME_BYTES "."), ":registry");
  return is_name(key) && (qs_is_one_of(key, keys) || qs_ends_with(key, "-mirror") ||
                          qs_ends_with(key, "binary-site") || qs_ends_with(key, "binary-host"));
}

static void copy_npmrc(qs_arena *arena, const char *text, qs_buffer *out) {
  for (const char *line, *value; (line = next_line(arena, &text)) != NULL;) {
    line = qs_trim(arena, line);
    if (*line == '[' && qs_ends_with(line, "]")) return; /* npm uses no key in a section */
    const char *key = split_setting(arena, line, "=", &value);
    if (!key) continue;
    key = bare_text(arena, key);
    if (!is_npm_mirror_key(dashed(arena, key))) continue;
    value = qs_without_credentials(arena, bare_text(arena, value));
    /* A comment needs no blank before it. Cut only now, or the start of a password would stay. */
    value = qs_arena_slice(arena, value, strcspn(value, ";"));
    if (is_literal(value)) add_line(out, key, "=", value);
  }
}

static void copy_goenv(qs_arena *arena, const char *text, qs_buffer *out) {
  static const char *const urls[] = {"GOPROXY", "GOSUMDB", NULL};
  static const char *const others[] = {"GONOSUMDB", "GOPRIVATE", "GONOPROXY", "GO111MODULE", NULL};
  for (const char *line, *value; (line = next_line(arena, &text)) != NULL;) {
    const char *key = split_setting(arena, line, "=", &value);
    if (!key || !(qs_is_one_of(key, urls) || qs_is_one_of(key, others))) continue;
    value = bare_text(arena, value);
    /* In a list of module patterns "?" is a wildcard, and starts no query. */
    if (qs_is_one_of(key, urls) || strchr(value, '@')) value = qs_without_credentials(arena, value);
    if (is_literal(value)) add_line(out, key, "=", value);
  }
}

/* The name in a "[section]" line, or NULL if it is no plain name. */
static const char *pip_section(qs_arena *arena, const char *line) {
  size_t length = strspn(line + 1, NAME_BYTES);
  return length && line[length + 1] == ']' ? qs_arena_slice(arena, line + 1, length) : NULL;
}

/* The key as pip understands it, or NULL if it names no mirror. */
static const char *pip_mirror_key(qs_arena *arena, const char *key) {
  static const char *const keys[] = {"index-url", "extra-index-url", "trusted-host", NULL};
  key = dashed(arena, qs_starts_with(key, "--") ? key + 2 : key);
  return qs_is_one_of(key, keys) ? key : NULL;
}

static void copy_pip(qs_arena *arena, const char *text, qs_buffer *out) {
  const char *section = NULL, *key = NULL; /* NULL where nothing is to be copied */
  bool section_written = false, key_written = false;
  size_t key_indent = SIZE_MAX; /* a line indented further continues the value */
  for (const char *line; (line = next_line(arena, &text)) != NULL;) {
    size_t indent = strspn(line, " \t");
    const char *value = line = qs_trim(arena, line);
    if (!*line || *line == '#' || *line == ';') continue;
    if (indent <= key_indent && *line == '[') {
      section = pip_section(arena, line);
      section_written = false;
      key_indent = SIZE_MAX;
      continue;
    }
    if (indent <= key_indent) {
      key = split_setting(arena, line, "=:", &value);
      if (key) key = pip_mirror_key(arena, key);
      key_written = false;
      key_indent = indent;
    }
    if (!section || !key) continue;
    value = qs_without_credentials(arena, bare_text(arena, value));
    if (!is_literal(value)) continue;
    if (!section_written) add_line(out, "[", section, "]");
    add_line(out, key_written ? "" : key, key_written ? "    " : " = ", value);
    section_written = key_written = true;
  }
}

/* The limits keep the work linear: settings are looked up among each other, and repeat a name. */
enum { MOST_CARGO_SETTINGS = 256, LONGEST_CARGO_NAME = 128 };

typedef struct {
  const char *table, *name, *key, *value; /* `name` is "" in [registry] */
} cargo_setting;

typedef struct {
  qs_arena *arena;
  cargo_setting items[MOST_CARGO_SETTINGS];
  size_t count;
} cargo_settings;

static bool is_cargo_name(const char *name) {
  return memchr(name, '\0', LONGEST_CARGO_NAME) && *name && !name[strspn(name, NAME_BYTES ".")];
}

static bool is_cargo_mirror_key(const qs_toml_key *key) {
  const char *const *names = key->names;
  if (key->count == 2) return qs_equal(names[0], "registry") && qs_equal(names[1], "default");
  if (key->count != 3 || !is_cargo_name(names[1])) return false;
  if (qs_equal(names[0], "source"))
    return qs_equal(names[2], "registry") || qs_equal(names[2], "replace-with");
  return qs_equal(names[0], "registries") &&
         (qs_equal(names[2], "index") || qs_equal(names[2], "protocol"));
}

static void collect_cargo_setting(void *context, const qs_toml_key *key, const char *value) {
  cargo_settings *all = context;
  if (all->count == MOST_CARGO_SETTINGS || !is_cargo_mirror_key(key)) return;
  value = qs_without_credentials(all->arena, qs_trim(all->arena, value));
  if (!is_literal(value)) return;
  all->items[all->count++] = (cargo_setting){key->names[0], key->count == 3 ? key->names[1] : "",
                                             key->names[key->count - 1], value};
}

static bool has_cargo_address(const cargo_settings *all, const char *name) {
  for (size_t i = 0; i < all->count; i++) {
    const cargo_setting *item = &all->items[i];
    if (qs_equal(item->name, name) &&
        (qs_equal(item->key, "registry") || qs_equal(item->key, "index")))
      return true;
  }
  return qs_equal(name, "crates-io");
}

/* Writes dotted keys, which are valid in any order, where a header may not come twice. */
static void copy_cargo(qs_arena *arena, const char *text, qs_buffer *out) {
  cargo_settings all = {.arena = arena};
  qs_toml_strings(arena, text, collect_cargo_setting, &all);
  for (size_t i = 0; i < all.count; i++) {
    const cargo_setting *item = &all.items[i];
    /* Cargo stops at a source with no address, and folders and git sources are not copied. */
    if (qs_equal(item->key, "replace-with") &&
        !(has_cargo_address(&all, item->name) && has_cargo_address(&all, item->value)))
      continue;
    const char *quote = strchr(item->name, '.') ? "\"" : "";
    const char *name = qs_arena_format(arena, ".%s%s%s", quote, item->name, quote);
    add_line(out, item->table, *item->name ? name : "",
             qs_arena_format(arena, ".%s = \"%s\"", item->key, item->value));
  }
}

const char *qs_mirror_settings(qs_arena *arena, const char *format, const char *text) {
  qs_arena scratch = {0};
  qs_buffer out = {0};
  if (qs_starts_with(text, "\xef\xbb\xbf")) text += 3;
  if (qs_equal(format, "npmrc")) copy_npmrc(&scratch, text, &out);
  if (qs_equal(format, "pip")) copy_pip(&scratch, text, &out);
  if (qs_equal(format, "cargo")) copy_cargo(&scratch, text, &out);
  if (qs_equal(format, "goenv")) copy_goenv(&scratch, text, &out);
  if (scratch.failed || out.failed) arena->failed = true;
  const char *settings = arena->failed ? "" : qs_arena_slice(arena, out.data, out.length);
  qs_arena_free(&scratch);
  qs_buffer_free(&out);
  return settings;
}
