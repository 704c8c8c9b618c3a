#include "helper/linux/command/questions.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"
#include "policy/path.h"
#include "policy/policy.h"

enum { OPEN };

void qs_questions_init(qs_questions *questions, qs_recorder *recorder) {
  questions->recorder = recorder;
  pthread_mutex_init(&questions->mutex, NULL);
}

static qs_question *find(qs_questions *questions, qs_operation operation, const char *target,
                         const char *rule) {
  for (qs_question *q = questions->asked; q < questions->asked + questions->count; q++)
    if (q->operation == operation && qs_equal(q->target, target) &&
        (operation == QS_OP_WRITE || qs_equal(q->rule, rule)))
      return q;
  return NULL;
}

qs_question *qs_ask_question(qs_questions *questions, qs_operation operation, const char *target,
                             const char *rule) {
  qs_buffer frame = {0};
  pthread_mutex_lock(&questions->mutex);
  qs_question *q = find(questions, operation, target, rule);
  if (!q && questions->count < QS_MOST_QUESTIONS) {
    qs_frame_begin(&frame, QS_ASK);
    qs_put_number(&frame, questions->count);
    qs_put_number(&frame, operation);
    qs_put_text(&frame, target);
    qs_put_text(&frame, rule);
    qs_frame_end(&frame, 0);
    target = qs_arena_copy(&questions->arena, target);
    rule = qs_arena_copy(&questions->arena, rule);
    if (!frame.failed && !questions->arena.failed) {
      q = &questions->asked[questions->count++];
      *q = (qs_question){operation, target, rule, OPEN};
      if (questions->open++ == 0) questions->open_since = qs_now_us();
      qs_recorder_send(questions->recorder, &frame);
    }
  }
  pthread_mutex_unlock(&questions->mutex);
  qs_buffer_free(&frame);
  return q;
}

long qs_await_answer(void *question) {
  qs_question *q = question;
  syscall(SYS_futex, &q->answer, FUTEX_WAIT_PRIVATE, OPEN, NULL, NULL, 0);
  return q->answer == OPEN ? -EINTR : q->answer != QS_NO;
}

void qs_take_answer(qs_questions *questions, unsigned id, unsigned answer) {
  pthread_mutex_lock(&questions->mutex);
  if (id < questions->count && questions->asked[id].answer == OPEN) {
    questions->asked[id].answer = answer == QS_YES || answer == QS_YES_TO_RULE ? answer : QS_NO;
    if (--questions->open == 0) questions->waited_us += qs_now_us() - questions->open_since;
    syscall(SYS_futex, &questions->asked[id].answer, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
  }
  pthread_mutex_unlock(&questions->mutex);
}

uint64_t qs_time_spent_asking(qs_questions *questions) {
  pthread_mutex_lock(&questions->mutex);
  uint64_t time =
      questions->waited_us + (questions->open ? qs_now_us() - questions->open_since : 0);
  pthread_mutex_unlock(&questions->mutex);
  return time;
}

bool qs_was_allowed(qs_questions *questions, const char *path) {
  pthread_mutex_lock(&questions->mutex);
  const qs_question *q = find(questions, QS_OP_WRITE, path, NULL);
  bool allowed = q && q->answer > QS_NO;
  pthread_mutex_unlock(&questions->mutex);
  return allowed;
}

/* A yes outside the writable folders is for all below its target, where other rules still hold. */
static bool covers(const qs_question *q, const char *path, const char *rule) {
  if (q->operation != QS_OP_WRITE || q->answer <= QS_NO) return false;
  if (qs_equal(q->target, path)) return true;
  if (!qs_equal(q->rule, rule)) return false;
  return qs_equal(rule, QS_OUTSIDE_WRITE) ? qs_path_within(path, q->target)
                                          : q->answer == QS_YES_TO_RULE;
}

bool qs_write_is_approved(void *context, const char *path, const char *rule) {
  qs_questions *questions = context;
  bool approved = false;
  pthread_mutex_lock(&questions->mutex);
  for (unsigned i = 0; i < questions->count && !approved; i++)
    approved = covers(&questions->asked[i], path, rule);
  pthread_mutex_unlock(&questions->mutex);
  return approved;
}
