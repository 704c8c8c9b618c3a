/* A command's talk with the SSH agent. Only whole requests to list or to sign may reach it. */
#include "protocols/ssh_agent.h"

#include "fuzz.h"

enum { LIST = 11, SIGN = 13 };

static void check_request(const qs_buffer *out) {
  size_t length = 0;
  assert(out->length > 4 && out->length <= QS_LARGEST_AGENT_MESSAGE);
  for (size_t i = 0; i < 4; i++) length = length << 8 | (uint8_t)out->data[i];
  assert(length == out->length - 4 && (out->data[4] == LIST || out->data[4] == SIGN));
}

/* The input is what the command sends. Unless `is_agent`, it is what the server answers too. */
static void talk_through(const uint8_t *data, size_t size, bool is_agent) {
  static const char no_keys[] = {0, 0, 0, 5, 12, 0, 0, 0, 0};
  qs_agent_talk talk = {0};
  qs_agent_talk_begin(&talk);
  bool open = true;
  for (size_t at = 1, round = 0; open && round < size + 8; round++) {
    size_t piece = at < size ? piece_size(data, size, at) : 0;
    if (talk.to_agent.length > 0) {
      check_request(&talk.to_agent);
      assert(round == 0 || talk.state == QS_AGENT_ASKED);
      if (is_agent) qs_buffer_add(&talk.from_agent, no_keys, sizeof no_keys);
    }
    qs_buffer_free(&talk.to_agent);
    qs_buffer_free(&talk.to_command);
    if (piece) qs_buffer_add(&talk.from_command, data + at, piece);
    if (piece && !is_agent) qs_buffer_add(&talk.from_agent, data + at, piece);
    at += piece;
    open = qs_agent_talk_step(&talk);
    assert(talk.state != QS_AGENT_UNPROVEN || talk.to_command.length == 0);
  }
  qs_buffer *all[] = {&talk.from_command, &talk.to_agent, &talk.from_agent, &talk.to_command};
  for (size_t i = 0; i < QS_COUNT(all); i++) qs_buffer_free(all[i]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  talk_through(data, size, true);
  talk_through(data, size, false);
  return 0;
}
