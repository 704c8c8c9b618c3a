#include "helper/posix/program.h"

#include <errno.h>
#include <string.h>

#include "policy/path.h"
#include "policy/programs.h"

static const char *find_program(qs_resolver *resolver, const qs_strings *environment,
                                const char *cwd, const char *name) {
  if (strchr(name, '/')) return name[0] == '/' ? name : qs_path_join(resolver->arena, cwd, name);
  return qs_find_program(resolver, qs_environment_get(environment, "PATH"), name);
}

static bool may_start(qs_resolver *resolver, const qs_policy *policy, const char *program,
                      qs_error *err) {
  qs_arena *arena = resolver->arena;
  const char *folder = qs_resolve(resolver, qs_path_parent(arena, program)).path;
  const char *named = qs_path_join(arena, folder, qs_path_name(program));
  qs_resolved file = qs_resolve(resolver, named);
  qs_verdict read = qs_may_read(policy, file.path);
  if (file.entry.type == QS_MISSING) return true; /* exec will say so */
  const char *rule = read.allowed ? qs_program_refusal(arena, policy, named, file.path) : read.rule;
  return !rule ||
         qs_fail(err, QS_PERMISSION_DENIED, "exec refused: %s (%s)", named, qs_reason_text(rule));
}

const char *qs_choose_program(qs_resolver *resolver, const qs_policy *policy, const qs_start *start,
                              qs_error *err) {
  const char *name = start->argv.items[0];
  const char *program = find_program(resolver, &start->environment, start->cwd, name);
  if (!program) {
    qs_fail(err, QS_EXECUTION_FAILED, "%s was not found on the command's PATH", name);
    err->os_error = ENOENT;
    return NULL;
  }
  /* The first exec is let through, so a program named by the caller is checked here. */
  return start->through_shell || !policy || may_start(resolver, policy, program, err) ? program
                                                                                      : NULL;
}
