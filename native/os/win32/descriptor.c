#include "os/descriptor.h"

int qs_os_duplicate(int fd) {
  (void)fd;
  return -1;
}
