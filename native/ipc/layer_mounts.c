#include "ipc/layer_mounts.h"

void qs_put_layer_mounts(qs_buffer *out, const qs_layer_mounts *mounts) {
  qs_put_number(out, mounts->count);
  if (mounts->count == 0) return;
  qs_put_text(out, mounts->root);
  qs_put_text(out, mounts->tree);
  for (const qs_layer_mount *m = mounts->items; m < mounts->items + mounts->count; m++) {
    qs_put_text(out, m->path);
    qs_put_text(out, m->name);
    qs_put_text(out, m->cache);
    qs_put_number(out, m->cache_inode);
    qs_put_text(out, m->source);
  }
}

qs_layer_mounts qs_get_layer_mounts(qs_reader *in, qs_arena *arena) {
  qs_layer_mounts mounts = {0};
  size_t count = qs_get_count(in);
  if (count == 0) return mounts;
  mounts.root = qs_get_text(in);
  mounts.tree = qs_get_text(in);
  mounts.items = qs_arena_alloc(arena, count * sizeof *mounts.items);
  if (!mounts.items) in->failed = true;
  for (; !in->failed && mounts.count < count; mounts.count++) {
    qs_layer_mount *m = &mounts.items[mounts.count];
    m->path = qs_get_text(in);
    m->name = qs_get_text(in);
    m->cache = qs_get_text(in);
    m->cache_inode = qs_get_number(in);
    m->source = qs_get_text(in);
  }
  return mounts;
}
