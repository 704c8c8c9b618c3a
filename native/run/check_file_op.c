#include "run/check_file_op.h"

#include <stdio.h>

#include "base/text.h"
#include "guard/file_op.h"
#include "ipc/policy_codec.h"
#include "os/files.h"
#include "policy/path.h"
#include "policy/programs.h"

#define UNCHECKED QS_PROTECTED("unchecked", "this could not be checked")

static const char *refusal_of(qs_arena *arena, const qs_policy *policy, const char *name,
                              qs_file_op file_op) {
  static const char *const names[] = {"read",    "write",  "touch", "mkdir",
                                      "symlink", "remove", "move"};
  qs_resolver resolver = {.disk = qs_os_disk(), .arena = arena};
  if (qs_equal(name, "exec")) return qs_program_refusal(arena, policy, file_op.path, file_op.path);
  while (file_op.kind < QS_COUNT(names) && !qs_equal(name, names[file_op.kind])) file_op.kind++;
  file_op.path = qs_inner_path(&resolver, file_op.path);
  if (file_op.kind == QS_FILE_OP_MOVE) file_op.other = qs_inner_path(&resolver, file_op.other);
  if (file_op.kind == QS_COUNT(names) || file_op.path[0] != '/') return UNCHECKED;
  return qs_check_file_op(arena, policy, &file_op);
}

const char *qs_check_encoded_file_op(qs_bytes policy_bytes, const char *file_op, const char *path,
                                     const char *other, qs_bytes content, char *rule,
                                     size_t rule_size) {
  qs_arena arena = {0};
  qs_policy policy;
  qs_reader in = {policy_bytes.data, policy_bytes.data + policy_bytes.length, !policy_bytes.data};
  const qs_buffer text = {.data = (char *)content.data, .length = content.length};
  qs_policy_get(&in, &arena, &policy);
  const char *found =
      in.failed
          ? UNCHECKED
          : refusal_of(&arena, &policy, file_op,
                       (qs_file_op){QS_FILE_OP_READ, path, other, content.data ? &text : NULL});
  if (arena.failed) found = UNCHECKED;
  if (found) snprintf(rule, rule_size, "%s", found);
  qs_arena_free(&arena);
  return found ? rule : NULL;
}
