#include "helper/linux/command/questions.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"

enum { OPEN, NO, YES };

void qs_questions_init(qs_questions *questions, qs_recorder *recorder) {
  questions->recorder = recorder;
  pthread_mutex_init(&questions->mutex, NULL);
}

static qs_question *find(qs_questions *questions, qs_operation operation, const char *target) {
  for (qs_question *q = questions->asked; q < questions->asked + questions->count; q++)
    if (q->operation == operation && qs_equal(q->target, target)) return q;
  return NULL;
}

qs_question *qs_ask_question(qs_questions *questions, qs_operation operation, const char *target,
                             const char *rule, bool later) {
  qs_buffer frame = {0};
  pthread_mutex_lock(&questions->mutex);
  qs_question *q = find(questions, operation, target);
  if (!q && questions->count < QS_MOST_QUESTIONS) {
    qs_frame_begin(&frame, QS_ASK);
    qs_put_number(&frame, questions->count);
    qs_put_number(&frame, operation);
    qs_put_text(&frame, target);
    qs_put_text(&frame, rule);
    qs_put_number(&frame, later);
    qs_frame_end(&frame, 0);
    target = qs_arena_copy(&questions->arena, target);
    if (!frame.failed && !questions->arena.failed) {
      q = &questions->asked[questions->count++];
      *q = (qs_question){operation, target, later, OPEN};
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
  return q->answer == OPEN ? -EINTR : q->answer == YES;
}

void qs_take_answer(qs_questions *questions, unsigned id, bool allow) {
  pthread_mutex_lock(&questions->mutex);
  if (id < questions->count && questions->asked[id].answer == OPEN) {
    questions->asked[id].answer = allow ? YES : NO;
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

bool qs_write_is_approved(void *context, const char *path) {
  qs_questions *questions = context;
  pthread_mutex_lock(&questions->mutex);
  const qs_question *q = find(questions, QS_OP_WRITE, path);
  bool approved = q && q->answer == YES && !q->later;
  pthread_mutex_unlock(&questions->mutex);
  return approved;
}
