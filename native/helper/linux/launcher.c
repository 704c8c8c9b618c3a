/* Lives inside the sandbox and forks a supervisor for each command. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/linux/command/tree.h"
#include "helper/linux/layer/attach.h"
#include "helper/linux/roles.h"
#include "ipc/linux_spec.h"
#include "os/posix/io.h"

enum { EXIT_WAIT_MS = 500 };

typedef struct {
  bool own_namespaces; /* whether each supervisor can be given its own */
  int alive[2], exits;
  int overlay_server, overlay_lock; /* -1 without overlays */
  qs_pids supervisors;
} launcher;

static pid_t fork_supervisor(launcher *l) {
  if (l->own_namespaces) {
    /* libc does not see this clone, and its record of the thread's id stays right only because both
     * sides are process 1. */
    pid_t pid =
        (pid_t)syscall(SYS_clone, CLONE_NEWPID | CLONE_NEWNS | CLONE_NEWIPC | SIGCHLD, 0, 0, 0, 0);
    if (pid >= 0 || (errno != EPERM && errno != EINVAL)) return pid;
    l->own_namespaces = false; /* AppArmor withholds the capability */
  }
  return fork();
}

static bool take_order(launcher *l) {
  qs_buffer frame = {0};
  qs_reader request;
  int fds[QS_FD_COUNT];
  bool taken = qs_receive_frame(QS_CONTROL_FD, &frame, fds, QS_FD_COUNT) &&
               qs_frame_open(frame.data, &request) == QS_FORK;
  pid_t pid = taken && qs_pids_reserve(&l->supervisors) ? fork_supervisor(l) : -1;
  if (pid == 0) {
    close(QS_CONTROL_FD);
    close(l->alive[1]);
    close(l->exits);
    qs_close(&l->overlay_server);
    qs_close(&l->overlay_lock);
    _exit(qs_supervisor_main(request, fds, l->alive[0], l->own_namespaces));
  }
  if (pid > 0) {
    qs_pids_add(&l->supervisors, pid);
  } else if (taken) {
    qs_error err;
    qs_fail_errno(&err, "the sandbox could not start a process");
    qs_send_failure(fds[QS_FD_CHANNEL], &err, false);
  }
  qs_close_all(fds, QS_FD_COUNT);
  qs_buffer_free(&frame);
  return taken;
}

/* Without a namespace of its own, a supervisor that was killed leaves its tree to us. */
static void reap(launcher *l) {
  struct signalfd_siginfo ignored;
  bool orphans = false;
  int status;
  while (read(l->exits, &ignored, sizeof ignored) > 0) continue;
  for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG)) > 0;)
    orphans |= !qs_pids_remove(&l->supervisors, pid) || WIFSIGNALED(status);
  if (orphans && !l->own_namespaces) qs_kill_descendants(&l->supervisors);
  /* The next command is to find what the user has downloaded meanwhile. */
  if (l->overlay_server >= 0) send(l->overlay_server, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL);
}

static bool mount_layer(launcher *l) {
  qs_arena arena = {0};
  qs_buffer frame = {0};
  qs_reader request;
  bool mounted = qs_receive_frame(QS_CONTROL_FD, &frame, &l->overlay_server, 1) &&
                 qs_frame_open(frame.data, &request) == QS_MOUNT;
  if (mounted) {
    qs_layer_mounts mounts = qs_get_layer_mounts(&request, &arena);
    mounted = !request.failed &&
              (mounts.count == 0 || qs_attach_layer(&mounts, l->overlay_server, &l->overlay_lock));
  }
  qs_buffer_free(&frame);
  qs_arena_free(&arena);
  return mounted;
}

int qs_launcher_main(bool isolated) {
  launcher l = {
      .own_namespaces = isolated && getpid() == 1, .overlay_server = -1, .overlay_lock = -1};
  qs_buffer ready = {0};
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child, NULL);
  l.exits = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
  int network = isolated ? open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC) : -1;
  bool mounted = !isolated || mount_layer(&l);
  qs_frame_begin(&ready, QS_READY);
  qs_put_number(&ready, mounted);
  qs_frame_end(&ready, 0);
  if (l.exits < 0 || pipe2(l.alive, O_CLOEXEC) != 0 || prctl(PR_SET_DUMPABLE, 0) != 0 ||
      prctl(PR_SET_CHILD_SUBREAPER, 1) != 0 || !qs_send_frame(QS_CONTROL_FD, &ready, &network, 1) ||
      !mounted)
    return 1;
  qs_close(&network);
  qs_buffer_free(&ready);
  dup2(STDIN_FILENO, STDERR_FILENO); /* /dev/null, in place of the pipe for bubblewrap's errors */

  for (;;) {
    struct pollfd events[] = {{QS_CONTROL_FD, POLLIN, 0}, {l.exits, POLLIN, 0}};
    if (poll(events, QS_COUNT(events), -1) < 0) continue;
    if (events[1].revents) reap(&l);
    if (events[0].revents && !take_order(&l)) break;
  }
  /* The supervisors get a moment to finish their checkpoints, and to take their commands' files out
   * of the host's /dev/shm. */
  qs_close(&l.alive[1]);
  while (l.supervisors.count > 0 && qs_wait_readable(l.exits, EXIT_WAIT_MS)) reap(&l);
  if (getpid() != 1) qs_end_tree(NULL, NULL);
  return 0;
}
