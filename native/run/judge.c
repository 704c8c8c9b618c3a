#include "run/judge.h"

#include <stdio.h>

#include "base/text.h"
#include "os/os.h"
#include "policy/path.h"
#include "policy/programs.h"

#define UNCHECKED QS_PROTECTED("unchecked", "this could not be checked")

static const char *refusal_of(qs_arena *arena, const qs_policy *policy, const char *name,
                              qs_deed deed) {
  static const char *const names[] = {"read",    "write",  "touch", "mkdir",
                                      "symlink", "remove", "move"};
  qs_resolver resolver = {.disk = qs_os_disk(), .arena = arena};
  if (qs_equal(name, "exec")) return qs_program_refusal(arena, policy, deed.path, deed.path);
  while (deed.kind < QS_COUNT(names) && !qs_equal(name, names[deed.kind])) deed.kind++;
  deed.path = qs_inner_path(&resolver, deed.path);
  if (deed.kind == QS_DEED_MOVE) deed.other = qs_inner_path(&resolver, deed.other);
  if (deed.kind == QS_COUNT(names) || deed.path[0] != '/') return UNCHECKED;
  return qs_os_judge(arena, policy, &deed);
}

const char *qs_judge_deed(qs_bytes policy_bytes, const char *deed, const char *path,
                          const char *other, qs_bytes content, char *rule, size_t rule_size) {
  qs_arena arena = {0};
  qs_policy policy;
  qs_reader in = {policy_bytes.data, policy_bytes.data + policy_bytes.length, !policy_bytes.data};
  const qs_buffer text = {.data = (char *)content.data, .length = content.length};
  qs_policy_get(&in, &arena, &policy);
  const char *found =
      in.failed ? UNCHECKED
                : refusal_of(&arena, &policy, deed,
                             (qs_deed){QS_DEED_READ, path, other, content.data ? &text : NULL});
  if (arena.failed) found = UNCHECKED;
  if (found) snprintf(rule, rule_size, "%s", found);
  qs_arena_free(&arena);
  return found ? rule : NULL;
}
