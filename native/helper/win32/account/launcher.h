/* The process that starts an account's exec stubs.
 *
 *   session helper -> logon, by CreateProcessWithLogonW -> launcher -> exec stubs
 *
 * The logon process has the account's whole token, and is gone before any command starts. The
 * launcher has the same restricted token as the commands, so they gain no right by taking it over,
 * and the session helper trusts it no more than them. */
#ifndef QS_HELPER_WIN32_ACCOUNT_LAUNCHER_H
#define QS_HELPER_WIN32_ACCOUNT_LAUNCHER_H

#include "helper/win32/account/record.h"
#include "helper/win32/exec_stub.h"

/* Start it zeroed. */
typedef struct {
  HANDLE job; /* holds the launcher and all that it starts */
  HANDLE process, control;
  SRWLOCK lock; /* guards writing to `control` */
} qs_launcher;

/* Logs the account `name` on, on the identity's desktop, and starts `helper` as its launcher.
 * Returns false with `err` set. Call qs_launcher_stop afterwards, also after a failure. */
bool qs_launcher_start(qs_launcher *launcher, const char *helper, const char *name,
                       const qs_account_record *record, const qs_identity *identity, qs_error *err);

bool qs_launcher_is_alive(const qs_launcher *launcher);

/* Ends the launcher and all that it has started. Returns false if some of that is still running. */
bool qs_launcher_stop(qs_launcher *launcher);

/* Has the launcher serve a copy of `order`, and stores the stub's handle. `*line` takes QS_RESIZE
 * frames. Returns false with `err` set. Either way the caller closes `*stub`, and passes `line` to
 * qs_launcher_end_stub. Any thread may call it. */
bool qs_launcher_start_stub(qs_launcher *launcher, const qs_stub_order *order, HANDLE *line,
                            HANDLE *stub, qs_error *err);

/* Waits a limited time for the rest of a terminal's output, and closes `*line`, if it is open. */
void qs_launcher_end_stub(HANDLE *line);

/* An order on the control pipe is these handles, and then a QS_START frame with the order's other
 * members. It is answered on the first handle, by QS_STARTED with the stub's handle. */
enum { QS_ORDER_ANSWERS, QS_ORDER_LINE, QS_ORDER_JOB, QS_ORDER_STREAMS, QS_ORDER_HANDLES = 6 };

#endif
