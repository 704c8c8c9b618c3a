#include "helper/linux/broker/broker.h"

#include <assert.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "helper/linux/broker/attributes.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/checked_files.h"
#include "helper/linux/broker/devices.h"
#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/entries.h"
#include "helper/linux/broker/hooks.h"
#include "helper/linux/broker/linked_caches.h"
#include "helper/linux/broker/open.h"
#include "helper/linux/broker/outside.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/processes.h"
#include "helper/linux/broker/redirect.h"
#include "helper/linux/broker/refusals.h"
#include "helper/linux/broker/send.h"
#include "helper/linux/broker/sockets.h"
#include "helper/linux/command/unconfined.h"
#include "ipc/policy_codec.h"
#include "os/posix/io.h"

enum { MOST_THREADS = 1024, STACK_BYTES = 1 << 20, WAKE_SIGNAL = SIGURG, WAKE_NS = 20000000 };

typedef struct {
  qs_handler *handler;
  qs_layout layout;
  bool optional; /* held back only under some policies, or for some arguments */
} route;

#define NOFOLLOW .fixed_flags = AT_SYMLINK_NOFOLLOW

/* Each system call's handler. Those under SYS_open are old calls that arm64 lacks. */
static const route routes[] = {
    /* In open.c. */
    [SYS_openat] = {qs_on_open, {.fd = 1, .path = 2, .flags = 3, .rest = 4}, true},
#ifdef SYS_open
    [SYS_open] = {qs_on_open, {.path = 1, .flags = 2, .rest = 3}, true},
    [SYS_creat] = {qs_on_open,
                   {.path = 1, .rest = 2, .fixed_flags = O_WRONLY | O_CREAT | O_TRUNC},
                   false},
#endif

    /* In checked_files.c. */
    [SYS_write] = {qs_on_checked_write, {0}, true},
    [SYS_ftruncate] = {qs_on_checked_write, {0}, true},
    [SYS_sendfile] = {qs_on_checked_write, {0}, true},
    [SYS_copy_file_range] = {qs_on_checked_write, {0}, true},

    /* In entries.c. Of two paths, `path` is the entry that is made and `path2` its source. */
    [SYS_mkdirat] = {qs_on_mkdir, {.fd = 1, .path = 2, .rest = 3}, false},
    [SYS_mknodat] = {qs_on_mknod, {.fd = 1, .path = 2, .rest = 3}, false},
    [SYS_symlinkat] = {qs_on_symlink, {.path2 = 1, .fd = 2, .path = 3}, false},
    [SYS_unlinkat] = {qs_on_unlink, {.fd = 1, .path = 2, .flags = 3}, false},
    [SYS_renameat] = {qs_on_rename, {.fd2 = 1, .path2 = 2, .fd = 3, .path = 4}, false},
    [SYS_renameat2] = {qs_on_rename, {.fd2 = 1, .path2 = 2, .fd = 3, .path = 4, .flags = 5}, false},
    [SYS_linkat] = {qs_on_link, {.fd2 = 1, .path2 = 2, .fd = 3, .path = 4, .flags = 5}, false},
#ifdef SYS_open
    [SYS_mkdir] = {qs_on_mkdir, {.path = 1, .rest = 2}, false},
    [SYS_mknod] = {qs_on_mknod, {.path = 1, .rest = 2}, false},
    [SYS_symlink] = {qs_on_symlink, {.path2 = 1, .path = 2}, false},
    [SYS_unlink] = {qs_on_unlink, {.path = 1}, false},
    [SYS_rmdir] = {qs_on_unlink, {.path = 1, .fixed_flags = AT_REMOVEDIR}, false},
    [SYS_rename] = {qs_on_rename, {.path2 = 1, .path = 2}, false},
    [SYS_link] = {qs_on_link, {.path2 = 1, .path = 2}, false},
#endif

    /* In attributes.c. */
    [SYS_truncate] = {qs_on_truncate, {.path = 1, .rest = 2}, false},
    [SYS_fchmod] = {qs_on_chmod, {.fd = 1, .rest = 2}, false},
    [SYS_fchmodat] = {qs_on_chmod, {.fd = 1, .path = 2, .rest = 3}, false},
    [SYS_fchmodat2] = {qs_on_chmod, {.fd = 1, .path = 2, .rest = 3, .flags = 4}, false},
    [SYS_fchown] = {qs_on_chown, {.fd = 1, .rest = 2}, false},
    [SYS_fchownat] = {qs_on_chown, {.fd = 1, .path = 2, .rest = 3, .flags = 5}, false},
    [SYS_utimensat] = {qs_on_times, {.fd = 1, .path = 2, .rest = 3, .flags = 4}, false},
    [SYS_setxattr] = {qs_on_xattr, {.path = 1, .rest = 2}, false},
    [SYS_lsetxattr] = {qs_on_xattr, {.path = 1, .rest = 2, NOFOLLOW}, false},
    [SYS_fsetxattr] = {qs_on_xattr, {.fd = 1, .rest = 2}, false},
    [SYS_removexattr] = {qs_on_xattr, {.path = 1, .rest = 2}, false},
    [SYS_lremovexattr] = {qs_on_xattr, {.path = 1, .rest = 2, NOFOLLOW}, false},
    [SYS_fremovexattr] = {qs_on_xattr, {.fd = 1, .rest = 2}, false},
    [SYS_ioctl] = {qs_on_file_ioctl, {.fd = 1, .rest = 2}, true},
#ifdef SYS_open
    [SYS_chmod] = {qs_on_chmod, {.path = 1, .rest = 2}, false},
    [SYS_chown] = {qs_on_chown, {.path = 1, .rest = 2}, false},
    [SYS_lchown] = {qs_on_chown, {.path = 1, .rest = 2, NOFOLLOW}, false},
    [SYS_utime] = {qs_on_times, {.path = 1, .rest = 2}, false},
    [SYS_utimes] = {qs_on_times, {.path = 1, .rest = 2}, false},
    [SYS_futimesat] = {qs_on_times, {.fd = 1, .path = 2, .rest = 3}, false},
#endif

    /* In linked_caches.c. */
    [SYS_newfstatat] = {qs_on_stat, {.path = 2, .rest = 3}, true},
    [SYS_statx] = {qs_on_statx, {.path = 2, .rest = 4}, true},
    [SYS_faccessat] = {qs_on_access, {.path = 2, .rest = 3}, true},
    [SYS_faccessat2] = {qs_on_access, {.path = 2, .rest = 3}, true},
#ifdef SYS_open
    [SYS_stat] = {qs_on_stat, {.path = 1, .rest = 2}, true},
    [SYS_lstat] = {qs_on_stat, {.path = 1, .rest = 2}, true},
    [SYS_access] = {qs_on_access, {.path = 1, .rest = 2}, true},
#endif

    /* In sockets.c. */
    [SYS_socket] = {qs_on_socket, {0}, true},
    [SYS_bind] = {qs_on_bind, {0}, false},
    [SYS_listen] = {qs_on_listen, {0}, true},
    [SYS_connect] = {qs_on_connect, {0}, false},

    /* In send.c. */
    [SYS_clone] = {qs_on_shared_descriptors, {0}, true},
    [SYS_sendto] = {qs_on_send, {0}, true},
    [SYS_sendmsg] = {qs_on_send, {0}, true},
    [SYS_sendmmsg] = {qs_on_send, {0}, true},

    /* In processes.c. `rest` is the process that is acted on. */
    [SYS_execve] = {qs_on_exec, {.path = 1}, true},
    [SYS_execveat] = {qs_on_exec, {.fd = 1, .path = 2, .flags = 5}, true},
    [SYS_sched_setaffinity] = {qs_on_affinity, {.rest = 1}, true},
    [SYS_kill] = {qs_on_process, {.rest = 1}, true},
    [SYS_tkill] = {qs_on_process, {.rest = 1}, true},
    [SYS_tgkill] = {qs_on_process, {.rest = 1}, true},
    [SYS_rt_sigqueueinfo] = {qs_on_process, {.rest = 1}, true},
    [SYS_rt_tgsigqueueinfo] = {qs_on_process, {.rest = 1}, true},
    [SYS_prlimit64] = {qs_on_process, {.rest = 1}, true},
    [SYS_sched_setscheduler] = {qs_on_process, {.rest = 1}, true},
    [SYS_sched_setparam] = {qs_on_process, {.rest = 1}, true},
    [SYS_sched_setattr] = {qs_on_process, {.rest = 1}, true},
    [SYS_setpriority] = {qs_on_process, {.rest = 2}, true},
    [SYS_ioprio_set] = {qs_on_process, {.rest = 2}, true},
    [SYS_fcntl] = {qs_on_process, {.rest = 3}, true},
};

static const route *route_of(int number) {
  return number >= 0 && (size_t)number < QS_COUNT(routes) && routes[number].handler
             ? &routes[number]
             : NULL;
}

bool qs_broker_always_takes(int call) {
  return route_of(call) && !route_of(call)->optional;
}

static void answer(const qs_call *call, long result) {
  struct seccomp_notif_resp response = {.id = call->request.id};
  if (result == QS_CONTINUE)
    response.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
  else if (result < 0)
    response.error = (int)result;
  else
    response.val = result;
  TEMP_FAILURE_RETRY(ioctl(call->broker->setup.listener, SECCOMP_IOCTL_NOTIF_SEND, &response));
}

/* The caller installs a descriptor itself, so the kernel wakes it and then us, each on whatever
 * core is idle. That costs several times the rest of the call. Holding both to this core meanwhile
 * avoids it, and the caller cannot notice: it runs no code of its own until it is answered. */
static long add_on_this_core(const qs_call *call, struct seccomp_notif_addfd *gift) {
  const qs_broker *broker = call->broker;
  pid_t task = call->proc_view.task;
  cpu_set_t theirs, here;
  int core = sched_getcpu();
  CPU_ZERO(&here);
  bool held = broker->shares_core && core >= 0 && core < CPU_SETSIZE &&
              sched_getaffinity(task, sizeof theirs, &theirs) == 0 && CPU_ISSET(core, &theirs);
  if (held) {
    CPU_SET(core, &here);
    sched_setaffinity(0, sizeof here, &here);
    sched_setaffinity(task, sizeof here, &here);
  }
  long result = qs_result(ioctl(broker->setup.listener, SECCOMP_IOCTL_NOTIF_ADDFD, gift));
  if (held) {
    sched_setaffinity(task, sizeof theirs, &theirs);
    sched_setaffinity(0, sizeof broker->own_cores, &broker->own_cores);
  }
  return result;
}

long qs_give_descriptor(qs_call *call, int fd, int number, bool close_on_exec, bool runnable) {
  assert(fd >= 0);
  struct seccomp_notif_addfd gift = {call->request.id, number < 0 ? 0 : SECCOMP_ADDFD_FLAG_SETFD,
                                     (uint32_t)fd, number < 0 ? 0 : (uint32_t)number,
                                     close_on_exec ? O_CLOEXEC : 0};
  long result = -EINVAL; /* as from a kernel that cannot give and answer in one step */
  qs_unlock(call);
  /* While our copy is open, exec of the file fails with ETXTBSY: close it before answering. A
   * new file outside is mounted before that. */
  if (!runnable && !call->outside && !call->broker->shares_core) {
    gift.flags |= SECCOMP_ADDFD_FLAG_SEND;
    result = ioctl(call->broker->setup.listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift) < 0
                 ? -errno
                 : QS_ANSWERED;
    gift.flags &= ~SECCOMP_ADDFD_FLAG_SEND;
  }
  if (result == -EINVAL) result = add_on_this_core(call, &gift);
  close(fd);
  return result;
}

static void handle_once(void *context) {
  qs_call *call = context;
  const route *found = route_of(call->request.data.nr);
  call->layout = found ? &found->layout : NULL;
  call->handles_hooks = call->needs_folder = call->needs_vacancy = false;
  qs_place_init(&call->place, &call->proc_view);
  qs_place_init(&call->other, &call->proc_view);
  call->result = found ? found->handler(call) : -ENOSYS;
  qs_unlock(call);
  qs_stop_tracking(call);
  qs_place_close(&call->place);
  qs_place_close(&call->other);
}

static void serve(qs_call *call) {
  call->proc_view.task = (pid_t)call->request.pid;
  call->dns_stream = -1;
  call->needed.count = 0;
  call->outside = false;
  for (bool again = true; again;) {
    call->runs_again = false;
    call->check = (qs_check){.guard = &call->broker->guard};
    if (call->outside)
      qs_handle_outside(call, handle_once);
    else
      handle_once(call);
    again = call->runs_again || qs_reconsider(call, &call->result);
    qs_arena_free(&call->check.arena);
  }
  if (call->result != QS_ANSWERED) answer(call, call->result);
  if (call->dns_stream >= 0) qs_serve_dns_stream(call);
}

/* One thread waits for calls: the kernel would wake every waiter for each. Others are added while
 * that one is held up, and leave when they find another waiting. */
static void *take_calls(void *argument) {
  qs_call *call = argument;
  qs_broker *broker = call->broker;
  for (unsigned none = 0;; none = 0) {
    memset(&call->request, 0, sizeof call->request);
    if (ioctl(broker->setup.listener, SECCOMP_IOCTL_NOTIF_RECV, &call->request) != 0) {
      /* The caller gave up; or no process is left, and then the supervisor is about to end. */
      struct pollfd state = {broker->setup.listener, 0, 0};
      if (poll(&state, 1, 0) > 0 && state.revents & POLLHUP) pause();
      continue;
    }
    broker->idle_threads--;
    broker->calls_taken++;
    serve(call);
    if (!atomic_compare_exchange_strong(&broker->idle_threads, &none, 1)) break;
  }
  qs_forget_callers(call);
  free(call);
  broker->threads--;
  return NULL;
}

static bool add_thread(qs_broker *broker) {
  pthread_attr_t attributes;
  pthread_t thread;
  unsigned none = 0;
  if (broker->threads >= MOST_THREADS ||
      !atomic_compare_exchange_strong(&broker->idle_threads, &none, 1))
    return false;
  qs_call *call = calloc(1, sizeof *call);
  errno = ENOMEM;
  broker->threads++;
  if (call) {
    call->broker = broker;
    call->proc_view.own_fds = broker->own_fds;
    pthread_attr_init(&attributes);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_attr_setstacksize(&attributes, STACK_BYTES);
    errno = pthread_create(&thread, &attributes, take_calls, call);
    pthread_attr_destroy(&attributes);
    if (errno == 0) return true;
  }
  free(call);
  broker->threads--;
  broker->idle_threads--;
  return false;
}

void qs_may_block(qs_call *call) {
  qs_unlock(call);
  /* An unconfined thread must start none. qs_broker_look adds one if the call takes long. */
  if (!qs_is_unconfined()) add_thread(call->broker);
}

/* The caller waits for us where only SIGKILL reaches it, so its other signals are ours to notice.
 * Returns the result that hands one to it, or 0. */
static long interruption(qs_call *call) {
  char status[4096];
  if (ioctl(call->broker->setup.listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->request.id) != 0 ||
      qs_caller_status(call, status, sizeof status) != 0)
    return -EINTR;
  uint64_t open = ~qs_number_after(status, "\nSigBlk:", 16);
  bool shared = qs_number_after(status, "\nShdPnd:", 16) & open;
  bool first = qs_number_after(status, "\nTgid:", 10) == call->request.pid;
  /* The kernel offers a process's signal to its first thread before any other. */
  return qs_number_after(status, "\nSigPnd:", 16) & open || (shared && first) ? -QS_ERESTARTSYS : 0;
}

long qs_wait_for(qs_call *call, long (*attempt)(void *context), void *context) {
  struct sigevent wake = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = WAKE_SIGNAL};
  const struct itimerspec every = {{0, WAKE_NS}, {0, WAKE_NS}};
  sigset_t signals;
  timer_t timer;
  long result;
  qs_may_block(call);
  wake._sigev_un._tid = gettid();
  if (timer_create(CLOCK_MONOTONIC, &wake, &timer) != 0) return -ENOMEM;
  timer_settime(timer, 0, &every, NULL);
  sigemptyset(&signals);
  sigaddset(&signals, WAKE_SIGNAL);
  pthread_sigmask(SIG_UNBLOCK, &signals, NULL);
  while ((result = attempt(context)) == -EINTR && (result = interruption(call)) == 0) continue;
  timer_delete(timer);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  return result;
}

static void do_nothing(int signal) {
  (void)signal;
}

qs_broker *qs_broker_start(const qs_broker_setup *setup, qs_error *err) {
  struct sigaction wake = {.sa_handler = do_nothing};
  struct stat root = {0};
  qs_broker *broker = calloc(1, sizeof *broker);
  if (!broker) {
    qs_fail_memory(err);
    return NULL;
  }
  broker->setup = *setup;
  qs_history *history = qs_history_map(setup->fds[QS_FD_HISTORY]);
  qs_guard_init(&broker->guard, &setup->spec->policy, history);
  broker->network = broker->policy = broker->guard.policy;
  qs_tree_lock_init(&broker->lock, setup->fds[QS_FD_TREE_LOCK]);
  pthread_mutex_init(&broker->mutex, NULL);
  pthread_mutex_init(&broker->redirect_mutex, NULL);
  for (size_t i = 0; i < QS_COUNT(broker->redirect_listeners); i++)
    broker->redirect_listeners[i] = -1;
  pthread_rwlock_init(&broker->umask_lock, NULL);
  umask(broker->umask = 022);
  for (size_t i = 0; i < QS_MOST_CHECKED; i++) broker->checked[i].fd = -1;
  for (size_t i = 0; i < QS_MOST_KEPT_SOCKETS; i++) broker->kept[i].fd = -1;
  broker->has_terminal = setup->terminal >= 0;
  if (setup->terminal >= 0) qs_own_pty(broker, setup->terminal);
  /* Runs us on the caller's core, which makes a call several times faster. From Linux 6.6. */
  broker->shares_core = ioctl(setup->listener, SECCOMP_IOCTL_NOTIF_SET_FLAGS,
                              SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP) == 0 &&
                        sched_getaffinity(0, sizeof broker->own_cores, &broker->own_cores) == 0;
  sigaddset(&wake.sa_mask, WAKE_SIGNAL);
  sigprocmask(SIG_BLOCK, &wake.sa_mask, NULL);
  broker->own_fds = open("/proc/self/fd", O_PATH | O_DIRECTORY | O_CLOEXEC);
  broker->session_memory = qs_session_memory_map(setup->fds[QS_FD_SESSION_MEMORY]);
  if (broker->own_fds >= 0 && broker->session_memory && history && stat("/", &root) == 0 &&
      sigaction(WAKE_SIGNAL, &wake, NULL) == 0) {
    broker->root_device = root.st_dev;
    if (add_thread(broker)) return broker;
  }
  qs_fail_errno(err, "could not start the broker");
  qs_guard_free(&broker->guard);
  free(broker);
  return NULL;
}

void qs_broker_set_network(qs_broker *broker, qs_reader rules) {
  static const qs_policy off = {0};
  pthread_mutex_lock(&broker->mutex);
  qs_policy *changed = qs_arena_alloc(&broker->arena, sizeof *changed);
  if (changed) qs_network_rules_get(&rules, &broker->arena, changed);
  broker->network = changed ? changed : &off;
  pthread_mutex_unlock(&broker->mutex);
}

uint64_t qs_broker_look(qs_broker *broker) {
  unsigned taken = broker->calls_taken;
  if (atomic_exchange(&broker->calls_seen, taken) == taken) add_thread(broker);
  return qs_tally_shared_memory(broker, false) + qs_tally_hooks(broker);
}

void qs_broker_stop(qs_broker *broker) {
  qs_tree_lock_cancel(&broker->lock);
  qs_tally_shared_memory(broker, true);
  qs_report_hooks(broker);
}
