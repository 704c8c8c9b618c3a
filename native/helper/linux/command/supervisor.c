/* One command from before its start to after its end. Where it has namespaces of its own this is
 * process 1 there, so the command cannot signal it, and its end is the end of them all. */
#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/linux/broker/broker.h"
#include "helper/linux/command/app_wait.h"
#include "helper/linux/command/child.h"
#include "helper/linux/command/confine.h"
#include "helper/linux/command/gateway_client.h"
#include "helper/linux/command/monitor.h"
#include "helper/linux/roles.h"
#include "helper/posix/terminal.h"
#include "os/posix/io.h"

enum { OUTPUT_WAIT_MS = 250, CUT_ATTEMPTS = 50 };

typedef struct {
  qs_arena arena;
  qs_spec spec;
  int *fds;
  int launcher_alive, exits, reports;
  int link; /* -1 once there is nothing to read from it */
  pid_t child;
  qs_monitor monitor;
  qs_terminal terminal;
  qs_recorder recorder;
  qs_questions questions;
  qs_command_checkpoint checkpoint;
  unsigned cuts_due;
  qs_app_wait app_wait;
  qs_broker *broker;

  bool unwatched;    /* it was ended because its limits could no longer be kept */
  bool starting;     /* the child has read the host's request, so the channel is ours to read */
  bool over;         /* the loop is to end */
  bool abandoned;    /* and nobody is to be told */
  uint64_t deadline; /* as qs_now_us; 0 for none */
  qs_ending ending;
  int status;
  bool exited, jobs_ended;       /* the child ended by itself; and left processes running */
  bool keeps_jobs, script_ended; /* see QS_SCRIPT_END */
} supervisor;

static bool prepare(supervisor *s, unsigned serial, bool own_namespaces, bool *stale,
                    qs_error *err) {
  int *fds = s->fds, listener;
  qs_child_plan plan = {&s->spec, fds, own_namespaces, NULL, -1, -1, {0}, NULL};
  unsigned proxy_port;
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  s->exits = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
  if (s->exits < 0 || prctl(PR_SET_CHILD_SUBREAPER, 1) != 0)
    return qs_fail_errno(err, "could not watch the command");
  if (!qs_checkpoint_init(&s->checkpoint, &s->spec, &s->recorder, fds[QS_FD_LIFE]))
    return qs_fail_memory(err);
  plan.label = s->checkpoint.label;
  if (own_namespaces && !qs_mount_private(&s->spec, &s->monitor.own_shm, err)) return false;
  if (!s->spec.direct && !qs_confine_supervisor(&s->spec, &plan.landlock, stale, err)) return false;
  if (!qs_open_command_proxy(&s->spec, s->link, &s->arena, &plan.variables, &proxy_port, err))
    return false;
  if (s->spec.terminal) {
    if (!qs_terminal_open(&s->terminal, fds[QS_FD_STDIN], fds[QS_FD_STDOUT], err)) return false;
    plan.terminal = s->terminal.far_end;
  }
  qs_monitor_init(&s->monitor, serial);
  if (s->monitor.pinned) plan.cores = &s->monitor.cores;
  s->child = qs_start_child(&plan, &s->reports, &listener, err);
  if (s->child < 0) return false;
  qs_close(&plan.landlock);
  qs_close_all(fds + QS_FD_CGROUP, QS_FD_JOIN_CPU - QS_FD_CGROUP + 1);
  if (!s->spec.terminal) qs_close(&fds[QS_FD_STDIN]);
  if (!s->spec.features.broker) return true;

  qs_broker_setup setup = {&s->spec, &s->recorder,  &s->questions, &s->checkpoint, fds,
                           listener, plan.terminal, plan.cores,    proxy_port};
  s->broker = qs_broker_start(&setup, err);
  return s->broker != NULL;
}

static void finish_with(supervisor *s, qs_ending ending) {
  if (!s->over) s->ending = ending;
  s->over = true;
}

static void abandon(supervisor *s) {
  s->over = s->abandoned = true;
}

static void lose_sight(supervisor *s) {
  s->over = s->unwatched = true;
}

static void take_report(supervisor *s) {
  qs_child_report report;
  bool reported = TEMP_FAILURE_RETRY(read(s->reports, &report, sizeof report)) == sizeof report;
  if (reported && report.step == QS_CHILD_STARTING) {
    s->starting = true;
    s->keeps_jobs = report.keeps_jobs;
    if (report.timeout_ms) s->deadline = qs_now_us() + report.timeout_ms * 1000;
    qs_monitor_start(&s->monitor);
    return;
  }
  qs_close(&s->reports);
  if (reported) qs_send_failure(s->fds[QS_FD_CHANNEL], &report.error, false);
  if (reported || !s->starting) {
    abandon(s);
    return;
  }
  qs_recorder_signal(&s->recorder, QS_STARTED);
}

static void send_signal(const supervisor *s, int number) {
  pid_t foreground = s->spec.terminal ? tcgetpgrp(s->terminal.master) : -1;
  if (foreground > 1 && foreground != s->child) kill(-foreground, number);
  kill(-s->child, number);
}

static void take_order(supervisor *s) {
  qs_buffer frame = {0};
  qs_reader request;
  if (!qs_receive_frame(s->fds[QS_FD_CHANNEL], &frame, NULL, 0)) {
    abandon(s);
  } else {
    uint32_t type = qs_frame_open(frame.data, &request);
    if (type == QS_NETWORK_RULES && s->broker) qs_broker_set_network(s->broker, request);
    unsigned first = (unsigned)qs_get_number(&request), second = (unsigned)qs_get_number(&request);
    if (type == QS_SIGNAL) send_signal(s, (int)first);
    if (type == QS_RESIZE && s->spec.terminal) qs_terminal_resize(&s->terminal, first, second);
    if (type == QS_ANSWER) qs_take_answer(&s->questions, first, second);
    if (type == QS_CUT) s->cuts_due++;
    if (type == QS_STOP) finish_with(s, QS_STOPPED);
  }
  qs_buffer_free(&frame);
}

/* A container's output and messages travel apart, so the output has to leave first. */
static void await_output_taken(const supervisor *s) {
  int waited = 0, unread;
  for (int i = QS_FD_STDOUT; i <= QS_FD_STDOUT + 1; i++)
    while (ioctl(s->fds[i], FIONREAD, &unread) == 0 && unread > 0 && waited++ < OUTPUT_WAIT_MS)
      usleep(1000);
}

/* Reports the shell's exit and lifts the timeout. Returns false if the command is to end instead.
 */
static bool keep_jobs(supervisor *s) {
  qs_buffer frame = {0};
  qs_end end = {.exit_code = WEXITSTATUS(s->status)};
  if (!s->keeps_jobs || !s->exited || !qs_has_running_jobs() ||
      qs_monitor_finish(&s->monitor, &end.cpu_ms) != QS_EXITED)
    return false;
  end.peak_memory = s->monitor.peak_memory;
  s->script_ended = true;
  s->deadline = 0;
  if (s->link >= 0) qs_read_gateway_refusals(s->link, &s->recorder);
  for (int i = 0; i < CUT_ATTEMPTS && !qs_checkpoint_cut(&s->checkpoint); i++) continue;
  qs_frame_begin(&frame, QS_SCRIPT_END);
  qs_put_end(&frame, &end);
  qs_put_bytes(&frame, "", 0);
  qs_recorder_report(&s->recorder, s->broker != NULL, qs_is_being_written, &frame);
  qs_frame_end(&frame, 0);
  await_output_taken(s);
  qs_recorder_send(&s->recorder, &frame);
  bool sent = !frame.failed;
  qs_buffer_free(&frame);
  return sent;
}

static void reap(supervisor *s) {
  struct signalfd_siginfo ignored;
  int status;
  pid_t pid;
  if (read(s->exits, &ignored, sizeof ignored) < 0) return;
  while ((pid = waitpid(-1, &status, WNOHANG | __WALL)) > 0) {
    if (pid != s->child || s->script_ended) continue;
    s->status = status;
    s->exited = !s->over && WIFEXITED(status);
    if (!keep_jobs(s)) finish_with(s, QS_EXITED);
  }
  if (pid < 0 && s->script_ended) finish_with(s, QS_EXITED);
}

/* Does what is due, and returns the milliseconds until the next thing is; -1 for never. */
static int keep_time(supervisor *s) {
  if (!s->starting) return -1;
  if (s->cuts_due > 0 && qs_checkpoint_cut(&s->checkpoint))
    for (; s->cuts_due > 0; s->cuts_due--) qs_recorder_signal(&s->recorder, QS_CUT);
  uint64_t now = qs_now_us();
  if (s->deadline && (now >= s->monitor.next_look || now >= s->deadline))
    qs_app_wait_look(&s->app_wait, &s->recorder, s->fds + QS_FD_STDOUT, now);
  uint64_t excused = qs_time_spent_asking(&s->questions) + s->app_wait.total_us;
  uint64_t deadline = s->deadline ? s->deadline + excused : 0;
  if (deadline && now >= deadline) finish_with(s, QS_OUT_OF_TIME);
  if (now >= s->monitor.next_look && !s->over) {
    qs_ending breach = qs_monitor_look(&s->monitor, s->broker ? qs_broker_look(s->broker) : 0);
    if (breach != QS_EXITED) finish_with(s, breach);
    if (s->monitor.blind && !s->over) lose_sight(s);
    qs_checkpoint_look(&s->checkpoint);
  }
  uint64_t next = s->monitor.next_look;
  if (deadline && deadline < next) next = deadline;
  return s->over || s->cuts_due > 0 || next < now ? 0 : (int)((next - now + 999) / 1000);
}

static void watch(supervisor *s) {
  enum { REPORTS, EXITS, ORDERS, LAUNCHER, LINK, TERMINAL, POLLS = TERMINAL + QS_TERMINAL_POLLS };
  for (int wait = -1; !s->over; wait = keep_time(s)) {
    /* The child's exit and the host's orders wait until the child has said all that it will. */
    bool running = s->reports < 0, unsent = qs_recorder_flush(&s->recorder, false);
    struct pollfd polls[POLLS] = {{s->reports, POLLIN, 0},
                                  {running ? s->exits : -1, POLLIN, 0},
                                  {s->fds[QS_FD_CHANNEL],
                                   (short)((running ? POLLIN : POLLRDHUP) | (unsent ? POLLOUT : 0)),
                                   0},
                                  {s->launcher_alive, POLLIN, 0},
                                  {s->link, POLLIN, 0}};
    bool relaying = s->spec.terminal && running;
    if (relaying) qs_terminal_wants(&s->terminal, polls + TERMINAL);
    int ready = poll(polls, relaying ? POLLS : TERMINAL, wait);
    if (ready < 0 && errno != EINTR) lose_sight(s);
    if (ready <= 0) continue;
    if (relaying) qs_terminal_move(&s->terminal, polls + TERMINAL);
    if (polls[REPORTS].revents) take_report(s);
    if (polls[LINK].revents && !qs_read_gateway_refusals(s->link, &s->recorder)) s->link = -1;
    if (polls[EXITS].revents) reap(s);
    if (polls[ORDERS].revents & ~POLLOUT && !s->over) (running ? take_order : abandon)(s);
    if (polls[LAUNCHER].revents) abandon(s);
  }
}

static void report_end(supervisor *s) {
  qs_buffer frame = {0};
  uint64_t cpu_ms;
  qs_ending breach = qs_monitor_finish(&s->monitor, &cpu_ms);
  /* A limit that the kernel holds can end the child before it has said a word. */
  if (s->abandoned && breach == QS_EXITED) return;
  int signal = WIFSIGNALED(s->status) ? WTERMSIG(s->status) : 0;
  if (s->spec.terminal) qs_terminal_drain(&s->terminal);
  if (s->link >= 0) qs_read_gateway_refusals(s->link, &s->recorder);
  qs_recorder_flush(&s->recorder, true);
  qs_frame_begin(&frame, QS_END);
  qs_put_end(&frame, &(qs_end){s->ending == QS_EXITED ? breach : s->ending,
                               signal ? 128 + signal : WEXITSTATUS(s->status), signal, cpu_ms,
                               s->monitor.peak_memory, s->monitor.peak_tasks, s->monitor.held,
                               s->jobs_ended});
  qs_put_bytes(&frame, s->terminal.shown.data, s->terminal.shown.length);
  qs_recorder_finish(&s->recorder, s->broker != NULL, &frame);
  qs_frame_end(&frame, 0);
  qs_send_frame(s->fds[QS_FD_CHANNEL], &frame, NULL, 0);
  qs_buffer_free(&frame);
}

int qs_supervisor_main(qs_reader request, int *fds, int launcher_alive, bool own_namespaces) {
  static supervisor s; /* the broker's threads use it until the process ends */
  qs_error err;
  bool stale = false;
  qs_reader spec = qs_get_bytes(&request);
  s.fds = fds;
  s.launcher_alive = launcher_alive;
  qs_recorder_init(&s.recorder, fds[QS_FD_CHANNEL]);
  bool ready = qs_spec_get(&spec, &s.arena, &s.spec) || qs_fail_memory(&err);
  if (ready) qs_policy_index(&s.arena, &s.spec.policy);
  qs_questions_init(&s.questions, &s.recorder);
  s.link = fds[QS_FD_LINK];
  s.spec.policy.answers = &s.questions;
  if (s.spec.asks) s.spec.policy.approved = qs_write_is_approved;
  s.monitor.limits = s.spec.policy.limits;
  s.monitor.held = (unsigned)qs_get_number(&request);
  s.monitor.fds = fds;
  ready = ready && prepare(&s, (unsigned)qs_get_number(&request), own_namespaces, &stale, &err);
  if (ready)
    watch(&s);
  else
    qs_send_failure(fds[QS_FD_CHANNEL], &err, stale);
  s.jobs_ended = s.exited && !s.keeps_jobs && qs_has_running_jobs();
  qs_end_tree(&s.child, &s.status);
  if (s.broker) {
    qs_broker_stop(s.broker);
    qs_checkpoint_finish(&s.checkpoint);
  }
  if (s.unwatched) {
    qs_fail(&err, QS_EXECUTION_FAILED,
            "the command was ended because the sandbox had no descriptors or memory left to watch "
            "it with. Check `ulimit -n`, and that the command leaves its parent's limits alone.");
    qs_recorder_flush(&s.recorder, true);
    qs_send_failure(fds[QS_FD_CHANNEL], &err, false);
  } else if (ready) {
    report_end(&s);
  }
  return 0;
}
