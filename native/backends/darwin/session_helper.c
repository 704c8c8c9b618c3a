/* The host's end of a session's helper. */
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/time.h>

#include "backends/posix/slots.h"
#include "backends/proxy_only/system.h"
#include "os/posix/io.h"
#include "os/posix/spawn.h"

enum { CLOSE_WAIT_MS = 20000, ORDER_WAIT_S = 10 };

struct qs_session_helper {
  pid_t pid;
  int control;
};

qs_session_helper *qs_session_helper_start(const char *program, const qs_buffer *first,
                                           qs_error *err) {
  const char *argv[] = {program, "session-helper", NULL};
  const struct timeval patience = {ORDER_WAIT_S, 0};
  int ends[2] = {-1, -1};
  qs_session_helper *helper = malloc(sizeof *helper);
  bool started = helper && qs_socket_pair(ends) &&
                 setsockopt(ends[0], SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) == 0 &&
                 qs_send_frame(ends[0], first, NULL, 0) &&
                 (helper->pid = qs_spawn(argv, NULL, (int[]){-1, -1, -1, ends[1]}, 4)) > 0;
  qs_close(&ends[1]);
  if (started) {
    helper->control = ends[0];
    return helper;
  }
  qs_fail_errno(err, "could not start the sandbox's helper %s", program);
  qs_close(&ends[0]);
  free(helper);
  return NULL;
}

/* It writes only to answer an order, so a readable socket means that it has ended. */
bool qs_session_helper_is_alive(const qs_session_helper *helper) {
  return !qs_wait_readable(helper->control, 0);
}

/* macOS may garbage-collect a socket that is in transit and open nowhere else, so ours stay open
 * until the session helper says that it has them. */
bool qs_session_helper_order(qs_session_helper *helper, const qs_buffer *order, qs_slot *slot,
                             qs_error *err) {
  int far[QS_SLOT_FDS] = {-1, -1, -1, -1};
  char taken;
  bool made = qs_make_slot_ends(slot, far, err);
  bool sent = made && qs_send_frame(helper->control, order, far, QS_SLOT_FDS) &&
              qs_wait_readable(helper->control, ORDER_WAIT_S * 1000) &&
              qs_backend_read_ready(helper->control, &taken, 1) == 1;
  if (made && !sent) {
    qs_fail(err, QS_EXECUTION_FAILED, "the sandbox's helper did not take the command");
    kill(helper->pid, SIGKILL); /* half an order may be on its way */
  }
  qs_close_all(far, QS_SLOT_FDS);
  return sent;
}

void qs_session_helper_end(qs_session_helper *helper) {
  shutdown(helper->control, SHUT_WR);
  qs_wait_for_child(helper->pid, helper->control, CLOSE_WAIT_MS);
  qs_close(&helper->control);
  free(helper);
}

bool qs_slot_send(const qs_slot *slot, const qs_buffer *frame) {
  return qs_send_frame(slot->fds[QS_SLOT_CHANNEL], frame, NULL, 0);
}

bool qs_slot_receive(const qs_slot *slot, qs_buffer *frame, int timeout_ms) {
  return qs_wait_readable(slot->fds[QS_SLOT_CHANNEL], timeout_ms) &&
         qs_receive_frame(slot->fds[QS_SLOT_CHANNEL], frame, NULL, 0);
}
