#include "helper/posix/terminal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include "os/posix/io.h"

enum { CHUNK = 65536, MOST_LEFT = 1 << 20 };

static int open_far_end(int master) {
  const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;
#ifdef TIOCGPTPEER
  return unlockpt(master) == 0 ? ioctl(master, TIOCGPTPEER, flags) : -1;
#else
  const char *name = grantpt(master) == 0 && unlockpt(master) == 0 ? ptsname(master) : NULL;
  return name ? open(name, flags) : -1;
#endif
}

bool qs_terminal_open(qs_terminal *t, int input, int output, qs_error *err) {
  struct termios modes;
  *t = (qs_terminal){.far_end = -1, .input = input, .output = output, .last_typed = '\n'};
  t->master = open("/dev/ptmx", O_RDWR | O_NOCTTY | O_CLOEXEC);
  if (t->master >= 0) t->far_end = open_far_end(t->master);
  if (t->far_end < 0 || tcgetattr(t->far_end, &modes) != 0 ||
      fcntl(t->master, F_SETFL, O_NONBLOCK) != 0 || fcntl(input, F_SETFL, O_NONBLOCK) != 0 ||
      fcntl(output, F_SETFL, O_NONBLOCK) != 0)
    return qs_fail_errno(err, "could not open a terminal");
  modes.c_iflag |= IUTF8; /* so that Backspace erases a whole Chinese character */
  tcsetattr(t->far_end, TCSANOW, &modes);
  return true;
}

void qs_terminal_wants(const qs_terminal *t, struct pollfd *polls) {
  polls[0] = (struct pollfd){t->typed.length ? -1 : t->input, POLLIN, 0};
  polls[1] = (struct pollfd){t->typed.length ? t->master : -1, POLLOUT, 0};
  polls[2] = (struct pollfd){t->shown.length ? -1 : t->master, POLLIN, 0};
  polls[3] = (struct pollfd){t->shown.length ? t->output : -1, POLLOUT, 0};
}

static ssize_t fill(qs_buffer *buffer, int fd) {
  char chunk[CHUNK];
  ssize_t got = read(fd, chunk, sizeof chunk);
  if (got > 0) qs_buffer_add(buffer, chunk, (size_t)got);
  return got;
}

static void flush(qs_buffer *buffer, int fd) {
  ssize_t wrote = buffer->length ? write(fd, buffer->data, buffer->length) : 0;
  if (wrote < 0 && errno != EAGAIN && errno != EINTR) wrote = (ssize_t)buffer->length;
  if (wrote > 0) qs_buffer_consume(buffer, (size_t)wrote);
}

static void take_input(qs_terminal *t) {
  struct termios modes;
  if (fill(&t->typed, t->input) != 0) {
    if (t->typed.length) t->last_typed = t->typed.data[t->typed.length - 1];
    return;
  }
  t->input = -1;
  if (tcgetattr(t->far_end, &modes) != 0) return;
  /* In the middle of a line, the first EOF key only hands the line over. */
  bool mid_line = modes.c_lflag & ICANON && t->last_typed != '\n' && t->last_typed != '\r';
  for (int i = 0; i <= mid_line; i++) qs_buffer_add(&t->typed, &modes.c_cc[VEOF], 1);
}

void qs_terminal_move(qs_terminal *t, const struct pollfd *polls) {
  if (polls[0].revents) take_input(t);
  if (polls[2].revents) fill(&t->shown, t->master);
  flush(&t->typed, t->master);
  flush(&t->shown, t->output);
}

void qs_terminal_resize(const qs_terminal *t, unsigned cols, unsigned rows) {
  struct winsize size = {.ws_row = (unsigned short)rows, .ws_col = (unsigned short)cols};
  ioctl(t->master, TIOCSWINSZ, &size);
}

void qs_terminal_gather(qs_terminal *t) {
  while (t->shown.length < MOST_LEFT && !t->shown.failed && fill(&t->shown, t->master) > 0)
    continue;
}

void qs_terminal_drain(qs_terminal *t) {
  qs_close(&t->far_end);
  qs_terminal_gather(t);
}
