#include "helper/linux/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "os/posix/io.h"

/* Docker before 23 forbids the calls, but not the file, which takes the same right. */
static long read_through_proc(pid_t task, uint64_t address, void *bytes, size_t size) {
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/mem", task);
  int fd = open(path, O_RDONLY | O_CLOEXEC);
  long got = fd < 0 ? -1 : pread(fd, bytes, size, (off_t)address);
  if (fd >= 0 && got < 0) errno = EFAULT;
  qs_close(&fd);
  return got;
}

long qs_move_memory(pid_t task, uint64_t address, void *bytes, size_t size, bool write) {
  /* An iovec, with an address that means nothing in this process. */
  const uint64_t there[2] = {address, size};
  struct iovec here = {bytes, size};
  long moved =
      syscall(write ? SYS_process_vm_writev : SYS_process_vm_readv, task, &here, 1, there, 1, 0);
  bool forbidden = moved < 0 && (errno == EPERM || errno == ENOSYS);
  return forbidden && !write ? read_through_proc(task, address, bytes, size) : moved;
}
