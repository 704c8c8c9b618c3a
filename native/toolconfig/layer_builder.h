/* What caches.c and settings_copies.c share while they compile a layer. */
#ifndef QS_TOOLCONFIG_LAYER_BUILDER_H
#define QS_TOOLCONFIG_LAYER_BUILDER_H

#include "toolconfig/steps.h"

/* One row of the table's "folders". */
typedef struct qs_tool_folder {
  const cJSON *row;
  const char *name;
  const struct qs_tool_folder *parent; /* the row with the nearest name above, or NULL */
  const char *usual;                   /* where the tool keeps it outside, as the user spells it */
  qs_resolved real;                    /* of `usual` */
  bool from_setting;                   /* a settings file chose `usual` */
  bool shared;                         /* the user's folder shows through it */
  const char *seen, *seen_real;        /* where commands find it: as spelt for them, and real */
} qs_tool_folder;

typedef struct {
  qs_compiler *compiler;
  const cJSON *table;
  qs_layer *layer;
  qs_tool_folder *folders;
  size_t folder_count;
  uint64_t hidden; /* a hash of the names that the policy keeps from being carried over, or 0 */
} qs_layer_builder;

/* Expands a path of the table. Only the host's variables count, since a call's `env` may come from
 * a model. Returns NULL if that gives no absolute path. */
const char *qs_users_path(const qs_layer_builder *b, const char *entry);

/* Whether a denyRead covers `path`, or leads to it through a symlink. */
bool qs_is_hidden(const qs_layer_builder *b, const char *path);

/* Records that the policy hides what the row `name` would carry over. */
void qs_note_hidden(qs_layer_builder *b, const char *name);

/* Returns the path at which commands find the entry `name` of the tree. Call it once the folders
 * are placed. */
const char *qs_seen_path(const qs_layer_builder *b, const char *name);

/* Returns `text` with each "{name}" replaced by that entry's path as commands see it. */
const char *qs_fill_template(const qs_layer_builder *b, const char *text);

/* Adds an entry for the host to keep in the tree, unless that name has one already. */
void qs_add_layer_entry(qs_layer_builder *b, qs_layer_entry entry);

/* ---- settings_copies.c ---- */

/* Returns the value of `key` in the user's file for the row `name` of "settings", or NULL. */
const char *qs_users_setting(qs_layer_builder *b, const char *name, const char *key);

/* Calls qs_note_hidden for each settings file that the policy hides. */
void qs_note_hidden_settings(qs_layer_builder *b);

/* Adds the copies of the user's settings, their variables and their stand-ins. */
void qs_add_settings_copies(qs_layer_builder *b);

#endif
