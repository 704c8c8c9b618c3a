/* One command from before its start to after its end, on a thread of the session helper. */
#include <string.h>

#include "base/text.h"
#include "helper/win32/account/reclaim.h"
#include "helper/win32/exec_stub.h"
#include "helper/win32/job.h"
#include "helper/win32/program.h"
#include "helper/win32/relay.h"
#include "helper/win32/session_helper.h"
#include "helper/win32/terminal.h"
#include "ipc/proxy_only_orders.h"
#include "ipc/refusals.h"
#include "os/win32/pipes.h"
#include "policy/path.h"
#include "policy/programs.h"
#include "policy/windows_path.h"
#include "protocols/handshake.h"

enum { ORDER_MS = 10000, LOOK_MS = 50, CLOSE_LOOK_MS = 2 };

/* As Node numbers them on Windows. */
enum { INTERRUPT = 2, KILL = 9, BREAK = 21, RESIZED = 28 };

typedef struct {
  qs_arena arena;
  qs_session_helper *session;
  HANDLE *handles;
  qs_order order;
  qs_win32_plan plan;
  qs_identity identity;
  qs_lease *lease;      /* in place of `identity` and `terminal`, for a command of an account */
  HANDLE launcher_line; /* see qs_launcher_start_stub */
  qs_job job;
  qs_terminal terminal;
  qs_relay relay;
  HANDLE relaying, exec_stub, line, script;
  const char *script_path;
  unsigned proxy_port;
  HANDLE shell; /* the first process, if its jobs are to be kept: see QS_SCRIPT_END */
  bool script_ended;
  qs_refusals refusals;

  bool over, abandoned;
  ULONGLONG deadline; /* 0 for none */
  qs_end end;
} supervisor;

/* ---- Ahead of the command ---- */

static bool read_plan(supervisor *s, qs_reader *order, qs_error *err) {
  if (!qs_get_order(order, &s->arena, &s->order)) return qs_fail_memory(err);
  if (s->order.direct) return true;
  s->plan = qs_get_win32_plan(&s->order.plan, &s->arena);
  if (s->order.plan.failed || s->arena.failed) return qs_fail_memory(err);
  return !s->plan.refusal[0] || qs_fail(err, QS_INVALID_CONFIG, "%s", s->plan.refusal);
}

static bool make_identity(supervisor *s, qs_error *err) {
  qs_strings capabilities = {0}, restricting = {0};
  qs_session_helper *session = s->session;
  PSID package = NULL;
  if (s->plan.way == QS_AS_ACCOUNT)
    return (s->lease = qs_lease_enter(&session->leases, session->helper, &s->order.policy, &s->plan,
                                      err)) != NULL;
  return (s->plan.way != QS_IN_CONTAINER ||
          (package = qs_container_sid(&session->container, err)) != NULL) &&
         qs_apply_aces(&session->journal, &s->plan, &s->arena, &capabilities, &restricting, err) &&
         qs_identity_make(&s->identity, &s->arena, package, capabilities, &restricting, err);
}

static bool serve_proxy(supervisor *s, const char *pipe, qs_error *err) {
  s->relay = (qs_relay){.pipe = qs_wide(&s->arena, pipe),
                        .listener = INVALID_SOCKET,
                        .port = s->order.proxy_port,
                        .access = (s->lease ? &s->lease->identity : &s->identity)->access,
                        .stop = CreateEventW(NULL, TRUE, FALSE, NULL)};
  if (s->relay.stop && qs_relay_serve(&s->relay))
    s->relaying = qs_start_thread(qs_relay_run, &s->relay);
  return s->relaying || qs_fail_win32(err, "could not open the command's proxy");
}

static bool start_here(supervisor *s, qs_stub_order *order, qs_error *err) {
  qs_launch launch = {.program = s->session->helper, .environment = &s->session->environment};
  s->exec_stub = qs_serve_stub_order(&s->arena, s->order.direct ? NULL : &s->identity, launch,
                                     order, &s->terminal, err);
  return s->exec_stub != NULL;
}

static bool start_exec_stub(supervisor *s, const char *pipe, unsigned cols, unsigned rows,
                            qs_error *err) {
  qs_stub_order order = {.job = s->job.handle,
                         .relay = pipe,
                         .first_port = s->lease ? s->lease->account.first_port : 0,
                         .terminal = s->order.terminal,
                         .cols = cols,
                         .rows = rows};
  for (int i = 0; i < 3; i++) {
    order.streams[i] = s->handles[QS_STDIN + i];
    s->handles[QS_STDIN + i] = NULL;
  }
  bool started = (qs_make_pipe(&s->line, &order.line, GENERIC_READ | GENERIC_WRITE) ||
                  qs_fail_win32(err, "could not make the command's pipes")) &&
                 (s->lease ? qs_launcher_start_stub(&s->lease->launcher, &order, &s->launcher_line,
                                                    &s->exec_stub, err)
                           : start_here(s, &order, err));
  qs_close(&order.line);
  for (int i = 0; i < 3; i++) qs_close(&order.streams[i]);
  return started;
}

static bool prepare(supervisor *s, unsigned cols, unsigned rows, qs_error *err) {
  const char *pipe = s->order.proxy_port ? qs_relay_name(&s->arena) : "-";
  uint64_t port = 0;
  bool ready = (s->order.direct || make_identity(s, err)) && qs_job_open(&s->job, err) &&
               (!s->order.proxy_port || serve_proxy(s, pipe, err)) &&
               start_exec_stub(s, pipe, cols, rows, err) &&
               qs_await_started(s->line, s->exec_stub, &port, err) &&
               qs_job_limit(&s->job, &s->order.policy.limits, err);
  s->proxy_port = (uint16_t)port;
  return ready;
}

/* ---- The start ---- */

/* It is in TEMP, where the session's other commands may write, so it stays open to deny them. */
static bool write_script(supervisor *s, const qs_windows_command *command, qs_error *err) {
  const char *path = qs_from_windows(&s->arena, command->file);
  size_t length = strlen(command->file_text);
  HANDLE file = qs_open_entry(path, GENERIC_WRITE, 0, CREATE_NEW);
  qs_buffer found = {0};
  if (file) s->script_path = path;
  bool wrote = file && qs_write_file(file, command->file_text, length);
  qs_close(&file);
  /* A shell cannot open a file that is open for writing, so it is opened again and read back. */
  if (wrote) s->script = qs_open_entry(path, GENERIC_READ, FILE_SHARE_READ, OPEN_EXISTING);
  bool same = s->script && qs_read_all(s->script, &found, length) && found.length == length &&
              memcmp(found.data, command->file_text, length) == 0;
  qs_buffer_free(&found);
  return same || qs_fail_win32(err, "could not write the script %s", command->file);
}

static bool launch(supervisor *s, qs_start start, qs_error *err) {
  qs_arena *arena = &s->arena;
  qs_strings environment = {0};
  qs_windows_command command;
  qs_buffer frame = {0};
  uint64_t id = 0;
  if (!qs_choose_command(arena, s->order.direct ? NULL : &s->order.policy, &start, &command, err) ||
      (command.file && !write_script(s, &command, err)))
    return false;
  if (s->lease)
    qs_strings_add(arena, &environment,
                   qs_arena_format(arena, "QIMING_LOCAL_PORTS=%u-%u", s->lease->account.first_port,
                                   s->lease->account.last_port));
  for (size_t i = 0; i < start.environment.count; i++)
    qs_strings_add(arena, &environment, start.environment.items[i]);
  if (s->proxy_port)
    qs_add_proxy_variables(arena, s->order.proxy_password, s->proxy_port, true, &environment);
  qs_frame_begin(&frame, QS_START);
  qs_put_text(&frame, command.program);
  qs_put_text(&frame, command.line);
  qs_put_text(&frame, qs_to_windows(arena, start.cwd));
  qs_put_strings(&frame, &environment);
  qs_put_number(&frame, start.keeps_jobs);
  qs_frame_end(&frame, 0);
  frame.failed = frame.failed || arena->failed;
  if (start.timeout_ms) s->deadline = GetTickCount64() + start.timeout_ms;
  bool started = (qs_send_frame(s->line, &frame, QS_STUB_MS) ||
                  qs_fail_win32(err, "the command's process died before it could start")) &&
                 qs_await_started(s->line, s->exec_stub, &id, err);
  s->job.first = (DWORD)id;
  qs_buffer_free(&frame);
  if (!started || !start.keeps_jobs) return started;
  s->shell = OpenProcess(SYNCHRONIZE | PROCESS_QUERY_LIMITED_INFORMATION, FALSE, s->job.first);
  return s->shell || qs_fail_win32(err, "could not watch the shell");
}

/* ---- While it runs ---- */

static void finish_with(supervisor *s, qs_ending ending, unsigned signal) {
  if (!s->over) s->end = (qs_end){.ending = ending, .exit_code = 128 + signal, .signal = signal};
  s->over = true;
}

/* Windows has two signals for a console. Any other ends the command, as it does in Node. */
static void send_signal(supervisor *s, unsigned signal) {
  if (signal == INTERRUPT || signal == BREAK)
    qs_send_number(s->line, QS_SIGNAL, signal == BREAK ? CTRL_BREAK_EVENT : CTRL_C_EVENT);
  else if (signal != RESIZED)
    finish_with(s, QS_EXITED, signal);
}

static void take_order(supervisor *s, const qs_buffer *frame) {
  qs_reader order;
  uint32_t type = qs_frame_open(frame->data, &order);
  unsigned first = (unsigned)qs_get_number(&order), second = (unsigned)qs_get_number(&order);
  if (type == QS_SIGNAL) send_signal(s, first);
  if (type == QS_RESIZE) qs_terminal_resize(&s->terminal, first, second);
  if (type == QS_RESIZE && s->launcher_line) qs_send_frame(s->launcher_line, frame, ORDER_MS);
  if (type == QS_STOP) finish_with(s, QS_STOPPED, KILL);
}

static void check_process(void *context, DWORD id) {
  supervisor *s = context;
  qs_arena arena = {0};
  wchar_t image[4096];
  DWORD size = QS_COUNT(image);
  BOOL ours = FALSE;
  HANDLE process =
      id == s->job.first
          ? NULL
          : OpenProcess(PROCESS_QUERY_LIMITED_INFORMATION | PROCESS_TERMINATE, FALSE, id);
  /* Its id may be another process's by now. */
  if (process && IsProcessInJob(process, s->job.handle, &ours) && ours &&
      QueryFullProcessImageNameW(process, 0, image, &size)) {
    const char *shown = qs_narrow(&arena, image, -1), *path = qs_from_windows(&arena, shown);
    bool console = qs_ends_with(qs_tidy(&arena, path), "/system32/conhost.exe") &&
                   !qs_may_write(&s->order.policy, path).allowed;
    const char *rule = console ? NULL : qs_image_refusal(&arena, &s->order.policy, path);
    if (rule && TerminateProcess(process, 126))
      qs_refusals_add(&s->refusals, QS_OP_EXEC, shown, rule);
  }
  qs_close(&process);
  qs_arena_free(&arena);
}

static void take_exit(supervisor *s) {
  DWORD code = 1;
  GetExitCodeProcess(s->shell ? s->shell : s->exec_stub, &code);
  if (code == STATUS_CONTROL_C_EXIT) finish_with(s, QS_EXITED, INTERRUPT);
  if (s->over) return;
  bool jobs = qs_job_has_leftovers(&s->job, s->shell != NULL);
  s->end = (qs_end){.exit_code = code, .jobs_ended = jobs && !s->shell};
  s->over = !jobs || !s->shell || s->script_ended;
  if (s->over) return;
  s->script_ended = true;
  s->deadline = 0;
  qs_put_plain_end(&s->refusals.frames, QS_SCRIPT_END, &s->end, &(qs_buffer){0},
                   s->refusals.truncated);
}

/* Once the script has ended, refusals are passed on as they come, and the last job ends the watch.
 */
static void watch_jobs(supervisor *s) {
  qs_buffer *frames = &s->refusals.frames;
  if (frames->length > 0 && !qs_send_frame(s->handles[QS_CHANNEL], frames, INFINITE))
    s->over = s->abandoned = true;
  qs_buffer_truncate(frames, 0);
  if (!qs_job_has_leftovers(&s->job, true)) s->over = true;
}

static void watch(supervisor *s) {
  HANDLE channel = s->handles[QS_CHANNEL];
  OVERLAPPED reading = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
  HANDLE events[] = {s->shell ? s->shell : s->exec_stub, reading.hEvent, s->session->closing};
  bool checks_programs = qs_has_program_rules(&s->order.policy), pending = false;
  qs_buffer frame = {0};
  char first;
  DWORD got;
  while (!s->over) {
    pending = pending || (reading.hEvent && (ReadFile(channel, &first, 1, NULL, &reading) ||
                                             GetLastError() == ERROR_IO_PENDING));
    DWORD woken = pending ? WaitForMultipleObjects(QS_COUNT(events), events, FALSE,
                                                   checks_programs ? CLOSE_LOOK_MS : LOOK_MS)
                          : WAIT_FAILED;
    qs_ending breach = qs_job_look(&s->job, checks_programs ? check_process : NULL, s);
    if (breach != QS_EXITED) finish_with(s, breach, KILL);
    if (woken == WAIT_OBJECT_0) {
      take_exit(s);
      events[0] = s->exec_stub;
    } else if (woken == WAIT_OBJECT_0 + 1) {
      pending = false;
      qs_buffer_truncate(&frame, 0);
      qs_buffer_add(&frame, &first, 1);
      if (GetOverlappedResult(channel, &reading, &got, FALSE) &&
          qs_finish_frame(channel, &frame, ORDER_MS))
        take_order(s, &frame);
      else
        s->over = s->abandoned = true;
    } else if (woken != WAIT_TIMEOUT) {
      s->over = s->abandoned = true;
    }
    if (s->script_ended && !s->over) watch_jobs(s);
    if (s->deadline && GetTickCount64() >= s->deadline) finish_with(s, QS_OUT_OF_TIME, KILL);
  }
  if (pending) {
    CancelIoEx(channel, &reading);
    GetOverlappedResult(channel, &reading, &got, TRUE);
  }
  qs_close(&reading.hEvent);
  qs_buffer_free(&frame);
}

static void clear_up(supervisor *s) {
  qs_job_end(&s->job, &s->end);
  qs_terminal_close(&s->terminal);
  qs_launcher_end_stub(&s->launcher_line);
  if (s->lease) qs_reclaim_repositories(&s->order.policy);
  if (s->relaying && SetEvent(s->relay.stop)) WaitForSingleObject(s->relaying, INFINITE);
  HANDLE *handles[] = {&s->relaying, &s->relay.stop, &s->relay.waiting, &s->exec_stub,
                       &s->line,     &s->script,     &s->shell};
  for (size_t i = 0; i < QS_COUNT(handles); i++) qs_close(handles[i]);
  if (s->script_path) DeleteFileW(qs_long_path(&s->arena, s->script_path));
  qs_identity_free(&s->identity);
  if (s->lease) qs_lease_leave(s->lease);
}

void qs_supervise(qs_session_helper *session, qs_reader order, HANDLE *handles) {
  supervisor s = {.session = session, .handles = handles};
  HANDLE channel = handles[QS_CHANNEL];
  qs_buffer frame = {0};
  qs_error err = {.code = QS_OK};
  bool planned = read_plan(&s, &order, &err);
  /* A console is made only at the start, at its size: resizing one draws it anew. And a slot that
   * may never be used must not hold an account to its rules. */
  bool ahead = !s.order.terminal && s.plan.way != QS_AS_ACCOUNT;
  /* A host that has no use for the slot closes it, and is told nothing. */
  bool ran = planned && (!ahead || prepare(&s, 0, 0, &err)) &&
             qs_receive_frame(channel, &frame, INFINITE) &&
             qs_frame_open(frame.data, &order) == QS_START;
  if (ran) {
    qs_start start = qs_get_start(&order, &s.arena);
    ran = ((!order.failed && start.argv.count > 0) || qs_fail_memory(&err)) &&
          (ahead || prepare(&s, (unsigned)start.cols, (unsigned)start.rows, &err)) &&
          launch(&s, start, &err);
  }
  if (ran && qs_send_number(channel, QS_STARTED, 0)) watch(&s);
  clear_up(&s);
  if (!ran && err.code != QS_OK) qs_send_failure(channel, &err);
  if (s.over && !s.abandoned) {
    qs_put_plain_end(&s.refusals.frames, QS_END, &s.end, &(qs_buffer){0}, s.refusals.truncated);
    qs_send_frame(channel, &s.refusals.frames, INFINITE);
  }
  qs_refusals_free(&s.refusals);
  qs_buffer_free(&frame);
  qs_arena_free(&s.arena);
}
