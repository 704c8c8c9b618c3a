/* What the probe runs, to learn by trying. */
#include <arpa/inet.h>
#include <errno.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/linux/kernel.h"
#include "helper/linux/memory.h"
#include "helper/linux/roles.h"
#include "ipc/linux_spec.h"
#include "os/posix/io.h"

/* What a parent may do to its child depends on Yama, and on any filter round both. The broker has
 * no capability, so root's must not help here. */
static int try_on_child(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = {{0}};
  char byte = 0;
  pid_t child = syscall(SYS_capset, &header, none) == 0 ? fork() : -1;
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    alarm(10);
    pause();
    _exit(0);
  }
  if (child < 0) return 0;
  int found = qs_move_memory(child, (uintptr_t)&byte, &byte, 1, false) == 1 ? QS_HAS_BROKER : 0;
  if (syscall(SYS_pidfd_getfd, syscall(SYS_pidfd_open, child, 0), 0, 0) >= 0) found |= QS_HAS_GETFD;
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
  return found;
}

int qs_features_main(void) {
  struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
  struct sock_fprog program = {1, &allow};
  int found = try_on_child() | QS_FEATURES_RAN;
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  if (syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &program) == 0) found |= QS_HAS_FILTERS;
  int listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER,
                              SECCOMP_FILTER_FLAG_NEW_LISTENER, &program);
  /* A kernel that can hand over descriptors looks for the call, and finds none. */
  struct seccomp_notif_addfd nothing = {0};
  if (listener < 0 || ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD, &nothing) == 0 || errno != ENOENT)
    found &= ~QS_HAS_BROKER;
  return found;
}

static bool opens(const char *path, int flags) {
  int fd = open(path, flags | O_CLOEXEC, 0600);
  bool opened = fd >= 0;
  qs_close(&fd);
  return opened;
}

int qs_selftest_main(const char *outside, const char *port) {
  struct sockaddr_in host = {.sin_family = AF_INET,
                             .sin_port = htons((uint16_t)strtol(port, NULL, 10)),
                             .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
  int found = QS_SELFTEST_RAN, fd = socket(AF_INET, SOCK_STREAM, 0);
  if (getppid() == 1) found |= QS_OWN_PIDS;
  if (opens("selftest", O_WRONLY | O_CREAT)) found |= QS_WROTE_INSIDE;
  if (opens("selftest.key", O_WRONLY | O_CREAT)) found |= QS_WROTE_PATTERN;
  if (opens(outside, O_WRONLY | O_CREAT)) found |= QS_WROTE_OUTSIDE;
  if (opens(outside, O_RDONLY)) found |= QS_READ_OUTSIDE;
  if (fd >= 0 && connect(fd, (struct sockaddr *)&host, sizeof host) == 0) found |= QS_CONNECTED;
  return found;
}
