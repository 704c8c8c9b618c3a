/* The host's end of a session's helper, and of its slots. A slot's descriptors are those of Node's
 * own C runtime, which may not be ours, so they are reached through libuv. */
#include <stdlib.h>
#include <uv.h>

#include "backends/proxy_only/system.h"
#include "os/win32/pipes.h"
#include "os/win32/spawn.h"

/* Taking ACEs back from a large tree is slow. Past this the session helper goes on alone. */
enum { CLOSE_WAIT_MS = 15000, ORDER_WAIT_MS = 10000 };

struct qs_session_helper {
  HANDLE process, control;
};

qs_session_helper *qs_session_helper_start(const char *program, const qs_buffer *first,
                                           qs_error *err) {
  qs_arena arena = {0};
  PROCESS_INFORMATION started = {0};
  qs_launch launch = {.program = program, .no_streams = true};
  qs_session_helper *helper = calloc(1, sizeof *helper);
  if (helper && qs_make_pipe(&helper->control, &launch.extra, GENERIC_READ | GENERIC_WRITE) &&
      qs_send_frame(helper->control, first, ORDER_WAIT_MS)) {
    launch.line = qs_arena_format(&arena, "\"%s\" session-helper %llu", program,
                                  (unsigned long long)(uintptr_t)launch.extra);
    /* It must outlive the app to clear up, also where the app is in a job that ends with it. */
    launch.flags = DETACHED_PROCESS | CREATE_BREAKAWAY_FROM_JOB;
    if (!qs_spawn(&launch, &started) && GetLastError() == ERROR_ACCESS_DENIED) {
      launch.flags = DETACHED_PROCESS;
      qs_spawn(&launch, &started);
    }
  }
  if (helper && started.hProcess) {
    helper->process = started.hProcess;
  } else {
    qs_fail_win32(err, "could not start the sandbox's helper %s", program);
    if (helper) qs_close(&helper->control);
    free(helper);
    helper = NULL;
  }
  qs_close(&started.hThread);
  qs_close(&launch.extra);
  qs_arena_free(&arena);
  return helper;
}

bool qs_session_helper_is_alive(const qs_session_helper *helper) {
  return WaitForSingleObject(helper->process, 0) == WAIT_TIMEOUT;
}

/* Gives `*theirs` as the session helper's own handle. */
static bool make_end(const qs_session_helper *helper, int *fd, DWORD access, HANDLE *theirs) {
  HANDLE ours, other;
  if (!qs_make_pipe(&ours, &other, access)) return false;
  if ((*fd = uv_open_osfhandle(ours)) < 0) {
    qs_close(&ours);
    qs_close(&other);
    SetLastError(ERROR_TOO_MANY_OPEN_FILES);
    return false;
  }
  return DuplicateHandle(GetCurrentProcess(), other, helper->process, theirs, 0, FALSE,
                         DUPLICATE_SAME_ACCESS | DUPLICATE_CLOSE_SOURCE);
}

/* The handles go before the frame. */
bool qs_session_helper_order(qs_session_helper *helper, const qs_buffer *order, qs_slot *slot,
                             qs_error *err) {
  static const DWORD access[QS_SLOT_FDS] = {GENERIC_READ | GENERIC_WRITE, GENERIC_READ,
                                            GENERIC_WRITE, GENERIC_WRITE};
  HANDLE theirs[QS_SLOT_FDS] = {NULL};
  for (int i = 0; i < QS_SLOT_FDS; i++) {
    if (make_end(helper, &slot->fds[i], access[i], &theirs[i])) continue;
    qs_fail_win32(err, "could not make the command's pipes");
    while (i-- > 0)
      DuplicateHandle(helper->process, theirs[i], NULL, NULL, 0, FALSE, DUPLICATE_CLOSE_SOURCE);
    return false;
  }
  if (qs_write_all(helper->control, theirs, sizeof theirs, ORDER_WAIT_MS) &&
      qs_send_frame(helper->control, order, ORDER_WAIT_MS))
    return true;
  qs_fail_win32(err, "the sandbox's helper did not take the command");
  TerminateProcess(helper->process, 1); /* half an order may be on its way */
  WaitForSingleObject(helper->process, ORDER_WAIT_MS);
  return false;
}

void qs_session_helper_end(qs_session_helper *helper) {
  qs_close(&helper->control);
  WaitForSingleObject(helper->process, CLOSE_WAIT_MS);
  qs_close(&helper->process);
  free(helper);
}

bool qs_slot_send(const qs_slot *slot, const qs_buffer *frame) {
  return qs_send_frame(uv_get_osfhandle(slot->fds[QS_SLOT_CHANNEL]), frame, ORDER_WAIT_MS);
}

bool qs_slot_receive(const qs_slot *slot, qs_buffer *frame, int timeout_ms) {
  return qs_receive_frame(uv_get_osfhandle(slot->fds[QS_SLOT_CHANNEL]), frame, (DWORD)timeout_ms);
}

bool qs_backend_slot_is_alive(const qs_slot *slot) {
  DWORD waiting;
  return PeekNamedPipe(uv_get_osfhandle(slot->fds[QS_SLOT_CHANNEL]), NULL, 0, NULL, &waiting,
                       NULL) &&
         waiting == 0;
}

void qs_backend_slot_close(qs_slot *slot) {
  for (int i = 0; i < QS_SLOT_FDS; i++) {
    uv_fs_t request;
    if (slot->fds[i] < 0) continue;
    uv_fs_close(NULL, &request, slot->fds[i], NULL);
    uv_fs_req_cleanup(&request);
    slot->fds[i] = -1;
  }
}

/* libuv waits with a read of no bytes, which takes nothing from ours. */
size_t qs_backend_read_ready(int fd, char *bytes, size_t size) {
  DWORD waiting = 0;
  HANDLE pipe = fd < 0 ? NULL : uv_get_osfhandle(fd);
  return pipe && PeekNamedPipe(pipe, NULL, 0, NULL, &waiting, NULL) && waiting > 0
             ? qs_read_some(pipe, bytes, size, 0)
             : 0;
}
