#include "os/files.h"

#include "os/posix/disk.h"

const qs_disk *qs_os_disk(void) {
  return &qs_real_disk;
}
