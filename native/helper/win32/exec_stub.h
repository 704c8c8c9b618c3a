/* Starting an exec stub, which roles.h describes. */
#ifndef QS_HELPER_WIN32_EXEC_STUB_H
#define QS_HELPER_WIN32_EXEC_STUB_H

#include "helper/win32/identity.h"
#include "helper/win32/terminal.h"

/* How long a helper inside the sandbox may take to answer. */
enum { QS_STUB_MS = 30000 };

typedef struct {
  HANDLE streams[3], line, job; /* `line` is the stub's end of its control pipe */
  const char *relay;
  unsigned first_port, cols, rows;
  bool terminal;
} qs_stub_order;

/* Starts the helper `launch.program` as an exec stub, with the caller's own identity if `identity`
 * is NULL. For a terminal it opens `terminal`, which takes streams out of the order. Returns the
 * stub's handle, or NULL with `err` set. The caller closes all three either way. */
HANDLE qs_serve_stub_order(qs_arena *arena, const qs_identity *identity, qs_launch launch,
                           qs_stub_order *order, qs_terminal *terminal, qs_error *err);

/* Waits for the QS_STARTED that `process` sends on `line`, and stores the number in it. Returns
 * false with `err` set. */
bool qs_await_started(HANDLE line, HANDLE process, uint64_t *number, qs_error *err);

#endif
