/* Pipes, and frames over them. Transfers block, and need a handle that was opened as overlapped. */
#ifndef QS_OS_WIN32_PIPES_H
#define QS_OS_WIN32_PIPES_H

#include "ipc/wire.h"
#include "os/win32/system.h"

/* Makes a pipe, whose two handles the caller closes. `*ours` is overlapped. `*theirs` has `access`,
 * and is overlapped only if that is both reading and writing. After a failure both are NULL. */
bool qs_make_pipe(HANDLE *ours, HANDLE *theirs, DWORD access);

/* Waits for an overlapped call whose result was `done`, and stores its byte count. The call is
 * cancelled if the time runs out or the event `stop`, which may be NULL, is set. Either way it is
 * over on return. */
bool qs_finish_call(HANDLE file, OVERLAPPED *call, BOOL done, HANDLE stop, DWORD timeout_ms,
                    DWORD *count);

/* Returns how many bytes were read, or 0 on failure. */
size_t qs_read_some(HANDLE pipe, void *bytes, size_t size, DWORD timeout_ms);

/* These return false unless everything was transferred. Part of it may have been, so the pipe must
 * then not be used again. The timeout applies to each read or write. */
bool qs_read_exactly(HANDLE pipe, void *bytes, size_t length, DWORD timeout_ms);
bool qs_write_all(HANDLE pipe, const void *bytes, size_t length, DWORD timeout_ms);

/* These do the same for one frame. Receiving replaces the content of `frame`. */
bool qs_send_frame(HANDLE pipe, const qs_buffer *frame, DWORD timeout_ms);
bool qs_receive_frame(HANDLE pipe, qs_buffer *frame, DWORD timeout_ms);

/* Works like qs_receive_frame when `frame` holds the first bytes already. */
bool qs_finish_frame(HANDLE pipe, qs_buffer *frame, DWORD timeout_ms);

/* Sends a frame that holds one number. */
bool qs_send_number(HANDLE pipe, uint32_t type, uint64_t number);
void qs_send_failure(HANDLE pipe, const qs_error *err);

#endif
