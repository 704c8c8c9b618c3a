#include "guard/file_op.h"
#include "os/files.h"
#include "policy/path.h"

static const char *rule_of(qs_verdict verdict) {
  return verdict.allowed ? NULL : verdict.rule;
}

static const char *check_move(qs_resolver *resolver, const qs_policy *policy, const char *from,
                              const char *to) {
  qs_arena *arena = resolver->arena;
  qs_entry_type type = qs_look(resolver, from).type;
  const char *rule = rule_of(qs_may_write(policy, from));
  if (!rule) rule = rule_of((type == QS_LINK ? qs_may_link : qs_may_write)(policy, to));
  if (rule || type != QS_FOLDER) return rule;
  qs_strings names = resolver->disk->list(resolver->disk, arena, from, QS_ALL_NAMES);
  if (names.count == QS_MOST_LISTED) arena->failed = true;
  for (size_t i = 0; !rule && !arena->failed && i < names.count; i++)
    rule = check_move(resolver, policy, qs_path_join(arena, from, names.items[i]),
                      qs_path_join(arena, to, names.items[i]));
  return rule;
}

const char *qs_check_file_op(qs_arena *arena, const qs_policy *policy, const qs_file_op *file_op) {
  qs_resolver resolver = {.disk = qs_os_disk(), .arena = arena};
  const char *path = qs_as_spelt(&resolver, file_op->path);
  if (file_op->kind == QS_FILE_OP_READ) return rule_of(qs_may_read(policy, path));
  if (file_op->kind == QS_FILE_OP_MOVE)
    return check_move(&resolver, policy, path, qs_as_spelt(&resolver, file_op->other));
  return rule_of((file_op->kind == QS_FILE_OP_SYMLINK ? qs_may_link : qs_may_write)(policy, path));
}
