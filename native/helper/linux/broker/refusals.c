#include "helper/linux/broker/refusals.h"

#include "base/text.h"
#include "guard/posix/git_guard.h"
#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/outside.h"
#include "policy/path.h"

/* Whether the mounts and Landlock, which cannot change under a command, let the broker write there.
 */
static bool is_within_reach(const qs_spec *spec, const char *path) {
  const qs_grant *nearest = NULL;
  for (const qs_grant *grant = spec->grants; grant < spec->grants + spec->grant_count; grant++)
    if (qs_path_within(path, grant->path) &&
        (!nearest || qs_path_within(grant->path, nearest->path)))
      nearest = grant;
  return nearest && nearest->write && nearest->inode;
}

static bool could_be_allowed(const qs_policy *policy, const char *path, const char *rule) {
  return !qs_reason_is_protected(rule) && !qs_may_write(policy, path).allowed &&
         qs_may_approve(policy, path);
}

long qs_refuse(qs_call *call, qs_operation operation, const char *target, const char *rule) {
  const qs_spec *spec = call->broker->setup.spec;
  if (qs_failure_errno(rule)) return -qs_failure_errno(rule);
  if (call->check.culprit) target = call->check.culprit;
  /* Runtimes try to tune themselves through /proc, and carry on when they cannot. */
  if (qs_path_within(target, "/proc") || (operation == QS_OP_READ && !spec->report_reads))
    return -EACCES;
  if (operation == QS_OP_WRITE && qs_is_routine_write(target, rule)) return -EACCES;
  if (spec->asks && operation == QS_OP_WRITE && !call->refused_path &&
      could_be_allowed(&spec->policy, target, rule)) {
    call->refused_path = qs_arena_copy(&call->check.arena, target);
    call->refused_by = qs_arena_copy(&call->check.arena, rule);
  } else {
    qs_recorder_add_violation(call->broker->setup.recorder, operation, target, rule, false);
  }
  return -EACCES;
}

static long ask(qs_call *call, qs_operation operation, const char *target, const char *rule) {
  qs_question *question = call->check.arena.failed ? NULL
                                                   : qs_ask_question(call->broker->setup.questions,
                                                                     operation, target, rule);
  if (!question) return 0;
  return question->answer ? qs_await_answer(question)
                          : qs_wait_for(call, qs_await_answer, question);
}

/* Returns the path to ask about, or NULL if no yes would let the write through. */
static const char *subject_of(qs_call *call, const char *path, const char *rule) {
  const qs_spec *spec = call->broker->setup.spec;
  qs_git_view view = {.arena = &call->check.arena};
  if (spec->policy.guard_git && qs_git_role_of(&view, path)) return NULL;
  if (!qs_equal(rule, QS_OUTSIDE_WRITE))
    return is_within_reach(spec, path) || qs_outside_holder(call->broker, path) ? path : NULL;
  if (call->needs_folder) path = qs_path_parent(&call->check.arena, path);
  if (!qs_may_approve_all_below(&spec->policy, path)) return NULL;
  bool vacant = call->needs_vacancy && !call->needs_folder;
  return is_within_reach(spec, path) || qs_prepare_outside(call, path, vacant) ? path : NULL;
}

bool qs_reconsider(qs_call *call, long *result) {
  const char *path = call->refused_path, *rule = call->refused_by;
  if (!path) return false;
  const char *subject = *result == -EACCES ? subject_of(call, path, rule) : NULL;
  long answer = subject ? ask(call, QS_OP_WRITE, subject, rule) : 0;
  call->refused_path = NULL;
  if (answer < 0) *result = answer;
  if (answer == 0)
    qs_recorder_add_violation(call->broker->setup.recorder, QS_OP_WRITE, path, rule, false);
  return answer > 0;
}

long qs_refuse_connection(qs_call *call, const char *target, const char *rule) {
  bool may_ask = call->broker->setup.spec->asks && !qs_reason_is_protected(rule);
  long answer = may_ask ? ask(call, QS_OP_NETWORK, target, rule) : 0;
  if (answer != 0) return answer > 0 ? 0 : answer;
  return qs_refuse(call, QS_OP_NETWORK, target, rule);
}
