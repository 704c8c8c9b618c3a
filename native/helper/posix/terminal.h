/* A command's pty, joined to the slot's pipes so that the host treats it like any other command. */
#ifndef QS_HELPER_POSIX_TERMINAL_H
#define QS_HELPER_POSIX_TERMINAL_H

#include <poll.h>

#include "base/buffer.h"
#include "base/error.h"

enum { QS_TERMINAL_POLLS = 4 };

typedef struct {
  int master, far_end;
  int input, output; /* the slot's pipes */
  qs_buffer typed, shown;
  char last_typed;
} qs_terminal;

/* Opens a pty, and makes the two pipes non-blocking. Returns false with `err` set. The descriptors
 * stay open until the caller closes them or exits. */
bool qs_terminal_open(qs_terminal *terminal, int input, int output, qs_error *err);

/* Fills QS_TERMINAL_POLLS entries of `polls` with what to wait for. */
void qs_terminal_wants(const qs_terminal *terminal, struct pollfd *polls);

/* Moves bytes between the pty and the pipes, given those entries after the wait. */
void qs_terminal_move(qs_terminal *terminal, const struct pollfd *polls);

void qs_terminal_resize(const qs_terminal *terminal, unsigned cols, unsigned rows);

/* Appends the pty's pending output to `shown`, up to about 1 MiB. */
void qs_terminal_gather(qs_terminal *terminal);

/* Closes the command's end of the pty, and then gathers. Call it once the command has ended. */
void qs_terminal_drain(qs_terminal *terminal);

#endif
