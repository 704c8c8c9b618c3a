/* What a session's helper shares with its threads. */
#ifndef QS_HELPER_WIN32_SESSION_HELPER_H
#define QS_HELPER_WIN32_SESSION_HELPER_H

#include "helper/win32/account/lease.h"
#include "helper/win32/identity.h"
#include "helper/win32/journal.h"

typedef struct {
  const char *helper; /* as Windows writes it */
  qs_ace_journal journal;
  qs_container container;
  qs_leases leases;
  qs_strings environment; /* for our own programs inside: none of the app's secrets */
  HANDLE closing;         /* an event */
} qs_session_helper;

enum { QS_CHANNEL, QS_STDIN, QS_STDOUT, QS_STDERR, QS_HANDLES };

/* Each of these serves one order on the calling thread. It may close any of the slot's `handles`
 * and set it to NULL; the caller closes the rest. */
void qs_supervise(qs_session_helper *session, qs_reader order, HANDLE *handles);
void qs_expose(qs_session_helper *session, qs_reader order, HANDLE *handles);

/* A new name for a relay's pipe. */
const char *qs_relay_name(qs_arena *arena);

#endif
