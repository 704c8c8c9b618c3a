/* What undo covers under one policy, and where and within which limits it keeps it. */
#ifndef QS_POLICY_UNDO_SCOPE_H
#define QS_POLICY_UNDO_SCOPE_H

#include "policy/config.h"
#include "policy/policy.h"

/* The store's name in a folder of the sandbox's own, where no command can reach it. */
#define QS_UNDO_FOLDER "undo"

typedef struct {
  bool enabled;
  qs_strings stores;          /* folders to write checkpoints in, the best first */
  qs_strings temporary;       /* folders that are left out, but for a workspace in them */
  uint64_t max_bytes, max_ms; /* UINT64_MAX for no limit */
  const char *rules;          /* the file options as JSON, which a checkpoint keeps */
} qs_undo_scope;

/* Returns a scope that has only `enabled` and the limits. */
qs_undo_scope qs_undo_limits(const qs_config *config);

/* Returns the store in each of the sandbox's own folders, the most lasting first. Those in
 * `workspace`, which may be NULL, are left out unless there is no other. */
qs_strings qs_undo_stores(qs_arena *arena, const qs_strings *state_roots, const char *workspace);

/* Returns whether undo covers the real path, if a command may change it. */
bool qs_undo_covers(const qs_undo_scope *scope, const qs_policy *policy, const char *path);

/* Returns the file options of `config` as JSON in `arena`. Others are left out, since they may hold
 * a password. `extra` has further members, and is deleted. */
const char *qs_file_options_text(qs_arena *arena, const qs_config *config, cJSON *extra);

/* Sets the file options of `config` from such JSON, which must outlast it. With `stored`, its deny
 * lists apply as well. */
void qs_set_file_options(qs_arena *arena, qs_config *config, const cJSON *json,
                         const qs_value *stored);

#endif
