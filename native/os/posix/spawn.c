#include "os/posix/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "os/posix/io.h"

#ifndef POSIX_SPAWN_CLOEXEC_DEFAULT
#define POSIX_SPAWN_CLOEXEC_DEFAULT 0
#endif

/* By way of numbers above them all, since a descriptor may have the number that another is to get.
 */
static int arrange(posix_spawn_file_actions_t *actions, const int *fds, int count) {
  int above = count, result = 0;
  for (int i = 0; i < count; i++)
    if (fds[i] >= above) above = fds[i] + 1;
  for (int i = 0; i < count && result == 0; i++)
    if (fds[i] >= 0) result = posix_spawn_file_actions_adddup2(actions, fds[i], above + i);
  for (int i = 0; i < count && result == 0; i++)
    result = fds[i] >= 0 ? posix_spawn_file_actions_adddup2(actions, above + i, i)
                         : posix_spawn_file_actions_addopen(actions, i, "/dev/null", O_RDWR, 0);
#ifdef __APPLE__
  /* CLOEXEC_DEFAULT closes all but those that an action made. */
  for (int i = 0; i < count && result == 0; i++)
    if (fds[i] >= 0) result = posix_spawn_file_actions_addclose(actions, above + i);
  return result;
#else
  return result == 0 ? posix_spawn_file_actions_addclosefrom_np(actions, count) : result;
#endif
}

pid_t qs_spawn(const char *const *argv, const char *const *environment, const int *fds,
               size_t count) {
  const char *const empty[] = {NULL};
  posix_spawn_file_actions_t actions;
  posix_spawnattr_t attributes;
  sigset_t all, none;
  pid_t pid = -1;
  sigfillset(&all);
  sigemptyset(&none);
  posix_spawn_file_actions_init(&actions);
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF |
                                            POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_CLOEXEC_DEFAULT);
  int result = arrange(&actions, fds, (int)count);
  if (result == 0)
    result = posix_spawn(&pid, argv[0], &actions, &attributes, (char *const *)argv,
                         (char *const *)(environment ? environment : empty));
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  errno = result;
  return result == 0 ? pid : -1;
}

int qs_wait_for_child(pid_t pid, int socket, int timeout_ms) {
  int status = 0;
  if (!qs_wait_readable(socket, timeout_ms)) kill(pid, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  return status;
}
