/* Pipes, and frames over them. Transfers block, and need a handle that was opened as overlapped. */
#ifndef QS_OS_WIN32_PIPES_H
#define QS_OS_WIN32_PIPES_H

#include "ipc/wire.h"
#include "os/win32/system.h"

/* `*ours` is overlapped. `*theirs` has `access`, and is overlapped if that is to read and write. */
bool qs_make_pipe(HANDLE *ours, HANDLE *theirs, DWORD access);

/* Finishes a call that returned `done`, unless `stop`, which may be NULL, is set or time runs out.
 */
bool qs_finish_call(HANDLE file, OVERLAPPED *call, BOOL done, HANDLE stop, DWORD timeout_ms,
                    DWORD *count);

/* Returns how many bytes came; 0 on failure. */
size_t qs_read_some(HANDLE pipe, void *bytes, size_t size, DWORD timeout_ms);
bool qs_read_exactly(HANDLE pipe, void *bytes, size_t length, DWORD timeout_ms);
bool qs_write_all(HANDLE pipe, const void *bytes, size_t length, DWORD timeout_ms);

bool qs_send_frame(HANDLE pipe, const qs_buffer *frame, DWORD timeout_ms);
bool qs_receive_frame(HANDLE pipe, qs_buffer *frame, DWORD timeout_ms);

/* As that, where the frame's first bytes are in `frame` already. */
bool qs_finish_frame(HANDLE pipe, qs_buffer *frame, DWORD timeout_ms);

/* Sends a frame that holds one number. */
bool qs_send_number(HANDLE pipe, uint32_t type, uint64_t number);
void qs_send_failure(HANDLE pipe, const qs_error *err);

#endif
