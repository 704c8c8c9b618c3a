/* Starts a program with no handle but those that are named. */
#ifndef QS_OS_WIN32_SPAWN_H
#define QS_OS_WIN32_SPAWN_H

#include "os/win32/system.h"

/* What is NULL is left out. Paths are as Windows writes them. */
typedef struct {
  const char *program, *line, *cwd;
  const qs_strings *environment; /* of two names that differ in case alone, the first counts */
  DWORD flags;
  HANDLE streams[3], extra;
  bool no_streams; /* not even the caller's own */
  HANDLE token, job;
  void *terminal; /* a pseudoconsole */
  SECURITY_CAPABILITIES *container;
  PSECURITY_DESCRIPTOR access; /* to the process and its thread */
  const char *desktop;
} qs_launch;

/* Starts a process, whose two handles the caller closes. Returns false with the cause in
 * GetLastError. The handles in `launch` are left inheritable. */
bool qs_spawn(const qs_launch *launch, PROCESS_INFORMATION *process);

/* Returns the path of this process's executable in `arena`, which is empty after a failure. */
const char *qs_own_program(qs_arena *arena);

#endif
