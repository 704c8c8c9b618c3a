#include "helper/win32/job.h"

#include "plans/win32.h"
#include "policy/strength.h"

enum { END_WAIT_MS = 5000, LAST_MOMENT_MS = 50, MOST_AT_ONCE = 256 };

/* No flag lets a process break away. There are no limits on the user interface, since a job that
 * has them can hold no other job, and Node, cargo and Python's launcher each make one. */
static bool set_limits(const qs_job *job) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION wanted = {.JobMemoryLimit =
                                                     (SIZE_T)job->limits.memory_bytes};
  wanted.BasicLimitInformation.ActiveProcessLimit = (DWORD)job->limits.processes + job->own;
  wanted.BasicLimitInformation.LimitFlags =
      JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE | JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION |
      (job->limits.memory_bytes ? JOB_OBJECT_LIMIT_JOB_MEMORY : 0) |
      (job->limits.processes ? JOB_OBJECT_LIMIT_ACTIVE_PROCESS : 0);
  return SetInformationJobObject(job->handle, JobObjectExtendedLimitInformation, &wanted,
                                 sizeof wanted);
}

bool qs_job_open(qs_job *job, qs_error *err) {
  job->handle = CreateJobObjectW(NULL, NULL);
  job->messages = CreateIoCompletionPort(INVALID_HANDLE_VALUE, NULL, 0, 1);
  JOBOBJECT_ASSOCIATE_COMPLETION_PORT port = {NULL, job->messages};
  return (job->handle && job->messages && set_limits(job) &&
          SetInformationJobObject(job->handle, JobObjectAssociateCompletionPortInformation, &port,
                                  sizeof port)) ||
         qs_fail_win32(err, "could not make a Job Object");
}

static JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account_of(const qs_job *job) {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account = {.ActiveProcesses = 0};
  QueryInformationJobObject(job->handle, JobObjectBasicAccountingInformation, &account,
                            sizeof account, NULL);
  return account;
}

bool qs_job_limit(qs_job *job, const qs_limits *limits, qs_error *err) {
  JOBOBJECT_CPU_RATE_CONTROL_INFORMATION rate = {
      .ControlFlags = JOB_OBJECT_CPU_RATE_CONTROL_ENABLE | JOB_OBJECT_CPU_RATE_CONTROL_HARD_CAP};
  rate.CpuRate = qs_cpu_rate(limits, GetActiveProcessorCount(ALL_PROCESSOR_GROUPS));
  job->limits = *limits;
  job->own = account_of(job).ActiveProcesses;
  qs_job_look(job, NULL, NULL);
  /* The probe has found out whether a rate can be set, and the host has acted on that. */
  if (rate.CpuRate &&
      SetInformationJobObject(job->handle, JobObjectCpuRateControlInformation, &rate, sizeof rate))
    job->held |= 1U << QS_CPU;
  return set_limits(job) || qs_fail_win32(err, "could not set the command's limits");
}

/* A job that the command has made reports its own limits here too, and nothing in a message says
 * whose limit it is about. If this guesses wrong, the limit has held all the same. */
static bool is_near_memory_limit(const qs_job *job, DWORD id) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION used = {.PeakJobMemoryUsed = 0};
  QueryInformationJobObject(job->handle, JobObjectExtendedLimitInformation, &used, sizeof used,
                            NULL);
  return job->limits.memory_bytes &&
         (id == job->first || used.PeakJobMemoryUsed >= job->limits.memory_bytes / 2);
}

static bool is_at_process_limit(const qs_job *job) {
  return job->limits.processes && (job->alive >= job->limits.processes ||
                                   account_of(job).ActiveProcesses >= job->limits.processes);
}

/* Windows only refuses what would go over a limit. The API promises that the command then ends. */
qs_ending qs_job_look(qs_job *job, void (*born)(void *context, DWORD id), void *context) {
  DWORD message;
  ULONG_PTR key;
  OVERLAPPED *process;
  for (int i = 0;
       i < MOST_AT_ONCE && GetQueuedCompletionStatus(job->messages, &message, &key, &process, 0);
       i++) {
    DWORD id = (DWORD)(uintptr_t)process;
    if (message == JOB_OBJECT_MSG_JOB_MEMORY_LIMIT && is_near_memory_limit(job, id))
      return QS_OUT_OF_MEMORY;
    if (message == JOB_OBJECT_MSG_ACTIVE_PROCESS_LIMIT && is_at_process_limit(job))
      return QS_TOO_MANY_PROCESSES;
    if (message == JOB_OBJECT_MSG_NEW_PROCESS) job->alive++;
    if (message == JOB_OBJECT_MSG_NEW_PROCESS && born) born(context, id);
    if (job->alive > 0 &&
        (message == JOB_OBJECT_MSG_EXIT_PROCESS || message == JOB_OBJECT_MSG_ABNORMAL_EXIT_PROCESS))
      job->alive--;
  }
  return QS_EXITED;
}

/* The exec stub is one of `own`. Another, such as a console host, may outlast it. */
bool qs_job_has_leftovers(const qs_job *job, bool stub_stays) {
  DWORD others = job->own > 0 && !stub_stays ? job->own - 1 : job->own;
  for (ULONGLONG until = GetTickCount64() + LAST_MOMENT_MS;
       account_of(job).ActiveProcesses > others; Sleep(1))
    if (GetTickCount64() >= until) return true;
  return false;
}

void qs_job_end(qs_job *job, qs_end *end) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION used = {.PeakJobMemoryUsed = 0};
  if (job->handle) {
    TerminateJobObject(job->handle, 1);
    for (ULONGLONG until = GetTickCount64() + END_WAIT_MS;
         account_of(job).ActiveProcesses > 0 && GetTickCount64() < until;)
      Sleep(1);
  }
  if (job->handle && end) {
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account = account_of(job);
    QueryInformationJobObject(job->handle, JobObjectExtendedLimitInformation, &used, sizeof used,
                              NULL);
    end->cpu_ms =
        (uint64_t)(account.TotalUserTime.QuadPart + account.TotalKernelTime.QuadPart) / 10000;
    end->peak_memory = used.PeakJobMemoryUsed;
    end->peak_processes = job->limits.processes;
    end->held = job->held;
  }
  qs_close(&job->handle);
  qs_close(&job->messages);
}
