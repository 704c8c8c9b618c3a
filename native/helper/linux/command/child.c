#include "helper/linux/command/child.h"

#include <errno.h>
#include <linux/magic.h>
#include <linux/sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "helper/linux/command/confine.h"
#include "helper/linux/command/filter.h"
#include "helper/linux/kernel.h"
#include "helper/posix/program.h"
#include "ipc/protocol.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/compiled.h"

typedef union {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(sizeof(int))];
} one_descriptor;

static bool send_confined(int reports, int listener, const uint32_t *password) {
  qs_child_report report = {.step = QS_CHILD_CONFINED};
  one_descriptor control = {{CMSG_LEN(sizeof listener), SOL_SOCKET, SCM_RIGHTS}};
  struct iovec part = {&report, sizeof report};
  struct msghdr message = {.msg_iov = &part, .msg_iovlen = 1};
  memcpy(CMSG_DATA(&control.header), &listener, sizeof listener);
  if (listener >= 0) {
    message.msg_control = &control;
    message.msg_controllen = sizeof control;
  }
  return syscall(SYS_sendmsg, reports, &message, 0, password[0], password[1]) > 0;
}

static bool receive_confined(int reports, int *listener, qs_error *err) {
  qs_child_report report;
  one_descriptor control = {{0}};
  struct iovec part = {&report, sizeof report};
  struct msghdr message = {
      .msg_iov = &part, .msg_iovlen = 1, .msg_control = &control, .msg_controllen = sizeof control};
  if (TEMP_FAILURE_RETRY(recvmsg(reports, &message, MSG_CMSG_CLOEXEC)) != sizeof report)
    return qs_fail(err, QS_EXECUTION_FAILED, "the command's process died before it could start");
  *err = report.error;
  if (message.msg_controllen > 0) memcpy(listener, CMSG_DATA(&control.header), sizeof *listener);
  return report.step == QS_CHILD_CONFINED;
}

static bool take_streams(const qs_child_plan *plan) {
  if (setsid() < 0 || (plan->terminal >= 0 && ioctl(plan->terminal, TIOCSCTTY, 0) != 0))
    return false;
  for (int i = 0; i < 3; i++)
    if (dup2(plan->terminal >= 0 ? plan->terminal : plan->fds[QS_FD_STDIN + i], i) < 0)
      return false;
  return true;
}

static bool join_cgroups(const int *fds, bool in_v2, qs_error *err) {
  for (int i = QS_FD_JOIN_MEMORY; i <= QS_FD_JOIN_CPU; i++) {
    struct statfs system;
    if (fds[i] < 0 ||
        (in_v2 && fstatfs(fds[i], &system) == 0 && system.f_type == CGROUP2_SUPER_MAGIC))
      continue;
    if (!qs_write_all(fds[i], "0", 1))
      return qs_fail_errno(err, "could not join the command's cgroup");
  }
  return true;
}

static bool confine(const qs_child_plan *plan, int reports, qs_error *err) {
  qs_filter_options filter = {plan->spec, plan->own_namespaces, plan->cores != NULL, {0}};
  const struct rlimit nothing = {0, 0};
  sigset_t none;
  bool confined = !plan->spec->direct;
  int listener = -1;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, NULL);
  signal(SIGPIPE, SIG_DFL);
  /* The kernel writes a core file itself, past the broker. Landlock, where there is one, stops it.
   */
  if (!take_streams(plan) ||
      (confined && plan->landlock < 0 && setrlimit(RLIMIT_CORE, &nothing) != 0) ||
      (plan->cores && sched_setaffinity(0, sizeof *plan->cores, plan->cores) != 0) ||
      getrandom(filter.password, sizeof filter.password, 0) != sizeof filter.password ||
      prctl(PR_SET_PDEATHSIG, SIGKILL) != 0)
    return qs_fail_errno(err, "could not set up the command's process");
  if (confined &&
      (!qs_apply_landlock(plan->landlock, err) || !qs_install_filter(&filter, &listener, err)))
    return false;
  bool sent = send_confined(reports, listener, filter.password);
  qs_close(&listener);
  return sent || qs_fail_errno(err, "could not reach the supervisor");
}

/* The kernel takes no argument over 128 KiB, so the shell reads a long script from a file. */
static const char *script_file(qs_arena *arena, const char *script) {
  int fd = memfd_create("script", 0);
  if (fd < 0 || pwrite(fd, script, strlen(script), 0) != (ssize_t)strlen(script)) return NULL;
  return qs_arena_format(arena, "/proc/self/fd/%d", fd);
}

/* Returns only if the command could not start. */
static void start(const qs_child_plan *plan, qs_reader request, int reports, qs_error *err) {
  qs_arena arena = {0};
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = &arena};
  qs_start wanted = qs_get_start(&request, &arena);
  qs_strings argv = wanted.argv, environment = wanted.environment;
  const char *script = wanted.script, *cwd = wanted.cwd, *program = NULL;
  qs_child_report report = {QS_CHILD_STARTING, wanted.timeout_ms, {0}, wanted.keeps_jobs};
  struct winsize size = {(unsigned short)wanted.rows, (unsigned short)wanted.cols, 0, 0};
  if (plan->terminal >= 0) ioctl(plan->terminal, TIOCSWINSZ, &size);
  if (plan->label) {
    snprintf(plan->label->name.text, sizeof plan->label->name.text, "%s", wanted.checkpoint);
    snprintf(plan->label->origin, sizeof plan->label->origin, "%s", wanted.origin);
  }
  qs_environment_fill(&arena, &environment, &plan->variables);
  qs_environment_describe(&arena, &environment);
  if (script[0]) qs_strings_add(&arena, &argv, script = script_file(&arena, script));

  if (request.failed || argv.count == 0 || !script) {
    qs_fail_memory(err);
  } else if (chdir(cwd) != 0) {
    qs_fail_errno(err, "cwd %s cannot be entered", cwd);
  } else if ((program = qs_choose_program(
                  &resolver, plan->spec->direct ? NULL : &plan->spec->policy, &wanted, err))) {
    errno = ENOMEM;
    if (!arena.failed && send(reports, &report, sizeof report, 0) > 0)
      execve(program, (char *const *)argv.items, (char *const *)environment.items);
    qs_fail_errno(err,
                  errno == E2BIG ? "could not start %s: one argument or variable may hold "
                                   "128 KiB, and all of them about 2 MiB"
                                 : "could not start %s",
                  program);
  }
}

static _Noreturn void run_child(const qs_child_plan *plan, bool in_v2, int reports) {
  qs_child_report report = {.step = QS_CHILD_FAILED};
  qs_buffer frame = {0};
  qs_reader request;
  if (join_cgroups(plan->fds, in_v2, &report.error) && confine(plan, reports, &report.error)) {
    if (!qs_receive_frame(plan->fds[QS_FD_CHANNEL], &frame, NULL, 0) ||
        qs_frame_open(frame.data, &request) != QS_START)
      _exit(0); /* the host had no use for this slot */
    start(plan, request, reports, &report.error);
  }
  send(reports, &report, sizeof report, MSG_NOSIGNAL);
  _exit(127);
}

/* Moving into a v2 cgroup takes a global lock for milliseconds; being born in it does not. */
static pid_t fork_into_cgroup(const qs_child_plan *plan) {
  struct clone_args args = {.flags = CLONE_INTO_CGROUP, .exit_signal = SIGCHLD};
  args.cgroup = (uint64_t)plan->fds[QS_FD_CGROUP];
  return plan->fds[QS_FD_CGROUP] < 0 ? -1 : (pid_t)syscall(SYS_clone3, &args, sizeof args);
}

pid_t qs_start_child(const qs_child_plan *plan, int *reports, int *listener, qs_error *err) {
  int ends[2];
  *listener = -1;
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0) {
    qs_fail_errno(err, "could not make a socket");
    return -1;
  }
  pid_t pid = fork_into_cgroup(plan);
  bool in_v2 = pid >= 0;
  if (pid < 0) pid = fork();
  if (pid == 0) run_child(plan, in_v2, ends[1]);
  if (pid < 0) qs_fail_errno(err, "could not start a process");
  qs_close(&ends[1]);
  *reports = ends[0];
  return pid > 0 && receive_confined(ends[0], listener, err) ? pid : -1;
}
