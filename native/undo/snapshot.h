/* The entries that a comparison covers, as a scan finds them or a snapshot holds them. */
#ifndef QS_UNDO_SNAPSHOT_H
#define QS_UNDO_SNAPSHOT_H

#include "base/table.h"
#include "undo/store.h"

/* Start it zeroed. It must not be moved, and is freed with qs_manifest_free. */
typedef struct {
  qs_arena arena;
  qs_table entries; /* a qs_version for each path. A folder that was not listed is QS_NOT_KEPT. */
  bool truncated;
  qs_log snapshot; /* that the versions' content is in, if `file.path` is set */
} qs_manifest;

/* Returns NULL if the manifest has nothing at `path`. */
qs_version *qs_manifest_at(const qs_manifest *manifest, const char *path);

/* Returns whether the manifest shows that there was nothing at `path`, which it lacks. */
bool qs_manifest_rules_out(const qs_manifest *manifest, const char *path);

/* Lists what the policy lets a command write and undo covers. Dependency folders are not looked
 * into, unless `earlier`, which may be NULL, shows that they are new or were listed. */
void qs_scan(qs_manifest *manifest, const qs_undo_scope *scope, const qs_policy *policy,
             const qs_manifest *earlier);

/* Brings the workspace's snapshot up to date with a scan, whose versions then point into it. Those
 * that could not be kept are QS_NOT_KEPT. */
void qs_keep_snapshot(qs_manifest *manifest, const qs_undo_scope *scope, const char *workspace);

/* Reads the first `length` bytes of the snapshot `name`. Returns false if it is gone. */
bool qs_load_snapshot(qs_manifest *manifest, const qs_strings *stores, const char *name,
                      uint64_t length);

void qs_manifest_free(qs_manifest *manifest);

#endif
