#include "toolconfig/settings_xml.h"

#include <string.h>

#include "base/text.h"
#include "toolconfig/credentials.h"

enum { DEEPEST = 32 };

typedef struct {
  qs_arena *arena;
  const char *at;
  qs_settings *found;
  qs_buffer *out;
} reader;

/* Returns the text up to `mark` or the end, and steps past the mark. */
static const char *read_until(reader *in, const char *mark) {
  const char *start = in->at;
  while (*in->at && !qs_starts_with(in->at, mark)) in->at++;
  const char *text = qs_arena_slice(in->arena, start, (size_t)(in->at - start));
  if (*in->at) in->at += strlen(mark);
  return text;
}

/* Adds the text up to the next tag to `text`, without comments and with CDATA escaped. */
static void read_text(reader *in, qs_buffer *text) {
  for (;;) {
    size_t length = strcspn(in->at, "<");
    qs_buffer_add(text, in->at, length);
    in->at += length;
    if (qs_starts_with(in->at, "<![CDATA[")) {
      in->at += strlen("<![CDATA[");
      for (const char *c = read_until(in, "]]>"); *c; c++)
        if (*c == '<' || *c == '&')
          qs_buffer_add_text(text, *c == '<' ? "&lt;" : "&amp;");
        else
          qs_buffer_add(text, c, 1);
    } else if (qs_starts_with(in->at, "<!") || qs_starts_with(in->at, "<?")) {
      read_until(in, qs_starts_with(in->at, "<!--") ? "-->" : ">");
    } else {
      return;
    }
  }
}

static const char *unescaped(qs_arena *arena, const char *text) {
  static const char *const entities[] = {"&&amp;", "<&lt;", ">&gt;", "\"&quot;", "'&apos;", NULL};
  char *plain = qs_arena_alloc(arena, strlen(text) + 1);
  for (char *out = plain; plain && *text; out++) {
    const char *const *entity = entities;
    while (*entity && !qs_starts_with(text, *entity + 1)) entity++;
    *out = *(*entity ? *entity : text);
    text += *entity ? strlen(*entity + 1) : 1;
  }
  return plain;
}

static void copy_element(reader *in, const char *parent, size_t depth);

/* Copies the children and the text of an element. Returns false if the text is a credential. */
static bool copy_content(reader *in, const char *parent, const char *name, size_t depth) {
  qs_buffer text = {0};
  qs_buffer_add_text(&text, "");
  bool is_leaf = true;
  for (read_text(in, &text); *in->at && in->at[1] != '/'; read_text(in, &text)) {
    if (is_leaf) qs_buffer_add_text(in->out, "\n");
    is_leaf = false;
    copy_element(in, name, depth + 1);
  }
  read_until(in, ">");
  const char *value = qs_take_text(in->arena, &text);
  value = is_leaf ? qs_trim(in->arena, value) : "";
  const char *plain = in->found ? unescaped(in->arena, value) : NULL;
  if (plain) qs_add_setting(in->arena, in->found, (qs_setting){name, plain, depth + 1});
  value = qs_text_without_credentials(in->arena, value);
  if (value && qs_equal(parent, "properties") && qs_may_be_secret_property(name, value))
    return false;
  if (value) qs_buffer_add_text(in->out, value);
  return value != NULL;
}

static void copy_element(reader *in, const char *parent, size_t depth) {
  static const char *const left_out[] = {"servers", "proxies", "localRepository", NULL};
  size_t start = in->out->length;
  in->at++;
  const char *tag = read_until(in, ">");
  const char *name = qs_arena_slice(in->arena, tag, strcspn(tag, " \t\r\n/"));
  if (depth == DEEPEST) in->at += strlen(in->at);
  if (!*name || (!*in->at && !qs_ends_with(tag, "/"))) return;
  /* Maven needs no attribute, not even the namespace. */
  qs_buffer_add_text(in->out, qs_arena_format(in->arena, "<%s>", name));
  bool keep = qs_ends_with(tag, "/") || copy_content(in, parent, name, depth);
  qs_buffer_add_text(in->out, qs_arena_format(in->arena, "</%s>\n", name));
  if (!keep || qs_is_secret_name(name) || qs_is_one_of(name, left_out))
    qs_buffer_truncate(in->out, start);
}

void qs_copy_xml_settings(qs_arena *arena, const char *text, qs_settings *found, qs_buffer *out) {
  reader in = {arena, text, found, out};
  qs_buffer before = {0};
  /* The declaration names the encoding. */
  const char *declaration = qs_starts_with(text, "<?xml ") ? read_until(&in, "?>") : NULL;
  read_text(&in, &before);
  qs_buffer_free(&before);
  if (!*in.at) return;
  if (declaration) qs_buffer_add_text(out, qs_arena_format(arena, "%s?>\n", declaration));
  size_t start = out->length;
  copy_element(&in, "", 0);
  if (out->length == start) qs_buffer_truncate(out, 0);
}
