#include "ipc/linux_spec.h"
#include "ipc/policy_codec.h"

void qs_add_path_pair(qs_arena *arena, qs_path_pairs *pairs, const char *users, const char *ours) {
  qs_path_pair *items = qs_arena_grow(arena, pairs->items, pairs->count, sizeof *items);
  if (!items) return;
  items[pairs->count++] = (qs_path_pair){users, ours};
  pairs->items = items;
}

static void put_pairs(qs_buffer *out, const qs_path_pairs *pairs) {
  qs_put_number(out, pairs->count);
  for (size_t i = 0; i < pairs->count; i++) {
    qs_put_text(out, pairs->items[i].users);
    qs_put_text(out, pairs->items[i].ours);
  }
}

static qs_path_pairs get_pairs(qs_reader *in, qs_arena *arena) {
  qs_path_pairs pairs = {0};
  for (size_t left = qs_get_count(in); left > 0; left--) {
    const char *users = qs_get_text(in);
    qs_add_path_pair(arena, &pairs, users, qs_get_text(in));
  }
  return pairs;
}

void qs_spec_put(qs_buffer *out, const qs_spec *spec) {
  qs_policy_put(out, &spec->policy);
  qs_undo_scope_put(out, &spec->undo);
  put_pairs(out, &spec->linked_caches);
  put_pairs(out, &spec->stand_ins);
  qs_put_number(out, spec->redirects_lookups);
  qs_put_number(out, spec->features.isolated);
  qs_put_number(out, spec->features.landlock_abi);
  qs_put_number(out, spec->features.broker);
  qs_put_number(out, spec->features.borrows_sockets);
  qs_put_number(out, spec->features.own_network);
  qs_put_number(out, spec->own_root);
  qs_put_number(out, spec->watch_reads);
  qs_put_number(out, spec->report_reads);
  qs_put_number(out, spec->terminal);
  qs_put_number(out, spec->asks);
  if (spec->asks) qs_put_strings(out, &spec->policy.protected_elsewhere);
  qs_put_number(out, spec->direct);
  qs_put_number(out, spec->grant_count);
  for (size_t i = 0; i < spec->grant_count; i++) {
    qs_put_text(out, spec->grants[i].path);
    qs_put_number(out, spec->grants[i].write);
    qs_put_number(out, spec->grants[i].device);
    qs_put_number(out, spec->grants[i].inode);
  }
}

bool qs_spec_get(qs_reader *in, qs_arena *arena, qs_spec *spec) {
  qs_policy_get(in, arena, &spec->policy);
  qs_undo_scope_get(in, arena, &spec->undo);
  spec->linked_caches = get_pairs(in, arena);
  spec->stand_ins = get_pairs(in, arena);
  spec->redirects_lookups = qs_get_number(in);
  spec->features.isolated = qs_get_number(in);
  spec->features.landlock_abi = (unsigned)qs_get_number(in);
  spec->features.broker = qs_get_number(in);
  spec->features.borrows_sockets = qs_get_number(in);
  spec->features.own_network = qs_get_number(in);
  spec->own_root = qs_get_number(in);
  spec->watch_reads = qs_get_number(in);
  spec->report_reads = qs_get_number(in);
  spec->terminal = qs_get_number(in);
  spec->asks = qs_get_number(in);
  if (spec->asks) spec->policy.protected_elsewhere = qs_get_strings(in, arena);
  spec->direct = qs_get_number(in);
  spec->grant_count = qs_get_count(in);
  spec->grants = qs_arena_alloc(arena, spec->grant_count * sizeof *spec->grants);
  for (size_t i = 0; spec->grants && i < spec->grant_count; i++) {
    spec->grants[i].path = qs_get_text(in);
    spec->grants[i].write = qs_get_number(in);
    spec->grants[i].device = qs_get_number(in);
    spec->grants[i].inode = qs_get_number(in);
  }
  return !in->failed && !arena->failed;
}

void qs_put_launch(qs_buffer *out, const char *bwrap, const qs_strings *options, const char *helper,
                   bool sandboxed, const qs_layer_mounts *layer) {
  qs_put_text(out, bwrap);
  qs_put_strings(out, options);
  qs_put_text(out, helper);
  qs_put_number(out, sandboxed);
  qs_put_layer_mounts(out, layer);
}

void qs_put_prepare(qs_buffer *out, const qs_buffer *launch, const qs_buffer *spec) {
  size_t start = qs_frame_begin(out, QS_PREPARE);
  qs_put_bytes(out, launch->data, launch->length);
  qs_put_bytes(out, spec->data, spec->length);
  qs_frame_end(out, start);
  if (launch->failed || spec->failed) out->failed = true;
}
