#include "protocols/ssh_agent.h"

#include <stdint.h>

enum { HEAD = 4, FAILURE = 5, LIST_REQUEST = 11, LIST_ANSWER = 12, SIGN_REQUEST = 13 };

static void add_empty_message(qs_buffer *out, char type) {
  const char message[] = {0, 0, 0, 1, type};
  qs_buffer_add(out, message, sizeof message);
}

/* Stores the size of the first message, or 0 if it is not whole yet. Returns false if it is empty
 * or too large. */
static bool find_message(const qs_buffer *in, size_t *size) {
  uint32_t length = 0;
  *size = 0;
  if (in->length < HEAD) return true;
  for (size_t i = 0; i < HEAD; i++) length = length << 8 | (uint8_t)in->data[i];
  if (length == 0 || length > QS_LARGEST_AGENT_MESSAGE - HEAD) return false;
  if (in->length - HEAD >= length) *size = HEAD + length;
  return true;
}

static bool take_answer(qs_agent_talk *talk) {
  qs_buffer *in = &talk->from_agent;
  size_t size;
  if (in->length == 0) return true;
  if (talk->state == QS_AGENT_IDLE || !find_message(in, &size)) return false;
  if (size == 0) return true;
  if (size < in->length || (talk->state == QS_AGENT_UNPROVEN && in->data[HEAD] != LIST_ANSWER))
    return false;
  if (talk->state == QS_AGENT_ASKED) qs_buffer_add(&talk->to_command, in->data, size);
  qs_buffer_consume(in, size);
  talk->state = QS_AGENT_IDLE;
  return true;
}

static bool take_request(qs_agent_talk *talk) {
  qs_buffer *in = &talk->from_command;
  size_t size;
  if (!find_message(in, &size)) return false;
  if (size == 0 || talk->state != QS_AGENT_IDLE || talk->to_command.length > 0) return true;
  if (in->data[HEAD] == LIST_REQUEST || in->data[HEAD] == SIGN_REQUEST) {
    qs_buffer_add(&talk->to_agent, in->data, size);
    talk->state = QS_AGENT_ASKED;
  } else {
    add_empty_message(&talk->to_command, FAILURE);
  }
  qs_buffer_consume(in, size);
  return true;
}

void qs_agent_talk_begin(qs_agent_talk *talk) {
  add_empty_message(&talk->to_agent, LIST_REQUEST);
}

bool qs_agent_talk_step(qs_agent_talk *talk) {
  return take_answer(talk) && take_request(talk) && !talk->from_command.failed &&
         !talk->to_agent.failed && !talk->from_agent.failed && !talk->to_command.failed;
}
