#include "helper/win32/exec_stub.h"

#include <string.h>

#include "base/text.h"
#include "helper/win32/relay.h"
#include "helper/win32/roles.h"
#include "ipc/protocol.h"
#include "os/win32/pipes.h"
#include "os/win32/spawn.h"

enum { EXIT_MS = 50 };

/* A handler, unlike ignoring, is not inherited. */
static BOOL WINAPI leave_to_command(DWORD event) {
  return event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
}

static unsigned __stdcall pass_signals(void *control) {
  qs_buffer frame = {0};
  qs_reader order;
  while (qs_receive_frame(control, &frame, INFINITE) &&
         qs_frame_open(frame.data, &order) == QS_SIGNAL)
    GenerateConsoleCtrlEvent((DWORD)qs_get_number(&order), 0);
  return 0;
}

static bool open_proxy(qs_arena *arena, const char *pipe, unsigned first_port, unsigned *port,
                       qs_error *err) {
  static qs_relay relay;
  if (qs_equal(pipe, "-")) return true;
  relay =
      (qs_relay){.pipe = qs_wide(arena, pipe), .listener = qs_listen_on_loopback(first_port, port)};
  return (relay.listener != INVALID_SOCKET && qs_start_thread(qs_relay_run, &relay)) ||
         qs_fail_win32(err, "could not open the command's proxy");
}

static HANDLE open_console(const wchar_t *name) {
  HANDLE console = CreateFileW(name, GENERIC_READ | GENERIC_WRITE,
                               FILE_SHARE_READ | FILE_SHARE_WRITE, NULL, OPEN_EXISTING, 0, NULL);
  return console == INVALID_HANDLE_VALUE ? NULL : console;
}

static bool start(qs_arena *arena, qs_reader order, PROCESS_INFORMATION *process, bool *stays,
                  qs_error *err) {
  static const DWORD streams[] = {STD_INPUT_HANDLE, STD_OUTPUT_HANDLE, STD_ERROR_HANDLE};
  qs_launch launch = {.program = qs_get_text(&order)};
  launch.line = qs_get_text(&order);
  launch.cwd = qs_get_text(&order);
  qs_strings environment = qs_get_strings(&order, arena);
  launch.environment = &environment;
  *stays = qs_get_number(&order);
  /* On a terminal the command inherits the console's own. Wine leaves those to be opened. */
  for (size_t i = 0; i < QS_COUNT(streams); i++) {
    HANDLE own = GetStdHandle(streams[i]);
    if (!own) own = launch.streams[i] = open_console(i == 0 ? L"CONIN$" : L"CONOUT$");
    if (GetFileType(own) == FILE_TYPE_PIPE) launch.streams[i] = own;
  }
  if (order.failed || arena->failed) return qs_fail_memory(err);
  if (!qs_spawn(&launch, process))
    return qs_fail_win32(
        err,
        GetLastError() == ERROR_FILENAME_EXCED_RANGE
            ? "could not start %s: its arguments may hold 32,767 characters"
        : GetLastError() == ERROR_DIRECTORY
            ? "could not start %s: its cwd must be a folder, of 258 characters at most"
            : "could not start %s",
        launch.program);
  for (size_t i = 0; i < QS_COUNT(streams); i++) qs_close(&launch.streams[i]);
  return true;
}

int qs_exec_stub_main(HANDLE control, const char *relay, unsigned first_port) {
  qs_arena arena = {0};
  qs_buffer frame = {0};
  PROCESS_INFORMATION process = {0};
  qs_reader order;
  qs_error err;
  unsigned port = 0;
  DWORD code = 1;
  SetConsoleCtrlHandler(NULL, FALSE);
  SetConsoleCtrlHandler(leave_to_command, TRUE);
  SetConsoleCP(CP_UTF8);
  SetConsoleOutputCP(CP_UTF8);
  bool stays = false, started = open_proxy(&arena, relay, first_port, &port, &err);
  if (started) {
    if (!qs_send_number(control, QS_STARTED, port) || !qs_receive_frame(control, &frame, INFINITE))
      return 0; /* the host had no use for this slot */
    qs_frame_open(frame.data, &order);
    started = start(&arena, order, &process, &stays, &err);
  }
  if (!started) {
    qs_send_failure(control, &err);
    return 1;
  }
  qs_send_number(control, QS_STARTED, process.dwProcessId);
  qs_start_thread(pass_signals, control);
  /* Jobs that outlive the shell still need the proxy. The end of the Job Object ends this. */
  if (stays) Sleep(INFINITE);
  WaitForSingleObject(process.hProcess, INFINITE);
  GetExitCodeProcess(process.hProcess, &code);
  return (int)code;
}

HANDLE qs_serve_stub_order(qs_arena *arena, const qs_identity *identity, qs_launch launch,
                           qs_stub_order *order, qs_terminal *terminal, qs_error *err) {
  PROCESS_INFORMATION process = {0};
  if (order->terminal && !qs_terminal_open(terminal, order->cols, order->rows, &order->streams[0],
                                           &order->streams[1], err))
    return NULL;
  if (!order->terminal) memcpy(launch.streams, order->streams, sizeof launch.streams);
  launch.flags = order->terminal ? 0 : CREATE_NO_WINDOW;
  launch.no_streams = true;
  launch.terminal = terminal->console;
  launch.job = order->job;
  launch.extra = order->line;
  launch.line =
      qs_arena_format(arena, "\"%s\" exec-stub %llu %s %u", launch.program,
                      (unsigned long long)(uintptr_t)order->line, order->relay, order->first_port);
  HANDLE stub = identity                      ? qs_spawn_as(identity, launch)
                : qs_spawn(&launch, &process) ? process.hProcess
                                              : NULL;
  qs_close(&process.hThread);
  if (!stub) qs_fail_win32(err, "could not start %s inside the sandbox", launch.program);
  return stub;
}

bool qs_await_started(HANDLE line, HANDLE process, uint64_t *number, qs_error *err) {
  qs_buffer frame = {0};
  qs_reader body;
  DWORD code = 0;
  uint32_t type =
      qs_receive_frame(line, &frame, QS_STUB_MS) ? qs_frame_open(frame.data, &body) : QS_STOP;
  if (type == QS_STARTED) {
    *number = qs_get_number(&body);
  } else if (type == QS_FAILED) {
    qs_get_error(&body, err);
  } else {
    WaitForSingleObject(process, EXIT_MS);
    GetExitCodeProcess(process, &code);
    qs_fail(err, QS_EXECUTION_FAILED,
            "the helper inside the sandbox did not answer (its code is 0x%lx)", code);
  }
  qs_buffer_free(&frame);
  return type == QS_STARTED;
}

int qs_expose_main(const char *pipe, unsigned port) {
  qs_arena arena = {0};
  return (int)qs_relay_run(
      &(qs_relay){.pipe = qs_wide(&arena, pipe), .listener = INVALID_SOCKET, .port = port});
}
