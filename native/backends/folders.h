/* The folders that the sandbox keeps: one for each session, and a layer for each workspace. */
#ifndef QS_BACKENDS_FOLDERS_H
#define QS_BACKENDS_FOLDERS_H

#include "policy/compiled.h"

/* Start it zeroed. */
typedef struct {
  char state_root[1200], own[1300]; /* "" until they are made */
  intptr_t lock;                    /* shows other hosts that `own` is in use */
} qs_folders;

/* Makes and locks the session's folder. Returns false, with `err` set, if it cannot. */
bool qs_make_session_folder(qs_folders *folders, const cJSON *host_env, qs_error *err);

/* Releases the lock and forgets the folder, if there is one. It is the session helper that removes
 * it. */
void qs_leave_session_folder(qs_folders *folders);

/* Fills in `facts->state_roots` for a call that needs no session's folder. The first is made, and
 * holds the lock file. Returns false with `err` set. */
bool qs_find_state_roots(qs_resolver *resolver, qs_host_facts *facts, qs_error *err);

/* Creates TMPDIR and the workspace's layer if they are missing, marks the layer as in use, and
 * stores both paths in `facts`. The session's folder must exist. Returns false with `err` set. */
bool qs_make_command_folders(const qs_folders *folders, qs_resolver *resolver, qs_host_facts *facts,
                             qs_error *err);

/* Makes the layer's tree, if the policy has one, and brings the copies of the user's settings and
 * the symlinks in it up to date. Call it before a plan is made. It fails, with `err` set, only if
 * the tree cannot be made. If an entry cannot be written, the command lacks a setting, but no rule
 * is weakened. */
bool qs_prepare_layer(qs_resolver *resolver, const qs_compiled *compiled, qs_error *err);

#endif
