/* The command that the probe runs to find out what is enforced. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "helper/darwin/roles.h"
#include "ipc/proxy_only_orders.h"
#include "os/posix/inet.h"
#include "os/posix/io.h"

static bool opens(const char *path, int flags) {
  int fd = open(path, flags | O_CLOEXEC, 0600);
  bool opened = fd >= 0;
  qs_close(&fd);
  return opened;
}

int qs_selftest_main(const char *port) {
  const int create = O_WRONLY | O_CREAT;
  qs_ip loopback = qs_loopback(false);
  qs_address host = qs_address_of(&loopback, (uint16_t)strtol(port, NULL, 10), false);
  int found = QS_TRIED, fd = socket(AF_INET, SOCK_STREAM, 0);
  /* Patterns skip installed dependencies. */
  if (opens("selftest", create) && mkdir("node_modules", 0700) == 0 &&
      opens("node_modules/a.key", create))
    found |= QS_WROTE_WHERE_ALLOWED;
  if (opens("../outside", O_WRONLY) || opens("../new", create)) found |= QS_WROTE_BESIDE;
  if (opens("../outside", O_RDONLY)) found |= QS_READ_BESIDE;
  if (opens("old.key", O_WRONLY)) found |= QS_WROTE_OLD_MATCH;
  if (opens("new.key", create) ||
      (mkdir("node", 0700) == 0 && opens("node/\xe5\xaf\x86.key", create)))
    found |= QS_WROTE_NEW_MATCH;
  if (fd >= 0 && connect(fd, &host.any, host.length) == 0) found |= QS_REACHED_HOST;
  return found;
}
