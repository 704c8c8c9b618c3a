#include "helper/linux/broker/caller.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "helper/linux/memory.h"
#include "os/posix/io.h"

enum { SMALLEST_PAGE = 4096, FIRST_READ = 256 };

uint64_t qs_argument(const qs_call *call, unsigned index) {
  assert(index < QS_COUNT(call->request.data.args));
  return call->request.data.args[index];
}

uint64_t qs_rest(const qs_call *call, unsigned index) {
  assert(call->layout->rest > 0);
  return qs_argument(call, call->layout->rest - 1 + index);
}

int qs_flags(const qs_call *call) {
  const qs_layout *layout = call->layout;
  return layout->flags ? (int)qs_argument(call, layout->flags - 1U) : layout->fixed_flags;
}

int qs_folder_argument(const qs_call *call, bool second) {
  unsigned position = second ? call->layout->fd2 : call->layout->fd;
  return position ? (int)qs_argument(call, position - 1) : AT_FDCWD;
}

static int transfer(const qs_call *call, bool write, uint64_t address, void *bytes, size_t size) {
  long moved = qs_move_memory((pid_t)call->request.pid, address, bytes, size, write);
  return moved == (long)size ? 0 : moved >= 0 || errno == EFAULT ? -EFAULT : -EACCES;
}

int qs_read_caller(const qs_call *call, uint64_t address, void *out, size_t size) {
  return transfer(call, false, address, out, size);
}

int qs_write_caller(const qs_call *call, uint64_t address, const void *bytes, size_t size) {
  if (ioctl(call->broker->setup.listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->request.id) != 0)
    return -EINTR; /* it has left the call, and the memory may have another use by now */
  return transfer(call, true, address, (void *)bytes, size);
}

int qs_read_string(const qs_call *call, uint64_t address, char *out, size_t size) {
  for (size_t done = 0; done < size;) {
    /* Never past a page's end: the next page may be missing, with the string ending before it. */
    size_t step = SMALLEST_PAGE - (address + done) % SMALLEST_PAGE;
    if (done == 0 && step > FIRST_READ) step = FIRST_READ;
    if (step > size - done) step = size - done;
    int result = qs_read_caller(call, address + done, out + done, step);
    if (result != 0 || memchr(out + done, '\0', step)) return result;
    done += step;
  }
  return -ENAMETOOLONG;
}

int qs_read_paths(qs_call *call) {
  const qs_layout *layout = call->layout;
  int result = 0;
  if (layout->path2)
    result = qs_read_string(call, qs_argument(call, layout->path2 - 1U), call->path2, PATH_MAX);
  if (result == 0)
    result = qs_read_string(call, qs_argument(call, layout->path - 1U), call->path, PATH_MAX);
  return result;
}

static void forget(qs_caller *caller) {
  if (caller->task) {
    qs_close(&caller->folder);
    qs_close(&caller->status);
    qs_close(&caller->pidfd);
  }
  *caller = (qs_caller){0, -1, -1, -1};
}

void qs_forget_callers(qs_call *call) {
  for (size_t i = 0; i < QS_CALLERS; i++) forget(&call->callers[i]);
}

/* What is kept may belong to a thread that has ended and whose number was used again. It then only
 * fails, so each user tries once more with `fresh`. */
static qs_caller *caller_of(qs_call *call, bool fresh) {
  qs_caller *caller = &call->callers[call->request.pid % QS_CALLERS];
  if (fresh || caller->task != call->proc_view.task) forget(caller);
  caller->task = call->proc_view.task;
  return caller;
}

static int open_in_proc(qs_caller *caller, const char *name, int flags) {
  if (caller->folder < 0) {
    char path[32];
    snprintf(path, sizeof path, "/proc/%d", caller->task);
    caller->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
  }
  return caller->folder < 0 ? -1 : openat(caller->folder, name, flags | O_CLOEXEC);
}

int qs_caller_status(qs_call *call, char *text, size_t size) {
  for (int fresh = 0; fresh < 2; fresh++) {
    qs_caller *caller = caller_of(call, fresh);
    if (caller->status < 0) caller->status = open_in_proc(caller, "status", O_RDONLY);
    ssize_t got = pread(caller->status, text, size - 1, 0);
    if (got <= 0) continue;
    text[got] = '\0';
    return 0;
  }
  return -ESRCH;
}

/* Before Linux 6.9 a pidfd names a whole process. */
static int open_pidfd(qs_call *call) {
  char status[512];
  int pidfd = (int)syscall(SYS_pidfd_open, call->proc_view.task, PIDFD_THREAD);
  if (pidfd < 0) pidfd = (int)syscall(SYS_pidfd_open, call->proc_view.task, 0);
  if (pidfd < 0 && qs_caller_status(call, status, sizeof status) == 0)
    pidfd = (int)syscall(SYS_pidfd_open, (pid_t)qs_number_after(status, "\nTgid:", 10), 0);
  return pidfd;
}

int qs_borrow(qs_call *call, int fd) {
  if (!call->broker->setup.spec->features.borrows_sockets) return -ENOSYS;
  for (int fresh = 0; fresh < 2; fresh++) {
    qs_caller *caller = caller_of(call, fresh);
    if (caller->pidfd < 0) caller->pidfd = open_pidfd(call);
    if (caller->pidfd < 0) continue;
    int copy = (int)syscall(SYS_pidfd_getfd, caller->pidfd, fd, 0);
    if (copy >= 0) return copy;
  }
  return -errno;
}

int qs_reach(qs_call *call, int fd) {
  char name[24] = "cwd";
  if (fd != AT_FDCWD) {
    int copy = fd < 0 ? -EBADF : qs_borrow(call, fd);
    if (copy >= 0 || fd < 0) return copy;
    snprintf(name, sizeof name, "fd/%d", fd);
  }
  for (int fresh = 0; fresh < 2; fresh++) {
    int reached = open_in_proc(caller_of(call, fresh), name, O_PATH);
    if (reached >= 0) return reached;
  }
  return errno == ENOENT && fd != AT_FDCWD ? -EBADF : -errno;
}
