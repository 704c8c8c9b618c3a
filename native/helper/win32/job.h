/* A command's Job Object: its limits, its figures and its end. */
#ifndef QS_HELPER_WIN32_JOB_H
#define QS_HELPER_WIN32_JOB_H

#include "ipc/protocol.h"
#include "os/win32/system.h"
#include "policy/policy.h"

/* Start it zeroed. */
typedef struct {
  HANDLE handle, messages;
  qs_limits limits;
  unsigned held; /* as in qs_end */
  DWORD own;     /* processes in it that are not the command's */
  DWORD first;   /* the id of the command's first process, which the caller sets */
  DWORD alive;   /* its processes, by the notifications that have been read */
} qs_job;

/* Creates the job. Its processes are killed when the session helper ends, even by a crash. Returns
 * false with `err` set. */
bool qs_job_open(qs_job *job, qs_error *err);

/* Sets the limits. Call it before the command starts: the processes that are in the job by then do
 * not count against it. Returns false with `err` set. */
bool qs_job_limit(qs_job *job, const qs_limits *limits, qs_error *err);

/* Reads the job's pending notifications, and calls `born` for each new process. Returns the limit
 * that was exceeded, or QS_EXITED for none. */
qs_ending qs_job_look(qs_job *job, void (*born)(void *context, DWORD id), void *context);

/* Call this after the command's first process has exited, and with it the exec stub unless
 * `stub_stays`. It waits a moment, and returns whether any of the command's processes still runs.
 */
bool qs_job_has_leftovers(const qs_job *job, bool stub_stays);

/* Ends its processes and waits for that. Fills in the figures of `end`, which may be NULL. */
void qs_job_end(qs_job *job, qs_end *end);

#endif
