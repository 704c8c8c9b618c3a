/* What a command has asked the user, and the answers. Any thread may use it. */
#ifndef QS_HELPER_LINUX_COMMAND_QUESTIONS_H
#define QS_HELPER_LINUX_COMMAND_QUESTIONS_H

#include <stdatomic.h>

#include "helper/linux/command/recorder.h"

typedef struct {
  qs_operation operation;
  const char *target, *rule;
  atomic_uint answer; /* a qs_answer, or 0 while it is open */
} qs_question;

typedef struct {
  qs_recorder *recorder;
  pthread_mutex_t mutex;
  qs_arena arena;
  qs_question asked[QS_MOST_QUESTIONS];
  unsigned count, open;
  uint64_t open_since, waited_us;
} qs_questions;

/* `questions` starts zeroed, and `recorder` must outlast it. */
void qs_questions_init(qs_questions *questions, qs_recorder *recorder);

/* Sends the question to the host, unless it was asked before. A connection is asked about again if
 * another rule now refuses it. The result belongs to `questions`. It is NULL if no more may be
 * asked, or if memory ran out. */
qs_question *qs_ask_question(qs_questions *questions, qs_operation operation, const char *target,
                             const char *rule);

/* Blocks for a qs_question's answer. Returns 1 for yes, 0 for no, or -EINTR if it is still open. */
long qs_await_answer(void *question);

/* Stores the host's answer and wakes those who wait for it. An unknown or answered `id` is ignored.
 */
void qs_take_answer(qs_questions *questions, unsigned id, unsigned answer);

/* Returns the microseconds during which at least one question has been open. */
uint64_t qs_time_spent_asking(qs_questions *questions);

/* Whether the user has said yes to a question about writing this very path. */
bool qs_was_allowed(qs_questions *questions, const char *path);

/* The `approved` of a qs_policy. The first argument is a qs_questions. */
bool qs_write_is_approved(void *questions, const char *path, const char *rule);

#endif
