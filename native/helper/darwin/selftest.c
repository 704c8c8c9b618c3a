/* The command that the probe runs to find out what is enforced. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/text.h"
#include "helper/darwin/apple.h"
#include "helper/darwin/roles.h"
#include "ipc/proxy_only_orders.h"
#include "os/posix/inet.h"
#include "os/posix/io.h"
#include "plans/darwin.h"

static bool opens(const char *path, int flags) {
  int fd = open(path, flags | O_CLOEXEC, 0600);
  bool opened = fd >= 0;
  qs_close(&fd);
  return opened;
}

static bool connects(const qs_ip *ip, unsigned port, bool v6) {
  qs_address address = qs_address_of(ip, port, v6);
  int fd = socket(v6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0);
  bool connected = fd >= 0 && connect(fd, &address.any, address.length) == 0;
  qs_close(&fd);
  return connected;
}

static int try_features(void) {
  int found = QS_TRIED;
  /* The host may listen on one or two of each. */
  static const uint16_t likely[] = {3007, 4177, 8887}, unlikely[] = {1, 2, 3};
  if (qs_first_open_port(likely, QS_COUNT(likely))) found |= QS_SEATBELT_SOME_PORTS;
  if (qs_first_open_port(unlikely, QS_COUNT(unlikely))) found |= QS_SEATBELT_ALL_PORTS;
  if (!opens("../outside", O_RDONLY) && errno == ENOENT) found |= QS_SEATBELT_ABSENCE;
  if (!opens(QS_SELFTEST_DENIED_NAME, O_WRONLY | O_CREAT) &&
      opens("\xe8\xaf\x95", O_WRONLY | O_CREAT))
    found |= QS_SEATBELT_BYTES;
  return found;
}

int qs_selftest_main(const char *what, const char *port) {
  const int create = O_WRONLY | O_CREAT;
  const qs_ip loopback = qs_loopback(false), any = qs_ip_from_v4((uint8_t[4]){0});
  unsigned host = (uint16_t)strtol(port, NULL, 10);
  int found = QS_TRIED;
  if (qs_equal(what, "features")) return try_features();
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
  if (connects(&loopback, host, false) || connects(&loopback, host, true) ||
      connects(&any, host, false))
    found |= QS_REACHED_HOST;
  return found;
}
