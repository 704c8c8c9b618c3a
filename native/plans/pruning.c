#include "plans/pruning.h"

#include <stdlib.h>
#include <string.h>

enum { DAY = 24 * 60 * 60 };

static int by_last_use(const void *left, const void *right) {
  const qs_layer_usage *a = left, *b = right;
  if (a->last_used != b->last_used) return a->last_used < b->last_used ? -1 : 1;
  return strcmp(a->name, b->name);
}

static bool is_expired(const qs_layer_usage *layer, qs_layer_limits limits, int64_t now) {
  return limits.unused_seconds == 0 || layer->last_used <= now - limits.unused_seconds ||
         layer->last_used > now + DAY || layer->partly_measured;
}

void qs_choose_layers(qs_layer_usage *layers, size_t count, qs_layer_limits limits, int64_t now) {
  uint64_t room = limits.total_bytes;
  bool full = false;
  if (count > 0) qsort(layers, count, sizeof *layers, by_last_use);
  for (size_t i = 0; i < count; i++) {
    if (!layers[i].in_use) continue;
    full = full || layers[i].bytes > room;
    if (!full) room -= layers[i].bytes;
  }
  /* From the newest back: once one does not fit, it goes with all that are older. */
  for (size_t i = count; i-- > 0;) {
    qs_layer_usage *layer = &layers[i];
    layer->remove = !layer->in_use && is_expired(layer, limits, now);
    if (layer->in_use || layer->remove) continue;
    full = full || layer->bytes > room;
    if (!full) room -= layer->bytes;
    layer->remove = full;
  }
}
