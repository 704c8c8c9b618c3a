/* What the parts of the policy compiler share. Not for use outside it. */
#ifndef QS_POLICY_COMPILER_H
#define QS_POLICY_COMPILER_H

#include "policy/compile.h"

typedef struct {
  qs_arena *arena;
  qs_resolver *resolver;
  const qs_surroundings *around;
  qs_compiled *out;
  qs_policy *policy;
} qs_compiler;

void qs_add_rule(qs_compiler *c, qs_rule rule);

void qs_add_root(qs_compiler *c, qs_resolved place, bool write);

/* Whether the way to `place` passes a symlink that a command may have made, in order to be shown
 * what it leads to. */
bool qs_passes_planted_link(const qs_compiler *c, const qs_resolved *place);

/* Adds a rule on `rule.path`, which may pass through symlinks, and pins those. */
void qs_add_path_rule(qs_compiler *c, qs_rule rule);

/* Makes `path` readable, unless it is readable already, missing, or not fit to be opened unasked.
 */
void qs_add_system_path(qs_compiler *c, const char *path, const char *label);

/* Expands the "~" or "$NAME" that starts a path in a table. NULL if that gives no absolute path. */
const char *qs_table_path(qs_compiler *c, const char *entry);

/* The expanded paths of the array `key`. */
qs_strings qs_table_paths(qs_compiler *c, const cJSON *table, const char *key);

bool qs_compile_entries(qs_compiler *c, const qs_config *config, qs_error *err);
void qs_compile_environment(qs_compiler *c);
void qs_compile_toolchains(qs_compiler *c);

/* Fills in `out->layer`, and adds its rules and variables. It must know all else that is allowed.
 */
void qs_compile_layer(qs_compiler *c, qs_cache_sharing wanted);

/* Sets or replaces a variable of the command's, unless the caller's `env` names it. */
void qs_set_variable(qs_compiler *c, const char *name, const char *value);

/* A path as commands spell it. */
const char *qs_path_for_commands(const qs_compiler *c, const char *path);

#endif
