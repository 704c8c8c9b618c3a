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
} qs_job;

/* Its processes end when the session helper does, however that comes about. */
bool qs_job_open(qs_job *job, qs_error *err);

/* Call when all in the job are ours, before the command starts. */
bool qs_job_limit(qs_job *job, const qs_limits *limits, qs_error *err);

/* Takes the messages that wait, and tells `born` of each new process. Returns the limit that was
 * breached, or QS_EXITED. */
qs_ending qs_job_look(qs_job *job, void (*born)(void *context, DWORD id), void *context);

/* After the exec stub's exit: whether a process of the command's is still running after a moment in
 * which to exit. */
bool qs_job_has_jobs(const qs_job *job);

/* Ends its processes and waits for that. Fills in the figures of `end`, which may be NULL. */
void qs_job_end(qs_job *job, qs_end *end);

#endif
