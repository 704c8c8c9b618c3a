#include "os/files.h"

#include <fcntl.h>

#include "os/linux/place.h"
#include "os/posix/disk.h"

const qs_disk *qs_os_disk(void) {
  return &qs_real_disk;
}

int qs_open_real(const char *path, int flags) {
  return qs_open_without_links(AT_FDCWD, path, flags);
}
