/* A workspace's layer: the folder that takes what commands write to caches and to tools' own
 * folders. docs/caches.md describes it. This is the plain data that the compiler makes from
 * config/caches.json, and that the host and the helper then apply. */
#ifndef QS_POLICY_LAYER_H
#define QS_POLICY_LAYER_H

#include "policy/resolver.h"

/* A layer has this file from its workspace's first command on, and it is never changed. */
#define QS_LAYER_BIRTH_FILE "first-use"

/* How a back end can put the user's caches under the layer. */
typedef enum {
  QS_LAYER_PLAIN,  /* it cannot, so they start empty */
  QS_LAYER_LINKED, /* by symlinks, which the broker replaces with copies as they are written */
  QS_LAYER_MOUNTED /* by overlay mounts, at the paths where the tools look anyway */
} qs_layer_kind;

/* A folder of the layer that has a cache under it, or that is mounted at a path of its own. */
typedef struct {
  const char *name;  /* its path below the tree */
  const char *path;  /* the real path at which commands see it */
  qs_strings links;  /* the host's symlinks on the way to `path` */
  const char *cache; /* the real path of the user's cache that shows through it, or NULL */
  uint64_t cache_inode;
} qs_layer_folder;

/* A file or a symlink that the host keeps in the tree. */
typedef struct {
  const char *name, *text;
  bool is_link;
} qs_layer_entry;

/* A hidden settings file that a tool opens by its real path, and what it is to get instead. */
typedef struct {
  const char *path, *replacement;
} qs_stand_in;

typedef struct {
  qs_layer_kind kind;
  const char *root; /* the layer's folder, which commands cannot reach; NULL if there is no layer */
  const char *tree; /* the folder in it that they can write */
  bool redirects_lookups;   /* a linked cache is used by the user's own path */
  qs_strings named_folders; /* those below the tree that a variable names, and a new tree has */
  qs_layer_folder *folders;
  qs_layer_entry *entries;
  qs_stand_in *stand_ins;
  size_t folder_count, entry_count, stand_in_count;
} qs_layer;

#endif
