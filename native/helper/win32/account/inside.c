/* The two roles that run as an account, which launcher.h describes. */
#include <stdlib.h>
#include <string.h>

#include "helper/win32/account/launcher.h"
#include "helper/win32/roles.h"
#include "ipc/protocol.h"
#include "os/win32/pipes.h"

int qs_logon_main(const char *user) {
  qs_arena arena = {0};
  qs_identity identity = {0};
  qs_error err;
  HANDLE control = GetStdHandle(STD_INPUT_HANDLE), launcher = NULL;
  qs_launch launch = {.program = qs_own_program(&arena),
                      .flags = DETACHED_PROCESS,
                      .extra = control,
                      .no_streams = true};
  launch.line = qs_arena_format(&arena, "\"%s\" launcher %llu", launch.program,
                                (unsigned long long)(uintptr_t)control);
  if (qs_is_user_sid(user) ? qs_identity_as_account(&identity, &arena, user, &err)
                           : qs_fail(&err, QS_EXECUTION_FAILED, "the user's SID is not one")) {
    /* The launcher is outside the commands' jobs, so they may not open it, though they own it. Nor
     * may they open this process, whose whole token outlasts it while a service holds its handle.
     */
    identity.access = qs_parse_access(
        &arena, qs_arena_format(&arena, "D:(A;;GA;;;SY)(A;;GA;;;%s)(A;;RC;;;OW)", user));
    if (identity.access &&
        SetKernelObjectSecurity(GetCurrentProcess(), DACL_SECURITY_INFORMATION, identity.access))
      launcher = qs_spawn_as(&identity, launch);
    if (!launcher) qs_fail_win32(&err, "could not start the account's launcher");
  }
  if (!launcher) qs_send_failure(control, &err);
  return !(launcher && qs_send_number(control, QS_STARTED, GetProcessId(launcher)));
}

typedef struct {
  HANDLE handles[QS_ORDER_HANDLES];
  qs_buffer frame;
} task;

static void free_task(task *t) {
  for (int i = 0; i < QS_ORDER_HANDLES; i++) qs_close(&t->handles[i]);
  qs_buffer_free(&t->frame);
  free(t);
}

static HANDLE start_stub(qs_arena *arena, task *t, qs_terminal *terminal, qs_error *err) {
  qs_reader in;
  qs_frame_open(t->frame.data, &in);
  qs_stub_order order = {.line = t->handles[QS_ORDER_LINE], .job = t->handles[QS_ORDER_JOB]};
  order.relay = qs_get_text(&in);
  order.first_port = (unsigned)qs_get_number(&in);
  order.cols = (unsigned)qs_get_number(&in);
  order.rows = (unsigned)qs_get_number(&in);
  order.terminal = qs_get_number(&in);
  memcpy(order.streams, t->handles + QS_ORDER_STREAMS, sizeof order.streams);
  HANDLE stub = qs_serve_stub_order(arena, NULL, (qs_launch){.program = qs_own_program(arena)},
                                    &order, terminal, err);
  memcpy(t->handles + QS_ORDER_STREAMS, order.streams, sizeof order.streams);
  for (int i = QS_ORDER_LINE; i < QS_ORDER_HANDLES; i++) qs_close(&t->handles[i]);
  return stub;
}

static unsigned __stdcall run_task(void *argument) {
  task *t = argument;
  qs_arena arena = {0};
  qs_terminal terminal = {0};
  qs_reader size;
  qs_error err;
  HANDLE answers = t->handles[QS_ORDER_ANSWERS], stub = start_stub(&arena, t, &terminal, &err);
  if (!stub) qs_send_failure(answers, &err);
  if (stub && qs_send_number(answers, QS_STARTED, (uintptr_t)stub)) {
    while (qs_receive_frame(answers, &t->frame, INFINITE) &&
           qs_frame_open(t->frame.data, &size) == QS_RESIZE) {
      unsigned cols = (unsigned)qs_get_number(&size);
      qs_terminal_resize(&terminal, cols, (unsigned)qs_get_number(&size));
    }
  }
  qs_terminal_close(&terminal);
  qs_close(&stub);
  qs_arena_free(&arena);
  free_task(t);
  return 0;
}

int qs_launcher_main(HANDLE control) {
  for (task *t; (t = calloc(1, sizeof *t)) != NULL;) {
    bool taken = qs_read_exactly(control, t->handles, sizeof t->handles, INFINITE) &&
                 qs_receive_frame(control, &t->frame, INFINITE);
    HANDLE thread = taken ? qs_start_thread(run_task, t) : NULL;
    if (!thread) free_task(t);
    qs_close(&thread);
    if (!taken) return 0;
  }
  return 1;
}
