/* Chooses which cache layers to remove. A layer is the folder that holds one workspace's caches. */
#ifndef QS_PLANS_PRUNING_H
#define QS_PLANS_PRUNING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Times are in seconds since 1970. */
typedef struct {
  const char *root, *name; /* the folder that holds it, and its name there */
  const char *workspace;   /* untrusted text, or NULL */
  uint64_t bytes;          /* on the disk */
  int64_t last_used;
  bool partly_measured; /* it may hold any amount more than `bytes` */
  bool in_use;
  bool remove;
} qs_layer_usage;

typedef struct {
  int64_t unused_seconds;
  uint64_t total_bytes;
} qs_layer_limits;

/* Sorts `layers`, least recently used first, and sets `remove` in each. One that is in use stays,
 * and counts towards the total. Of the others, those go that were unused for the limit or longer,
 * and then the least recently used until the total fits. Commands can shape a layer, so one whose
 * size is unknown, or whose last use lies more than a day ahead, goes too. A limit of 0 seconds
 * chooses every layer that is not in use. */
void qs_choose_layers(qs_layer_usage *layers, size_t count, qs_layer_limits limits, int64_t now);

#endif
