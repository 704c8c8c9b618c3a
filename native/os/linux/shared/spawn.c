#include "os/linux/shared/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>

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
  return result == 0 ? posix_spawn_file_actions_addclosefrom_np(actions, count) : result;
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
  posix_spawnattr_setflags(&attributes,
                           POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
  int result = arrange(&actions, fds, (int)count);
  if (result == 0)
    result = posix_spawn(&pid, argv[0], &actions, &attributes, (char *const *)argv,
                         (char *const *)(environment ? environment : empty));
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  errno = result;
  return result == 0 ? pid : -1;
}
