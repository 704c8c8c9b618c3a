#include "backends/posix/slots.h"

#include <errno.h>
#include <unistd.h>

#include "os/posix/io.h"

bool qs_make_slot_ends(qs_slot *slot, int *far, qs_error *err) {
  for (int i = 0; i < QS_SLOT_FDS; i++) {
    int ends[2];
    if (!(i == QS_SLOT_CHANNEL ? qs_socket_pair : qs_pipe)(ends))
      return qs_fail_errno(err, "could not make the command's pipes");
    slot->fds[i] = ends[i == QS_SLOT_STDIN];
    far[i] = ends[i != QS_SLOT_STDIN];
  }
  return true;
}

bool qs_backend_slot_is_alive(const qs_slot *slot) {
  return !qs_wait_readable(slot->fds[QS_SLOT_CHANNEL], 0);
}

void qs_backend_slot_close(qs_slot *slot) {
  qs_close_all(slot->fds, QS_SLOT_FDS);
}

size_t qs_backend_read_ready(int fd, char *bytes, size_t size) {
  ssize_t got = TEMP_FAILURE_RETRY(read(fd, bytes, size));
  return got > 0 ? (size_t)got : 0;
}

void qs_os_recode(qs_buffer *output) {
  (void)output;
}
