#include "os/descriptor.h"

#include <fcntl.h>

int qs_os_duplicate(int fd) {
  return fcntl(fd, F_DUPFD_CLOEXEC, 3);
}
