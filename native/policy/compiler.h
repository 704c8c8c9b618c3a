/* What the parts of the policy compiler share. Only policy/ and toolconfig/ use it. */
#ifndef QS_POLICY_COMPILER_H
#define QS_POLICY_COMPILER_H

#include "policy/compiled.h"

typedef struct {
  qs_arena *arena;
  qs_resolver *resolver;
  const qs_host_facts *facts;
  qs_compiled *out;
  qs_policy *policy;
} qs_compiler;

/* Appends a rule, whose path must be real. Like all that the compiler makes, it lives in
 * `c->arena`, and a failure shows only in that arena's `failed`. */
void qs_add_rule(qs_compiler *c, qs_rule rule);

/* Records an allowed path in `out->roots`. */
void qs_add_root(qs_compiler *c, qs_resolved place, bool write);

/* Returns whether the way to `place` passes a symlink that a command may have made to get access to
 * its target. */
bool qs_passes_planted_link(const qs_compiler *c, const qs_resolved *place);

/* Adds a rule on `rule.path`, which may pass through symlinks, and pins those. */
void qs_add_path_rule(qs_compiler *c, qs_rule rule);

/* Makes `path` readable, unless it is readable already, is missing, or is too sensitive to open
 * without the caller asking for it. */
void qs_add_system_path(qs_compiler *c, const char *path, const char *label);

/* Expands the "~" or "$NAME" that starts a path in a table of config/. Returns NULL if that gives
 * no absolute path. */
const char *qs_table_path(qs_compiler *c, const char *entry);

/* Returns the expanded paths of the array `key`. */
qs_strings qs_table_paths(qs_compiler *c, const cJSON *table, const char *key);

/* Turns the entries of the caller's lists into rules. Returns false, with `err` naming the option,
 * for an invalid entry. */
bool qs_compile_entries(qs_compiler *c, const qs_config *config, qs_error *err);

/* The three stages below run in this order. toolconfig/compile.c puts its own steps between them.
 */

/* Clears `out`, and fills in what needs no rule: the workspace, the home folder and the limits. */
qs_compiler qs_compile_begin(qs_resolver *resolver, const qs_config *config,
                             const qs_host_facts *facts, qs_compiled *out);

/* Adds the caller's rules, the protected places and the system's folders. It needs the command's
 * PATH in `out->environment`. Returns false, with `err` set, for an option that is not valid. */
bool qs_compile_rules(qs_compiler *c, const qs_config *config, qs_error *err);

/* Drops the rules that can decide nothing, and adds a private /tmp. Returns false, with `err` set,
 * if memory or the disk failed in any stage. */
bool qs_compile_finish(qs_compiler *c, qs_error *err);

#endif
