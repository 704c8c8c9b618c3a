#include "os/win32/pipes.h"

#include "ipc/protocol.h"

enum { PIPE_BYTES = 65536, PIECE = 1 << 20, PATIENCE_MS = 10000 };

/* With one instance, which is ours at once, nobody else can connect. */
bool qs_make_pipe(HANDLE *ours, HANDLE *theirs, DWORD access) {
  const DWORD both = GENERIC_READ | GENERIC_WRITE;
  qs_arena arena = {0};
  const wchar_t *name =
      qs_wide(&arena, qs_arena_format(&arena, "\\\\.\\pipe\\qiming-%s", qs_random_name(&arena)));
  HANDLE server = CreateNamedPipeW(
      name, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | FILE_FLAG_FIRST_PIPE_INSTANCE,
      PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS, 1, PIPE_BYTES, PIPE_BYTES, 0, NULL);
  HANDLE client =
      server == INVALID_HANDLE_VALUE
          ? server
          : CreateFileW(name, access | FILE_READ_ATTRIBUTES | FILE_WRITE_ATTRIBUTES, 0, NULL,
                        OPEN_EXISTING, access == both ? FILE_FLAG_OVERLAPPED : 0, NULL);
  DWORD cause = GetLastError();
  qs_arena_free(&arena);
  *ours = server == INVALID_HANDLE_VALUE ? NULL : server;
  *theirs = client == INVALID_HANDLE_VALUE ? NULL : client;
  if (!*theirs) qs_close(ours);
  SetLastError(cause);
  return *theirs != NULL;
}

bool qs_finish_call(HANDLE file, OVERLAPPED *call, BOOL done, HANDLE stop, DWORD timeout_ms,
                    DWORD *count) {
  const HANDLE events[] = {call->hEvent, stop};
  if (!done && GetLastError() != ERROR_IO_PENDING) return false;
  if (!done && WaitForMultipleObjects(stop ? 2 : 1, events, FALSE, timeout_ms) != WAIT_OBJECT_0)
    CancelIoEx(file, call);
  return GetOverlappedResult(file, call, count, TRUE);
}

static size_t transfer(HANDLE pipe, bool write, void *bytes, size_t size, DWORD timeout_ms) {
  HANDLE event = CreateEventW(NULL, TRUE, FALSE, NULL);
  /* The low bit keeps the result out of a completion port, such as libuv's. */
  OVERLAPPED call = {.hEvent = (HANDLE)((uintptr_t)event | 1)};
  DWORD count = 0, most = size < PIECE ? (DWORD)size : PIECE;
  bool moved = event && qs_finish_call(pipe, &call,
                                       write ? WriteFile(pipe, bytes, most, NULL, &call)
                                             : ReadFile(pipe, bytes, most, NULL, &call),
                                       NULL, timeout_ms, &count);
  qs_close(&event);
  return moved ? count : 0;
}

static bool transfer_all(HANDLE pipe, bool write, char *bytes, size_t length, DWORD timeout_ms) {
  for (size_t done = 0, count; done < length; done += count)
    if ((count = transfer(pipe, write, bytes + done, length - done, timeout_ms)) == 0) return false;
  return true;
}

size_t qs_read_some(HANDLE pipe, void *bytes, size_t size, DWORD timeout_ms) {
  return transfer(pipe, false, bytes, size, timeout_ms);
}

bool qs_read_exactly(HANDLE pipe, void *bytes, size_t length, DWORD timeout_ms) {
  return transfer_all(pipe, false, bytes, length, timeout_ms);
}

bool qs_write_all(HANDLE pipe, const void *bytes, size_t length, DWORD timeout_ms) {
  return transfer_all(pipe, true, (char *)bytes, length, timeout_ms);
}

bool qs_send_frame(HANDLE pipe, const qs_buffer *frame, DWORD timeout_ms) {
  SetLastError(ERROR_NOT_ENOUGH_MEMORY);
  return !frame->failed && qs_write_all(pipe, frame->data, frame->length, timeout_ms);
}

static bool fill_to(HANDLE pipe, qs_buffer *frame, size_t size, DWORD timeout_ms) {
  if (size < frame->length || !qs_buffer_reserve(frame, size - frame->length) ||
      !qs_read_exactly(pipe, frame->data + frame->length, size - frame->length, timeout_ms))
    return false;
  frame->length = size;
  return true;
}

bool qs_finish_frame(HANDLE pipe, qs_buffer *frame, DWORD timeout_ms) {
  return fill_to(pipe, frame, QS_FRAME_HEADER, timeout_ms) &&
         fill_to(pipe, frame, qs_frame_size(frame->data), timeout_ms);
}

bool qs_receive_frame(HANDLE pipe, qs_buffer *frame, DWORD timeout_ms) {
  qs_buffer_truncate(frame, 0);
  return qs_finish_frame(pipe, frame, timeout_ms);
}

bool qs_send_number(HANDLE pipe, uint32_t type, uint64_t number) {
  qs_buffer frame = {0};
  qs_frame_begin(&frame, type);
  qs_put_number(&frame, number);
  qs_frame_end(&frame, 0);
  bool sent = qs_send_frame(pipe, &frame, PATIENCE_MS);
  qs_buffer_free(&frame);
  return sent;
}

void qs_send_failure(HANDLE pipe, const qs_error *err) {
  qs_buffer frame = {0};
  qs_put_failure(&frame, err, false);
  qs_send_frame(pipe, &frame, PATIENCE_MS);
  qs_buffer_free(&frame);
}
