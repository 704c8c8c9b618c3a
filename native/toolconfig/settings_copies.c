/* Decides which of the user's tool settings are copied into the layer, and how tools find them. */
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "toolconfig/layer_builder.h"
#include "toolconfig/settings.h"

/* The first of a row's files that exists, or NULL. */
static const char *find_source(const qs_layer_builder *b, const cJSON *row) {
  const cJSON *candidates = qs_json_at(row, "from"), *candidate;
  cJSON_ArrayForEach(candidate, candidates) {
    const char *path = qs_users_path(b, candidate->valuestring);
    if (!path) continue;
    qs_resolved file = qs_resolve(b->compiler->resolver, path);
    if (file.entry.type == QS_FILE && (!qs_passes_planted_link(b->compiler, &file) ||
                                       qs_may_read(b->compiler->policy, file.path).allowed))
      return path;
  }
  return NULL;
}

static const char *read_source(const qs_layer_builder *b, const char *source) {
  return source && !qs_is_hidden(b, source) ? qs_read_text(b->compiler->resolver, source) : NULL;
}

const char *qs_users_setting(qs_layer_builder *b, const char *name, const char *key) {
  const cJSON *rows = qs_json_at(b->table, "settings"), *row;
  cJSON_ArrayForEach(row, rows) {
    if (!qs_equal(qs_json_text(row, "name"), name)) continue;
    const char *source = find_source(b, row), *text = read_source(b, source);
    /* What a command can write must not choose a folder to be shown. */
    if (!text ||
        qs_may_write(b->compiler->policy, qs_resolve(b->compiler->resolver, source).path).allowed)
      return NULL;
    return qs_setting_value(b->compiler->arena, qs_json_text(row, "format"), text, key);
  }
  return NULL;
}

void qs_note_hidden_settings(qs_layer_builder *b) {
  const cJSON *rows = qs_json_at(b->table, "settings"), *row;
  cJSON_ArrayForEach(row, rows) {
    const char *source = find_source(b, row);
    if (source && qs_is_hidden(b, source)) qs_note_hidden(b, qs_json_text(row, "name"));
  }
}

/* Some tools open a file by its place in the home folder, and stop if it is there and unreadable.
 * One that reads the copy as well gets an empty file, or it would apply each setting twice. */
static void add_stand_in(qs_layer_builder *b, const cJSON *row, const char *source) {
  qs_compiler *c = b->compiler;
  qs_layer *layer = b->layer;
  const char *reader = qs_json_text(row, "readInPlaceBy"), *replacement = "/dev/null";
  if (reader) replacement = qs_path_join(c->arena, layer->tree, qs_json_text(row, "name"));
  if (!reader && layer->kind != QS_LAYER_MOUNTED) reader = qs_json_text(row, "alsoReadInPlaceBy");
  if (!reader || qs_may_read(c->policy, qs_resolve(c->resolver, source).path).allowed) return;
  /* Without mounts a stand-in slows every open, so it is added only if the tool is installed. */
  if (layer->kind != QS_LAYER_MOUNTED && !qs_program_on_path(c, reader)) return;
  qs_stand_in *all = qs_arena_grow(c->arena, layer->stand_ins, layer->stand_in_count, sizeof *all);
  if (!all) return;
  all[layer->stand_in_count++] = (qs_stand_in){qs_as_spelt(c->resolver, source), replacement};
  layer->stand_ins = all;
}

/* A tool stops if it cannot read the certificates that its settings name. */
static void add_certificate(qs_layer_builder *b, const cJSON *row, const char *settings) {
  qs_compiler *c = b->compiler;
  const char *key = qs_json_text(row, "certificate");
  const char *value =
      key ? qs_setting_value(c->arena, qs_json_text(row, "format"), settings, key) : NULL;
  const char *path = value && strchr("/~", value[0]) ? qs_users_path(b, value) : NULL;
  const char *text = read_source(b, path);
  if (text && strstr(text, "BEGIN CERTIFICATE") && !strstr(text, "PRIVATE KEY"))
    qs_add_system_path(c, path, key);
}

#define NAME_BYTES "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define LOGIN "QIMING_NPM_LOGIN_%zu"

enum { MOST_LOGINS = 64 };

/* Reads a line such as "//host/:_authToken=${NPM_TOKEN}". Returns the variable's name and sets
 * `key_length`, or returns NULL for any other line. */
static const char *login_variable(qs_arena *arena, const char *line, size_t *key_length) {
  *key_length = strspn(line, NAME_BYTES "/:.@~-");
  const char *sign = line + *key_length + strspn(line + *key_length, " \t");
  if (!qs_starts_with(line, "//") || *sign != '=') return NULL;
  const char *value = sign + 1 + strspn(sign + 1, " \t\"'");
  if (!qs_starts_with(value, "${")) return NULL;
  size_t length = strspn(value + 2, NAME_BYTES);
  const char *end = value + 2 + length + (value[2 + length] == '?');
  return *end == '}' && strchr(" \t\r\n\"';#", end[1]) ? qs_arena_slice(arena, value + 2, length)
                                                       : NULL;
}

/* Such a line holds no credential, but pnpm and yarn stop at a variable that is not set. So the
 * lines go into a second copy, for commands whose `env` or secrets give one of the variables. There
 * they name variables of our own, which are empty for the others. */
static void add_npm_logins(qs_layer_builder *b, const cJSON *row, const char *users,
                           const char *copy) {
  qs_compiler *c = b->compiler;
  const char *values[MOST_LOGINS];
  size_t count = 0, length;
  bool wanted = false;
  const char *lines = "", *at = users + (qs_starts_with(users, "\xef\xbb\xbf") ? 3 : 0);
  for (; *at && count < MOST_LOGINS; at += strcspn(at, "\r\n")) {
    at += strspn(at, " \t\r\n");
    if (*at == '[') break; /* npm ignores sections */
    const char *variable = login_variable(c->arena, at, &length);
    if (!variable) continue;
    values[count] = cJSON_GetStringValue(qs_json_at(c->facts->env, variable));
    wanted |= values[count] != NULL;
    lines = qs_arena_format(c->arena, "%s%.*s=${" LOGIN "}\n", lines, (int)length, at, count++);
  }
  if (count == 0) return;
  const char *name = qs_arena_format(c->arena, "%s-logins", qs_json_text(row, "name"));
  qs_add_layer_entry(b,
                     (qs_layer_entry){name, qs_arena_format(c->arena, "%s%s", lines, copy), false});
  if (!wanted) return;
  qs_set_variable(c, qs_json_text(row, "variable"), qs_path_for_commands(c, qs_seen_path(b, name)));
  for (size_t i = 0; i < count; i++)
    qs_set_variable(c, qs_arena_format(c->arena, LOGIN, i), values[i] ? values[i] : "");
}

static void add_copy(qs_layer_builder *b, const cJSON *row) {
  qs_compiler *c = b->compiler;
  const char *name = qs_json_text(row, "name"), *variable = qs_json_text(row, "variable");
  const char *added = qs_json_text(row, "add"), *source = find_source(b, row);
  const char *users = read_source(b, source), *text = users;
  /* Set even with no copy: the tool then never tries the user's own file. */
  if (variable) qs_set_variable(c, variable, qs_path_for_commands(c, qs_seen_path(b, name)));
  if (text) {
    text = qs_settings_without_credentials(c->arena, qs_json_text(row, "format"), text);
    add_stand_in(b, row, source);
    add_certificate(b, row, text);
  }
  /* It comes first, since the user's file may end inside a section. */
  if (added)
    text = qs_arena_format(c->arena, "%s\n%s", qs_fill_template(b, added), text ? text : "");
  if (text) qs_add_layer_entry(b, (qs_layer_entry){name, text, false});
  if (users && variable && qs_equal(qs_json_text(row, "format"), "npmrc"))
    add_npm_logins(b, row, users, text);
}

void qs_add_settings_copies(qs_layer_builder *b) {
  const cJSON *rows = qs_json_at(b->table, "settings"), *row;
  cJSON_ArrayForEach(row, rows) {
    add_copy(b, row);
  }
}
