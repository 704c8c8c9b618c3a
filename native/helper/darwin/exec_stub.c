#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "helper/darwin/apple.h"
#include "helper/darwin/roles.h"
#include "ipc/protocol.h"
#include "os/posix/io.h"

static bool take_streams(void) {
  for (int i = 0; i < 3; i++)
    if (dup2(QS_CONTROL_FD + 1 + i, i) < 0 || close(QS_CONTROL_FD + 1 + i) != 0) return false;
  return (!isatty(STDIN_FILENO) || ioctl(STDIN_FILENO, TIOCSCTTY, 0) == 0) &&
         fcntl(QS_CONTROL_FD, F_SETFD, FD_CLOEXEC) == 0;
}

/* Returns only if the command could not start. */
static void start(qs_reader order, qs_error *err) {
  qs_arena arena = {0};
  qs_start wanted = qs_get_start(&order, &arena);
  const char *program = qs_get_text(&order);
  if (order.failed || arena.failed) {
    qs_fail_memory(err);
  } else if (chdir(wanted.cwd) != 0) {
    qs_fail_errno(err, "cwd %s cannot be entered", wanted.cwd);
  } else {
    execve(program, (char *const *)wanted.argv.items, (char *const *)wanted.environment.items);
    qs_fail_errno(err,
                  errno == E2BIG ? "could not start %s: its arguments and variables may hold 1 MiB"
                                 : "could not start %s",
                  program);
  }
}

static bool check_closed(const char *list, qs_error *err) {
  static uint16_t ports[UINT16_MAX];
  size_t count = 0;
  for (const char *end; count < QS_COUNT(ports) && (end = strchr(list, ',')) != NULL;
       list = end + 1)
    ports[count++] = (uint16_t)strtoul(list, NULL, 10);
  unsigned open = qs_first_open_port(ports, count);
  return !open ||
         qs_fail(err, QS_SANDBOX_UNAVAILABLE,
                 "Seatbelt does not keep commands from port %u of this machine, so nothing was "
                 "run. In allowedDomains, give localhost only with the ports that are needed.",
                 open);
}

int qs_exec_stub_main(const char *closed_ports) {
  qs_buffer frame = {0};
  qs_reader order;
  qs_error err;
  /* The ports come first, because a terminal that a stub has taken cannot serve another. */
  if (check_closed(closed_ports, &err) &&
      (take_streams() || qs_fail_errno(&err, "could not set up the command's process"))) {
    qs_frame_end(&frame, qs_frame_begin(&frame, QS_STARTED));
    if (!qs_send_frame(QS_CONTROL_FD, &frame, NULL, 0) ||
        !qs_receive_frame(QS_CONTROL_FD, &frame, NULL, 0))
      return 0; /* the host had no use for this slot */
    qs_frame_open(frame.data, &order);
    start(order, &err);
  }
  qs_send_failure(QS_CONTROL_FD, &err, false);
  return 127;
}
