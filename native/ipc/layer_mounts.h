/* The mounts that put a layer in place, as the host orders them from a session helper and its
 * launcher. */
#ifndef QS_IPC_LAYER_MOUNTS_H
#define QS_IPC_LAYER_MOUNTS_H

#include "ipc/wire.h"

/* A session helper that could not mount a layer leaves this file in its session's folder. The host
 * then compiles the session's policies for symlinks instead. */
#define QS_NO_MOUNTS_FILE "no-layer-mounts"

typedef struct {
  const char *path;  /* where it goes, in the sandbox */
  const char *name;  /* the layer's folder; "" for what bubblewrap has mounted at `path` itself */
  const char *cache; /* the user's folder to lay it over, or "" */
  uint64_t cache_inode;
  const char *source; /* for a mount that is no part of the layer, the folder in the sandbox to
                         show; else "" */
} qs_layer_mount;

typedef struct {
  const char *root, *tree; /* as in qs_layer */
  qs_layer_mount *items;   /* each before those inside it; those with a `source` come last */
  size_t count;
} qs_layer_mounts;

void qs_put_layer_mounts(qs_buffer *out, const qs_layer_mounts *mounts);

/* The result points into the reader's bytes and the arena. Bad input marks the reader as failed. */
qs_layer_mounts qs_get_layer_mounts(qs_reader *in, qs_arena *arena);

#endif
