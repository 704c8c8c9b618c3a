/* The framing of the SSH agent protocol, and which of its requests a command may make. */
#ifndef QS_PROTOCOLS_SSH_AGENT_H
#define QS_PROTOCOLS_SSH_AGENT_H

#include "base/buffer.h"

/* The largest message, with its length. It is OpenSSH's own limit. */
enum { QS_LARGEST_AGENT_MESSAGE = 4 + (256 << 10) };

/* One command's talk with the agent. The caller adds what it receives to the `from_` buffers, sends
 * and removes what is in the `to_` buffers, and frees all four. */
typedef struct {
  qs_buffer from_command, to_agent, from_agent, to_command;
  enum { QS_AGENT_UNPROVEN, QS_AGENT_IDLE, QS_AGENT_ASKED } state;
} qs_agent_talk;

/* Begins a zeroed talk with a request of its own to list the keys. No byte of the command's is
 * passed on until that is answered as an agent would. An agent's socket is often in /tmp, where a
 * command could put a symlink to some other server in its place. */
void qs_agent_talk_begin(qs_agent_talk *talk);

/* Handles the whole messages that have arrived, one request at a time and only while `to_command`
 * is empty. A request to list or to sign is passed on, and any other is answered with a failure.
 * Returns false if a side broke the protocol or memory ran out, and the talk must then end. */
bool qs_agent_talk_step(qs_agent_talk *talk);

#endif
