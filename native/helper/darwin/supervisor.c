/* One command from before its start to after its end. Its profile lets it signal nothing outside
 * its own sandbox, so it cannot reach this process. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/darwin/denials.h"
#include "helper/darwin/entry.h"
#include "helper/darwin/git_watch.h"
#include "helper/darwin/monitor.h"
#include "helper/posix/terminal.h"
#include "os/posix/io.h"
#include "plans/darwin.h"
#include "policy/strength.h"

/* The log is a moment behind. Only a command that failed waits for it. */
enum { LOG_DELAY_US = 100000 };

typedef struct {
  qs_arena arena;
  qs_slot_ends *slot;
  qs_order order;
  qs_exec_stub exec_stub;
  unsigned features;        /* see plans/darwin.h */
  qs_conditions conditions; /* those of the stub */
  qs_git_watch git;
  qs_tree tree;
  qs_monitor monitor;
  qs_terminal terminal;
  qs_buffer log_lines;
  qs_refusals refusals;
  bool marked; /* the system tells its processes by their mark */

  bool over, abandoned, unwatched, jobs_ended;
  bool keeps_jobs, script_ended; /* see QS_SCRIPT_END */
  uint64_t deadline;             /* as qs_now_us; 0 for none */
  qs_ending ending;
} supervisor;

static int exits[2]; /* a byte for each SIGCHLD */

static void on_child(int signal) {
  (void)signal;
  int cause = errno;
  while (write(exits[1], "", 1) < 0 && errno == EINTR) continue;
  errno = cause;
}

/* As poll, which on macOS does not work with terminals. */
static bool wait_for(struct pollfd *polls, size_t count, uint64_t microseconds) {
  struct timeval patience = {(time_t)(microseconds / 1000000),
                             (suseconds_t)(microseconds % 1000000)};
  fd_set sets[2];
  int highest = -1;
  FD_ZERO(&sets[0]);
  FD_ZERO(&sets[1]);
  for (struct pollfd *p = polls; p < polls + count; p++) {
    if (p->fd >= 0) FD_SET(p->fd, &sets[p->events == POLLOUT]);
    if (p->fd > highest) highest = p->fd;
  }
  int ready = select(highest + 1, &sets[0], &sets[1], NULL, &patience);
  for (struct pollfd *p = polls; p < polls + count; p++)
    p->revents =
        (short)(ready > 0 && p->fd >= 0 && FD_ISSET(p->fd, &sets[p->events == POLLOUT]) ? p->events
                                                                                        : 0);
  return ready >= 0 || errno == EINTR;
}

static void end_stub(supervisor *s, int *status, struct rusage *usage) {
  if (!s->exec_stub.pid) return;
  kill(-s->exec_stub.pid, SIGKILL);
  TEMP_FAILURE_RETRY(wait4(s->exec_stub.pid, status, 0, usage));
  qs_close(&s->exec_stub.line);
  s->exec_stub.pid = 0;
}

/* Makes sure of a stub whose profile fits the host as it is now. One that was made ahead serves
 * unless a server has come or gone since. */
static bool fit_stub(supervisor *s, bool git_by_name, qs_error *err) {
  qs_conditions now = {qs_survey_loopback(&s->order, s->features, s->slot->session_mark),
                       git_by_name};
  const qs_loopback_rules *had = &s->conditions.loopback;
  bool fits = s->exec_stub.pid && git_by_name == s->conditions.git_by_name &&
              !now.loopback.rules.failed && !now.loopback.closed.failed &&
              qs_buffer_equal(&now.loopback.rules, &had->rules) &&
              qs_buffer_equal(&now.loopback.closed, &had->closed);
  qs_loopback_rules_free(&s->conditions.loopback);
  s->conditions = now;
  if (fits) return true;
  end_stub(s, NULL, NULL);
  int terminal = s->order.terminal ? s->terminal.far_end : -1;
  if (qs_start_exec_stub(s->slot, &s->order, &s->conditions, terminal, &s->exec_stub, err))
    return true;
  end_stub(s, NULL, NULL);
  return false;
}

static bool ensure_stub(supervisor *s, bool git_by_name, qs_error *err) {
  if (!fit_stub(s, git_by_name, err)) {
    /* Seatbelt may have ignored the denial of a port. */
    if (!(s->features & QS_SEATBELT_ALL_PORTS)) return false;
    s->features &= ~QS_SEATBELT_ALL_PORTS;
    if (!fit_stub(s, git_by_name, err)) return false;
  }
  /* A mark that this process seemed to have too would end the user's other programs. */
  s->marked = !s->order.direct && qs_has_mark(s->exec_stub.pid, s->slot->mark) &&
              !qs_has_mark(getpid(), s->slot->mark);
  s->tree = (qs_tree){.mark = s->marked ? s->slot->mark : NULL, .root = s->exec_stub.pid};
  return true;
}

static bool prepare(supervisor *s, qs_error *err) {
  struct sigaction action = {.sa_handler = on_child, .sa_flags = SA_RESTART | SA_NOCLDSTOP};
  int *fds = s->slot->fds;
  if (!qs_pipe(exits) || fcntl(exits[1], F_SETFL, O_NONBLOCK) != 0 ||
      sigaction(SIGCHLD, &action, NULL) != 0)
    return qs_fail_errno(err, "could not watch the command");
  if (s->order.terminal &&
      !qs_terminal_open(&s->terminal, fds[QS_FD_STDIN], fds[QS_FD_STDOUT], err))
    return false;
  s->monitor.limits = s->order.policy.limits;
  qs_reader plan = s->order.plan;
  if (!s->order.direct) s->features = (unsigned)qs_get_number(&plan);
  /* No stub is made ahead for a terminal, which macOS revokes if that stub has to be replaced, nor
   * for a command that is waiting already. */
  return s->order.terminal || qs_wait_readable(fds[QS_FD_CHANNEL], 0) || ensure_stub(s, false, err);
}

static bool launch(supervisor *s, qs_start wanted, qs_error *err) {
  if (!ensure_stub(s, !qs_git_watch_begin(&s->git), err)) return false;
  if (!s->order.terminal) qs_close_all(s->slot->fds + QS_FD_STDIN, 3);
  if (wanted.timeout_ms) s->deadline = qs_now_us() + wanted.timeout_ms * 1000;
  if (!qs_tree_begin(&s->tree))
    return qs_fail(err, QS_EXECUTION_FAILED, "could not list processes");
  return qs_start_command(s->slot, &s->order, &s->exec_stub, wanted, err);
}

/* Leaves `err` at QS_OK if the host had no use for this slot. */
static bool start(supervisor *s, qs_error *err) {
  int channel = s->slot->fds[QS_FD_CHANNEL];
  qs_buffer frame = {0};
  qs_reader order;
  err->code = QS_OK;
  bool started =
      qs_receive_frame(channel, &frame, NULL, 0) && qs_frame_open(frame.data, &order) == QS_START;
  if (started) {
    qs_start wanted = qs_get_start(&order, &s->arena);
    if (s->order.terminal)
      qs_terminal_resize(&s->terminal, (unsigned)wanted.cols, (unsigned)wanted.rows);
    s->keeps_jobs = wanted.keeps_jobs;
    started = order.failed || wanted.argv.count == 0
                  ? qs_fail(err, QS_EXECUTION_FAILED, "could not read the command")
                  : launch(s, wanted, err);
  }
  if (started) {
    qs_monitor_start(&s->monitor);
    qs_buffer_truncate(&frame, 0);
    qs_frame_end(&frame, qs_frame_begin(&frame, QS_STARTED));
    qs_send_frame(channel, &frame, NULL, 0);
  }
  qs_buffer_free(&frame);
  return started;
}

static void finish_with(supervisor *s, qs_ending ending) {
  if (!s->over) s->ending = ending;
  s->over = true;
}

static void send_signal(const supervisor *s, int number) {
  pid_t foreground = s->order.terminal ? tcgetpgrp(s->terminal.master) : -1;
  if (foreground > 1 && foreground != s->exec_stub.pid && getsid(foreground) == s->exec_stub.pid)
    kill(-foreground, number);
  kill(-s->exec_stub.pid, number);
}

static void take_order(supervisor *s) {
  qs_buffer frame = {0};
  qs_reader order;
  if (!qs_receive_frame(s->slot->fds[QS_FD_CHANNEL], &frame, NULL, 0)) {
    s->over = s->abandoned = true;
  } else {
    uint32_t type = qs_frame_open(frame.data, &order);
    unsigned first = (unsigned)qs_get_number(&order), second = (unsigned)qs_get_number(&order);
    if (type == QS_SIGNAL) send_signal(s, (int)first);
    if (type == QS_RESIZE && s->order.terminal) qs_terminal_resize(&s->terminal, first, second);
    if (type == QS_STOP) finish_with(s, QS_STOPPED);
  }
  qs_buffer_free(&frame);
}

/* They are sent once the shell has ended, so that a host that is busy cannot hold up the watch. */
static void take_denials(supervisor *s) {
  char piece[16384];
  int *denials = &s->slot->fds[QS_FD_DENIALS];
  ssize_t got = read(*denials, piece, sizeof piece);
  if (got > 0) {
    qs_buffer_add(&s->log_lines, piece, (size_t)got);
    qs_read_denials(&s->log_lines, s->slot->mark, &s->order, &s->refusals);
  } else {
    /* The session helper takes its closing for our end, so it stays open. */
    *denials = -1;
  }
}

static void await_denials(supervisor *s, uint64_t patience_us) {
  uint64_t until = qs_now_us() + patience_us, now;
  struct pollfd denials = {.events = POLLIN};
  do {
    now = qs_now_us();
    denials.fd = s->slot->fds[QS_FD_DENIALS];
    if (denials.fd < 0 || !wait_for(&denials, 1, until > now ? until - now : 0)) return;
    if (denials.revents) take_denials(s);
  } while (now < until + LOG_DELAY_US && (denials.revents || now < until));
}

static void send_frames(supervisor *s) {
  qs_buffer *frames = &s->refusals.frames;
  if (frames->length > 0) qs_send_frame(s->slot->fds[QS_FD_CHANNEL], frames, NULL, 0);
  qs_buffer_truncate(frames, 0);
}

/* Reports the shell's exit and lifts the timeout. Returns false if the command is to end instead.
 */
static bool keep_jobs(supervisor *s, const siginfo_t *exit) {
  if (!s->keeps_jobs || s->over || exit->si_code != CLD_EXITED || !qs_tree_has_jobs(&s->tree))
    return false;
  qs_end end = {.exit_code = (uint64_t)exit->si_status & 0xff,
                .cpu_ms = s->monitor.cpu_us / 1000,
                .peak_memory = s->monitor.peak_memory};
  s->script_ended = true;
  s->deadline = 0;
  qs_git_watch_check(&s->git);
  if (!s->order.direct) await_denials(s, end.exit_code != 0 ? LOG_DELAY_US : 0);
  qs_put_plain_end(&s->refusals.frames, QS_SCRIPT_END, &end, &(qs_buffer){0},
                   s->refusals.truncated);
  return true;
}

/* The root is not reaped yet: that keeps its pid, which names its session, from being used again.
 */
static void check_root(supervisor *s) {
  char bytes[64];
  siginfo_t info = {0};
  if (read(exits[0], bytes, sizeof bytes) > 0 && !s->script_ended &&
      waitid(P_PID, (id_t)s->exec_stub.pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
      info.si_pid &&
      (info.si_code == CLD_EXITED || info.si_code == CLD_KILLED || info.si_code == CLD_DUMPED) &&
      !keep_jobs(s, &info))
    finish_with(s, QS_EXITED);
}

/* Does what is due, and returns the microseconds until the next thing is. */
static uint64_t keep_time(supervisor *s) {
  uint64_t now = qs_now_us();
  if (s->deadline && now >= s->deadline) finish_with(s, QS_OUT_OF_TIME);
  if (now >= s->monitor.next_look && !s->over) {
    s->unwatched = !qs_tree_look(&s->tree);
    qs_ending breach = qs_monitor_look(&s->monitor, &s->tree);
    bool jobs_done =
        s->script_ended &&
        (s->tree.count == 0 || (s->tree.count == 1 && s->tree.members[0] == s->tree.root)) &&
        !qs_tree_has_jobs(&s->tree);
    if (breach != QS_EXITED || s->unwatched || jobs_done) finish_with(s, breach);
  }
  uint64_t next = s->monitor.next_look;
  if (s->deadline && s->deadline < next) next = s->deadline;
  return next > now ? next - now : 0;
}

static void watch(supervisor *s) {
  enum { EXITS, ORDERS, DENIALS, TERMINAL, POLLS = TERMINAL + QS_TERMINAL_POLLS };
  for (uint64_t wait = keep_time(s); !s->over; wait = keep_time(s)) {
    struct pollfd polls[POLLS] = {{exits[0], POLLIN, 0},
                                  {s->slot->fds[QS_FD_CHANNEL], POLLIN, 0},
                                  {s->slot->fds[QS_FD_DENIALS], POLLIN, 0}};
    if (s->order.terminal) qs_terminal_wants(&s->terminal, polls + TERMINAL);
    if (!wait_for(polls, s->order.terminal ? POLLS : TERMINAL, wait)) s->over = s->unwatched = true;
    if (s->order.terminal) qs_terminal_move(&s->terminal, polls + TERMINAL);
    if (polls[DENIALS].revents) take_denials(s);
    if (polls[EXITS].revents) check_root(s);
    if (s->script_ended) send_frames(s);
    if (polls[ORDERS].revents && !s->over) take_order(s);
  }
}

static uint64_t microseconds(struct timeval time) {
  return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

static void report_end(supervisor *s, int status, const struct rusage *usage) {
  uint64_t signal = WIFSIGNALED(status) ? (uint64_t)WTERMSIG(status) : 0;
  uint64_t reaped = microseconds(usage->ru_utime) + microseconds(usage->ru_stime);
  const qs_monitor *m = &s->monitor;
  qs_end end = {s->ending,
                signal ? 128 + signal : (uint64_t)WEXITSTATUS(status),
                signal,
                (reaped > m->cpu_us ? reaped : m->cpu_us) / 1000,
                m->peak_memory,
                m->peak_threads,
                s->marked ? 1U << QS_PROCESSES : 0,
                s->jobs_ended && !signal};
  /* One that ended before the first look. macOS gives this in bytes. */
  if (end.peak_memory == 0) end.peak_memory = (uint64_t)usage->ru_maxrss;
  if (!s->order.direct) await_denials(s, end.exit_code != 0 && !signal ? LOG_DELAY_US : 0);
  qs_put_plain_end(&s->refusals.frames, QS_END, &end, &s->terminal.shown, s->refusals.truncated);
  send_frames(s);
}

int qs_supervisor_main(qs_reader order, qs_slot_ends *slot) {
  static supervisor s;
  struct rusage usage = {0};
  int status = 0;
  qs_error err;
  s.slot = slot;
  s.git =
      (qs_git_watch){.order = &s.order, .session_folder = slot->folder, .refusals = &s.refusals};
  bool ran = (qs_get_order(&order, &s.arena, &s.order) || qs_fail_memory(&err)) &&
             prepare(&s, &err) && start(&s, &err);
  if (ran) watch(&s);
  /* The last to close a terminal waits until what it wrote has been read. */
  if (ran && s.order.terminal) qs_terminal_gather(&s.terminal);
  s.jobs_ended = ran && s.ending == QS_EXITED && !s.abandoned && qs_tree_has_jobs(&s.tree);
  if (ran) qs_tree_kill(&s.tree);
  if (ran && s.order.terminal) {
    qs_terminal_gather(&s.terminal);
    qs_close(&s.terminal.master);
  }
  end_stub(&s, &status, &usage);
  qs_remove_script(slot);
  /* This comes after a timeout, a stop and the death of the app too. */
  if (ran || s.git.open) qs_git_watch_end(&s.git);
  if (s.unwatched)
    qs_fail(&err, QS_EXECUTION_FAILED,
            "the command was ended because the sandbox could no longer list its processes.");
  if (s.unwatched || (!ran && err.code != QS_OK))
    qs_send_failure(slot->fds[QS_FD_CHANNEL], &err, false);
  else if (ran && !s.abandoned)
    report_end(&s, status, &usage);
  return 0;
}
