/* The session helper's end of a launcher. */
#include "helper/win32/account/launcher.h"

#include <string.h>

#include "ipc/protocol.h"
#include "os/win32/pipes.h"

enum { END_WAIT_MS = 5000 };

static bool has_at_most(HANDLE job, DWORD processes) {
  JOBOBJECT_BASIC_ACCOUNTING_INFORMATION account;
  for (ULONGLONG until = GetTickCount64() + END_WAIT_MS; GetTickCount64() < until; Sleep(1))
    if (QueryInformationJobObject(job, JobObjectBasicAccountingInformation, &account,
                                  sizeof account, NULL) &&
        account.ActiveProcesses <= processes)
      return true;
  return false;
}

static bool open_job(qs_launcher *launcher) {
  JOBOBJECT_EXTENDED_LIMIT_INFORMATION limits = {.BasicLimitInformation.LimitFlags =
                                                     JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE};
  launcher->job = CreateJobObjectW(NULL, NULL);
  return launcher->job && SetInformationJobObject(launcher->job, JobObjectExtendedLimitInformation,
                                                  &limits, sizeof limits);
}

/* Only the standard handles reach the new process. Its environment has none of the app's secrets,
 * and is not the profile's, in which an earlier session may have pointed SystemRoot at its DLLs. */
static bool log_on(qs_arena *arena, const char *helper, const char *name,
                   const qs_account_record *record, const char *desktop, HANDLE control,
                   PROCESS_INFORMATION *process) {
  wchar_t *password = qs_wide(arena, record->password);
  wchar_t environment[2 * MAX_PATH] = L"SystemRoot=";
  const char *line = qs_arena_format(arena, "\"%s\" logon %s", helper, qs_own_sid(arena));
  STARTUPINFOW startup = {.cb = sizeof startup,
                          .lpDesktop = qs_wide(arena, desktop),
                          .dwFlags = STARTF_USESTDHANDLES,
                          .hStdInput = control,
                          .hStdOutput = control,
                          .hStdError = control};
  bool started =
      GetSystemWindowsDirectoryW(environment + wcslen(environment), MAX_PATH) > 0 &&
      SetHandleInformation(control, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT) &&
      CreateProcessWithLogonW(qs_wide(arena, name), L".", password, LOGON_WITH_PROFILE,
                              qs_wide(arena, helper), qs_wide(arena, line),
                              CREATE_NO_WINDOW | CREATE_SUSPENDED | CREATE_UNICODE_ENVIRONMENT,
                              environment, NULL, &startup, process);
  SecureZeroMemory(password, wcslen(password) * sizeof *password);
  return started;
}

static bool is_in_job(HANDLE process, HANDLE job) {
  BOOL inside = FALSE;
  if (process) SetLastError(ERROR_INVALID_HANDLE);
  return process && IsProcessInJob(process, job, &inside) && inside;
}

bool qs_launcher_start(qs_launcher *launcher, const char *helper, const char *name,
                       const qs_account_record *record, const qs_identity *identity,
                       qs_error *err) {
  qs_arena arena = {0};
  PROCESS_INFORMATION logon = {0};
  HANDLE theirs = NULL;
  uint64_t id = 0;
  bool started =
      (open_job(launcher) &&
       qs_make_pipe(&launcher->control, &theirs, GENERIC_READ | GENERIC_WRITE) &&
       log_on(&arena, helper, name, record, identity->desktop_name, theirs, &logon) &&
       AssignProcessToJobObject(launcher->job, logon.hProcess) &&
       ResumeThread(logon.hThread) != (DWORD)-1) ||
      qs_fail_win32(err, "could not log on as %s, which needs the Secondary Logon service", name);
  qs_close(&theirs);
  started = started && qs_await_started(launcher->control, logon.hProcess, &id, err);
  if (started)
    launcher->process =
        OpenProcess(SYNCHRONIZE | PROCESS_DUP_HANDLE | PROCESS_QUERY_INFORMATION, FALSE, (DWORD)id);
  if (logon.hProcess) TerminateProcess(logon.hProcess, 1);
  /* The logon process's console host has the whole token too. */
  started =
      started && ((is_in_job(launcher->process, launcher->job) && has_at_most(launcher->job, 1)) ||
                  qs_fail_win32(err, "could not start the launcher of %s", name));
  qs_close(&logon.hThread);
  qs_close(&logon.hProcess);
  qs_arena_free(&arena);
  return started;
}

bool qs_launcher_is_alive(const qs_launcher *launcher) {
  return launcher->process && WaitForSingleObject(launcher->process, 0) == WAIT_TIMEOUT;
}

bool qs_launcher_stop(qs_launcher *launcher) {
  qs_close(&launcher->control);
  qs_close(&launcher->process);
  if (launcher->job && !(TerminateJobObject(launcher->job, 1) && has_at_most(launcher->job, 0)))
    return false;
  qs_close(&launcher->job);
  return true;
}

/* The launcher may put a process in the job, and do nothing else with it. */
static bool give_handles(const qs_launcher *launcher, const HANDLE *ours, HANDLE *theirs) {
  for (int i = 0; i < QS_ORDER_HANDLES; i++) {
    if (DuplicateHandle(GetCurrentProcess(), ours[i], launcher->process, &theirs[i],
                        JOB_OBJECT_ASSIGN_PROCESS, FALSE,
                        i == QS_ORDER_JOB ? 0 : DUPLICATE_SAME_ACCESS))
      continue;
    while (i-- > 0)
      DuplicateHandle(launcher->process, theirs[i], NULL, NULL, 0, FALSE, DUPLICATE_CLOSE_SOURCE);
    return false;
  }
  return true;
}

static bool send_order(qs_launcher *launcher, const qs_stub_order *order, HANDLE answers) {
  const HANDLE ours[QS_ORDER_HANDLES] = {answers,           order->line,       order->job,
                                         order->streams[0], order->streams[1], order->streams[2]};
  HANDLE theirs[QS_ORDER_HANDLES];
  qs_buffer frame = {0};
  qs_frame_begin(&frame, QS_START);
  qs_put_text(&frame, order->relay);
  qs_put_number(&frame, order->first_port);
  qs_put_number(&frame, order->cols);
  qs_put_number(&frame, order->rows);
  qs_put_number(&frame, order->terminal);
  qs_frame_end(&frame, 0);
  AcquireSRWLockExclusive(&launcher->lock);
  bool sent = give_handles(launcher, ours, theirs) &&
              qs_write_all(launcher->control, theirs, sizeof theirs, QS_STUB_MS) &&
              qs_send_frame(launcher->control, &frame, QS_STUB_MS);
  ReleaseSRWLockExclusive(&launcher->lock);
  qs_buffer_free(&frame);
  return sent;
}

bool qs_launcher_start_stub(qs_launcher *launcher, const qs_stub_order *order, HANDLE *line,
                            HANDLE *stub, qs_error *err) {
  HANDLE answers = NULL;
  uint64_t handle = 0;
  bool sent = qs_make_pipe(line, &answers, GENERIC_READ | GENERIC_WRITE) &&
              send_order(launcher, order, answers);
  qs_close(&answers);
  if (!sent) return qs_fail_win32(err, "the account's launcher did not take the command");
  if (!qs_await_started(*line, launcher->process, &handle, err)) return false;
  return (DuplicateHandle(launcher->process, (HANDLE)(uintptr_t)handle, GetCurrentProcess(), stub,
                          0, FALSE, DUPLICATE_SAME_ACCESS) &&
          is_in_job(*stub, order->job)) ||
         qs_fail_win32(err, "the account's launcher did not start the command in its job");
}

void qs_launcher_end_stub(HANDLE *line) {
  char nothing;
  if (*line && qs_send_number(*line, QS_STOP, 0)) qs_read_some(*line, &nothing, 1, END_WAIT_MS);
  qs_close(line);
}
