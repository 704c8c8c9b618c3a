#include "helper/linux/command/session_link.h"

#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "os/posix/io.h"

int qs_ask_session_helper(int link, qs_order order, const char *text, int given) {
  static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
  qs_buffer frame = {0};
  int answer = -1;
  qs_frame_begin(&frame, order);
  qs_put_text(&frame, text);
  qs_frame_end(&frame, 0);
  pthread_mutex_lock(&turn);
  if ((!qs_send_frame(link, &frame, &given, 1) || !qs_receive_frame(link, &frame, &answer, 1)) &&
      !frame.failed) {
    /* The session is going down. The command ends with us, before it makes a change unrecorded. */
    kill(getpid(), SIGKILL);
    _exit(1);
  }
  pthread_mutex_unlock(&turn);
  qs_buffer_free(&frame);
  return answer;
}
