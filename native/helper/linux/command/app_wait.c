#include "helper/linux/command/app_wait.h"

#include <linux/sockios.h>
#include <poll.h>
#include <sys/ioctl.h>

static bool is_full(const int outputs[2]) {
  struct pollfd pipes[] = {{outputs[0], POLLOUT, 0}, {outputs[1], POLLOUT, 0}};
  int ready = poll(pipes, QS_COUNT(pipes), 0);
  return ready >= 0 && ready < (int)QS_COUNT(pipes);
}

void qs_app_wait_look(qs_app_wait *wait, qs_recorder *recorder, const int outputs[2],
                      uint64_t now) {
  int unread = 0;
  if (!is_full(outputs)) {
    wait->since = 0;
    return;
  }
  if (wait->since && ioctl(recorder->channel, SIOCOUTQ, &unread) == 0 && unread > 0) {
    wait->total_us += now - wait->since;
  } else {
    qs_buffer frame = {0};
    qs_frame_end(&frame, qs_frame_begin(&frame, QS_WAITING));
    qs_recorder_send(recorder, &frame);
    qs_buffer_free(&frame);
  }
  wait->since = now;
}
