/* One scanner for every format that is made of lines. It writes each setting as it reads it, and
 * takes the setting back if it must not stay, so nothing comes along unread. */
#include "toolconfig/settings.h"

#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "toolconfig/credentials.h"
#include "toolconfig/settings_xml.h"

#define BLANKS " \t"
#define LINE_ENDS "\r\n"

enum { DEEPEST = 32, LONGEST_NAME = 256 };

enum {
  SECTIONS = 1,   /* "[name]" starts a section */
  QUOTES = 2,     /* keys and values may be quoted */
  BRACKETS = 4,   /* values may be [lists] and {tables} */
  NESTS = 8,      /* lines that are indented further belong to the line above */
  VARIABLES = 16, /* the tool fills in ${NAME} */
  WHOLE_LINE = 32 /* no comment follows a value */
};

typedef enum { NPMRC, YARNRC, YAML, TOML, INI, ENV, PROPERTIES } format_id;

typedef struct {
  const char *name, *comments, *signs;
  unsigned traits;
  const char *folders; /* the keys that name one, as `is_listed` takes them */
} syntax;

#define NODE_FOLDERS                                                                               \
  " cache prefix storedir globaldir globalbindir statedir cachedir logsdir tmp devdir cachefolder" \
  " globalfolder "

static const syntax syntaxes[] = {
    [NPMRC] = {"npmrc", "#;", "=", SECTIONS | QUOTES | VARIABLES, NODE_FOLDERS},
    [YARNRC] = {"yarnrc", "#", BLANKS, QUOTES | NESTS | VARIABLES, NODE_FOLDERS},
    [YAML] = {"yaml", "#", ":", QUOTES | BRACKETS | NESTS | VARIABLES, NODE_FOLDERS},
    [TOML] = {"toml", "#", "=", SECTIONS | QUOTES | BRACKETS,
              " cachedir pip.cachedir install.root install.cache cache.dir install.globaldir"
              " install.globalbindir "},
    [INI] = {"ini", "#;", "=:", SECTIONS | NESTS, " cachedir log "},
    [ENV] = {"env", "#", "=", WHOLE_LINE, " gopath gomodcache gocache gobin gotmpdir "},
    [PROPERTIES] = {"properties", "#!", "=:" BLANKS, WHOLE_LINE, ""},
};

typedef struct {
  qs_arena *arena;
  format_id format;
  const char *at, *line; /* the next byte, and the start of its line */
  qs_settings *found;
  qs_buffer *out;
} reader;

/* The last two names on the way to a value. */
typedef struct {
  const char *parent, *name;
  size_t depth;
  bool left_out;
  bool is_property; /* the user chose the name, as for a variable in cargo's [env] */
} place;

static bool has(const reader *in, unsigned trait) {
  return (syntaxes[in->format].traits & trait) != 0;
}

static bool is_in(char c, const char *set) {
  return c && strchr(set, c);
}

static bool is_made_of(const char *text, const char *set) {
  return *text && !text[strspn(text, set)];
}

/* ---- What must not stay ---- */

/* Whether `list`, which has a space around each name, has `name` in any case and less "-" and "_".
 */
static bool is_listed(const char *list, const char *name) {
  char plain[LONGEST_NAME + 3] = " ";
  size_t length = 1;
  for (; *name && length <= LONGEST_NAME; name++)
    if (!is_in(*name, "-_")) plain[length++] = qs_lower(*name);
  plain[length] = ' ';
  return strstr(list, plain) != NULL;
}

static bool needs_variable(const reader *in, const char *text) {
  for (; has(in, VARIABLES) && *text; text++) {
    if (!qs_starts_with(text, "${") || qs_starts_with(text, "${HOME}")) continue;
    bool has_default = is_in(text[2 + strcspn(text + 2, "$}-?")], "-?");
    if (!has_default || text[2 + strcspn(text + 2, "$}")] == '\0') return true;
  }
  return false;
}

static place enter(reader *in, place from, const char *name) {
  static const char *const proxies[] = {"proxy", "noproxy", NULL};
  /* The keys of these tables are the user's own names, such as a registry called "auth". */
  static const char named[] = " source registries scopes npmscopes npmregistries alias package "
                              "allowbuilds packageextensions dependencies peerdependencies ";
  place to = {from.name, name, from.depth + 1, from.left_out,
              from.is_property || in->format == PROPERTIES ||
                  (in->format == TOML && from.depth == 1 && qs_equal(from.name, "env"))};
  const char *clean = qs_text_without_credentials(in->arena, name);
  if (*name == '@' && qs_ends_with(name, ":registry")) clean = name = "registry";
  if (!clean || !qs_equal(clean, name) || strlen(name) > LONGEST_NAME || needs_variable(in, name))
    return (place){"", "", to.depth, true, false};
  to.left_out |= to.is_property && qs_may_be_secret_property(name, "");
  if (!is_listed(named, from.name))
    to.left_out |=
        qs_is_secret_name(name) || qs_name_has_word(name, proxies) || qs_starts_with(name, "//");
  return to;
}

static bool names_folder(const reader *in, place at, const char *value) {
  const char *folders = syntaxes[in->format].folders, *dot = strrchr(at.name, '.');
  if (in->format != TOML)
    return at.depth == 1 && is_listed(folders, dot && *at.name == '-' ? dot + 1 : at.name);
  const char *path =
      qs_arena_format(in->arena, "%s%s%s", at.parent, *at.parent ? "." : "", at.name);
  if (is_listed(" build.targetdir build.builddir ", path))
    return is_in(*value, "/\\{") || (*value && value[1] == ':');
  return is_listed(folders, path) && !qs_equal(value, "false");
}

/* The value as it may stay, or NULL. */
static const char *clean_value(reader *in, place at, const char *value) {
  /* Go takes addresses that have no scheme. */
  static const char addresses[] = " goproxy gosumdb registry indexurl extraindexurl ";
  qs_add_setting(in->arena, in->found, (qs_setting){at.name, value, at.depth});
  if (at.left_out || names_folder(in, at, value)) return NULL;
  if (is_listed(addresses, at.name) && !strstr(value, "ssh://git@") && !strstr(value, "${"))
    value = qs_without_credentials(in->arena, value);
  value = qs_text_without_credentials(in->arena, value);
  if (value && at.is_property && qs_may_be_secret_property("", value)) return NULL;
  return value && !needs_variable(in, value) ? value : NULL;
}

/* ---- Reading ---- */

static void put(reader *in, const char *text) {
  qs_buffer_add_text(in->out, text);
}

static void put_since(reader *in, const char *start) {
  qs_buffer_add(in->out, start, (size_t)(in->at - start));
}

static void skip(reader *in, const char *set) {
  in->at += strspn(in->at, set);
}

static void skip_line(reader *in) {
  in->at += strcspn(in->at, LINE_ENDS);
}

/* Steps over blanks, and tells whether at most a comment is left on the line. */
static bool at_line_end(reader *in) {
  skip(in, BLANKS);
  return !*in->at || is_in(*in->at, LINE_ENDS) || is_in(*in->at, syntaxes[in->format].comments);
}

/* Steps over blanks, comments and line ends. Returns false at the end of the text. */
static bool find_text(reader *in) {
  while (at_line_end(in) && *in->at) {
    skip_line(in);
    skip(in, LINE_ENDS);
    in->line = in->at;
  }
  return *in->at;
}

static bool take(reader *in, char c) {
  skip(in, BLANKS);
  if (*in->at != c) return false;
  in->at++;
  return true;
}

/* The text between two places, less the needless escapes that would hide a URL, and with the lines
 * of a properties file joined. */
static const char *text_between(reader *in, const char *at, const char *end, bool escapes) {
  char *text = qs_arena_alloc(in->arena, (size_t)(end - at) + 1), *out = text;
  while (text && at < end) {
    if (!escapes || *at != '\\' || at + 1 == end) {
      *out++ = *at++;
    } else if (in->format == PROPERTIES && is_in(at[1], LINE_ENDS)) {
      at += at[1] == '\r' && at[2] == '\n' ? 3 : 2;
      at += strspn(at, BLANKS);
    } else {
      if (!is_in(at[1], ":/")) *out++ = '\\';
      *out++ = at[1];
      at += 2;
    }
  }
  return text ? text : "";
}

/* Reads a string and sets `quote` to what encloses it. If it is not closed, or what closes it on a
 * later line seems to open another, returns NULL and stays on the line. */
static const char *read_quoted(reader *in, const char **quote) {
  const char *open = in->at, c = *open;
  size_t width = in->format == TOML && open[1] == c && open[2] == c ? 3 : 1;
  bool spans_lines = false;
  *quote = qs_arena_slice(in->arena, open, width);
  for (const char *at = open + width; *at; at++) {
    spans_lines |= is_in(*at, LINE_ENDS);
    if (c == '"' ? *at == '\\' && at[1] : in->format == YAML && *at == c && at[1] == c) {
      at++;
    } else if (strncmp(at, open, width) == 0 && (width == 1 || at[3] != c)) {
      if (spans_lines && at[width] && !is_in(at[width], BLANKS LINE_ENDS ",]}#")) break;
      in->at = at + width;
      if (spans_lines && width == 1 && in->format != YAML) return NULL;
      return text_between(in, open + width, at, c == '"');
    }
  }
  skip_line(in);
  return NULL;
}

/* Reads up to a comment, the end of the line or one of `stops`, less the blanks before it. */
static const char *read_plain(reader *in, const char *stops) {
  const char *start = in->at, *end = start;
  for (const char *at = start; *at && !is_in(*at, LINE_ENDS); at++) {
    /* YAML's colon is a sign only before a blank. */
    if (is_in(*at, stops) && !(in->format == YAML && *at == ':' && (unsigned char)at[1] > ' '))
      break;
    if (!has(in, WHOLE_LINE) && is_in(*at, syntaxes[in->format].comments) &&
        (at > end || at == start || in->format == TOML))
      break;
    if (in->format == PROPERTIES && *at == '\\' && at[1])
      at += qs_starts_with(at, "\\\r\n") ? 2 : 1;
    if (!is_in(*at, BLANKS)) end = at + 1;
  }
  in->at = end;
  return text_between(in, start, end, in->format == PROPERTIES);
}

static bool at_quote(const reader *in) {
  return has(in, QUOTES) && is_in(*in->at, "\"'");
}

/* Reads a key, which in TOML may have dots, and moves `at` to it. */
static bool read_key(reader *in, place *at, const char *stops) {
  do {
    const char *quote = NULL;
    skip(in, BLANKS);
    const char *name = at_quote(in) ? read_quoted(in, &quote)
                                    : read_plain(in, in->format == TOML ? BLANKS ".=,[]{}" : stops);
    if (!name || (!*name && !quote)) return false;
    *at = enter(in, *at, name);
  } while (in->format == TOML && take(in, '.'));
  return true;
}

/* Copies a key and the sign after it. Returns false if they are not both there. */
static bool copy_key(reader *in, place *at, const char *stops) {
  const char *start = in->at, *signs = syntaxes[in->format].signs;
  if (!read_key(in, at, stops)) return false;
  const char *end = in->at;
  skip(in, BLANKS);
  if (is_in(*in->at, signs))
    in->at++;
  else if (!strchr(signs, ' ') || (in->at == end && end[-1] != ':'))
    return false;
  skip(in, BLANKS);
  put_since(in, start);
  return true;
}

/* Whether an unquoted value means something alone. YAML's anchors and tags may not. */
static bool is_understood(const reader *in, const char *value) {
  if (in->format == YAML) return *value && !is_in(*value, "&*!|>@`%");
  if (in->format != TOML) return true;
  return qs_equal(value, "true") || qs_equal(value, "false") ||
         (is_in(*value, "0123456789+-") && is_made_of(value, "0123456789abcdefABCDEFoxTZ+-_.: "));
}

static bool copy_scalar(reader *in, place at, const char *stops) {
  const char *quote = "";
  const char *value = at_quote(in) ? read_quoted(in, &quote) : read_plain(in, stops);
  if (!value || (!*quote && !is_understood(in, value))) return false;
  /* A key that was pasted as it is runs on over lines that look like settings. */
  if (!*quote && qs_starts_with(value, "-----BEGIN") && !strstr(value, "-----END")) {
    while (*in->at && !qs_starts_with(in->at, "-----END")) in->at++;
    return false;
  }
  if (!(value = clean_value(in, at, value))) return false;
  /* npm's comment needs no blank before it. Cut only now, or the start of a password would stay. */
  size_t length = strcspn(value, in->format == NPMRC && !*quote ? ";#" : "");
  put(in, quote);
  qs_buffer_add(in->out, value, length);
  put(in, quote);
  return true;
}

/* Copies a value. A table may lose members, but a list with a gap would mean something else, so a
 * value that cannot stay fails all that is around it. */
static bool copy_value(reader *in, place at, size_t brackets) {
  if (!has(in, BRACKETS) || !is_in(*in->at, "[{"))
    return copy_scalar(in, at, brackets ? ",]}" : "");
  if (brackets == DEEPEST) return false;
  bool is_table = *in->at++ == '{', keep = true;
  const char *separator = "";
  put(in, is_table ? "{" : "[");
  while (find_text(in) && !is_in(*in->at, "]}")) {
    size_t start = in->out->length;
    place member = at;
    put(in, separator);
    if (is_table && !copy_key(in, &member, ":,]}")) return false;
    bool copied = copy_value(in, member, brackets + 1);
    if (member.left_out || (!copied && is_table && names_folder(in, member, "/"))) {
      qs_buffer_truncate(in->out, start);
    } else {
      keep &= copied;
      separator = ", ";
    }
    if (find_text(in) && !take(in, ',')) break;
  }
  put(in, is_table ? "}" : "]");
  return take(in, is_table ? '}' : ']') && keep;
}

static bool at_dash(const reader *in) {
  return in->format == YAML && *in->at == '-' && (unsigned char)in->at[1] <= ' ';
}

/* How far the next text is indented. YAML's "- " counts for half a column, because a list may
 * stand right below its key. */
static size_t indentation(const reader *in) {
  return (2 * (size_t)(in->at - in->line)) + at_dash(in);
}

/* Copies YAML's "|" or ">" and the lines below it, if they can stay exactly as they are. */
static bool copy_block_text(reader *in, place at, size_t indent) {
  qs_buffer_add(in->out, in->at, strspn(in->at, "|>+-123456789"));
  skip_line(in);
  const char *start = in->at;
  for (;;) {
    const char *next = in->at + strspn(in->at, BLANKS LINE_ENDS), *line = next;
    while (line > in->at && is_in(line[-1], BLANKS)) line--;
    if (!*next || 2 * (size_t)(next - line) <= indent) break;
    in->at = next;
    skip_line(in);
  }
  const char *text = text_between(in, start, in->at, false), *clean = clean_value(in, at, text);
  put(in, text);
  return clean && qs_equal(clean, text);
}

/* Copies a line that has no key: one more value of the key above it, or npm's short form of
 * "name=true". */
static bool copy_keyless(reader *in, place at) {
  if (in->format != NPMRC) return has(in, NESTS) && at.depth > 0 && copy_value(in, at, 0);
  const char *name = read_plain(in, "");
  put(in, name);
  return is_made_of(name, "abcdefghijklmnopqrstuvwxyz-") && !enter(in, at, name).left_out;
}

/* Copies the setting that starts here, with the lines that belong to it. */
static void copy_setting(reader *in, place at, size_t level) {
  size_t start = in->out->length, indent = indentation(in);
  const char *first = in->at;
  place key = at;
  bool keep = true, has_value = true;
  /* After a dash the line is already begun. */
  if (!start || in->out->data[start - 1] == '\n')
    for (size_t i = 0; has(in, NESTS) && i < indent / 2 && i < LONGEST_NAME; i++) put(in, " ");
  if (level == DEEPEST) {
    keep = false;
  } else if (at_dash(in)) {
    in->at++;
    has_value = false;
    skip(in, BLANKS);
    put_since(in, first);
  } else if ((in->format == INI && level > 0) || (has(in, BRACKETS) && is_in(*first, "[{")) ||
             !copy_key(in, &key, syntaxes[in->format].signs)) {
    in->at = first;
    key = at;
    keep = copy_keyless(in, at) && at_line_end(in);
  } else if (has(in, NESTS) && at_line_end(in)) {
    has_value = false;
  } else if (in->format == YAML && is_in(*in->at, "|>")) {
    keep = copy_block_text(in, key, indent);
  } else {
    size_t before = in->out->length;
    keep = copy_value(in, key, 0) && at_line_end(in);
    /* pip's lines are values of their own. */
    if (!keep && in->format == INI) {
      qs_buffer_truncate(in->out, before);
      skip_line(in);
      keep = true;
      has_value = false;
    }
  }
  if (has_value || at_line_end(in)) {
    skip_line(in);
    put(in, "\n");
  }
  size_t head = in->out->length;
  while (has(in, NESTS) && level < DEEPEST && find_text(in) && indentation(in) > indent)
    copy_setting(in, key, level + 1);
  /* A key whose values are all gone would be a null, which yarn refuses. */
  if (!keep || key.left_out || (!has_value && in->out->length == head))
    qs_buffer_truncate(in->out, start);
}

/* Copies "[name]" or "[[name]]". What follows one that cannot be read is left out. */
static place copy_header(reader *in) {
  const char *start = in->at++;
  place at = {"", "", 0, false, false};
  bool twice = in->format == TOML && take(in, '[');
  if (!read_key(in, &at, "]") || !take(in, ']') || (twice && !take(in, ']'))) at.left_out = true;
  if (!at.left_out) {
    put_since(in, start);
    put(in, "\n");
  }
  skip_line(in);
  if (in->format == INI) at.depth = 0; /* pip's sections all have the same keys */
  return at;
}

static void copy_file(qs_arena *arena, const char *format, const char *text, qs_settings *found,
                      qs_buffer *out) {
  if (qs_starts_with(text, "\xef\xbb\xbf")) text += 3;
  if (qs_equal(format, "xml")) {
    qs_copy_xml_settings(arena, text, found, out);
    return;
  }
  reader in = {arena, NPMRC, text, text, found, out};
  while (!qs_equal(syntaxes[in.format].name, format))
    if (in.format++ == PROPERTIES) return;
  place section = {"", "", 0, in.format == INI, false}; /* pip refuses a key outside a section */
  while (find_text(&in) && !out->failed) {
    if (has(&in, SECTIONS) && *in.at == '[')
      section = copy_header(&in);
    else
      copy_setting(&in, section, 0);
  }
}

const char *qs_settings_without_credentials(qs_arena *arena, const char *format, const char *text) {
  qs_arena scratch = {0};
  qs_buffer out = {0};
  copy_file(&scratch, format, text, NULL, &out);
  if (scratch.failed) arena->failed = true;
  qs_arena_free(&scratch);
  return qs_take_text(arena, &out);
}

/* Every value that can be read, also those that a copy leaves out. */
static qs_settings read_values(qs_arena *arena, const char *format, const char *text) {
  qs_settings found = {0};
  qs_buffer out = {0};
  copy_file(arena, format, text, &found, &out);
  if (out.failed) arena->failed = true;
  qs_buffer_free(&out);
  return found;
}

qs_settings qs_list_settings(qs_arena *arena, const char *format, const char *text) {
  return read_values(arena, format, qs_settings_without_credentials(arena, format, text));
}

const char *qs_setting_value(qs_arena *arena, const char *format, const char *text,
                             const char *key) {
  qs_arena scratch = {0};
  qs_settings found = read_values(&scratch, format, text);
  size_t deepest = qs_equal(format, "npmrc") ? 1 : 2; /* npm ignores sections */
  const char *value = NULL;
  for (size_t i = 0; i < found.count; i++)
    if (found.items[i].depth <= deepest && qs_equal(found.items[i].key, key))
      value = found.items[i].value;
  if (value) value = qs_arena_copy(arena, value);
  if (scratch.failed) arena->failed = true;
  qs_arena_free(&scratch);
  return value;
}
