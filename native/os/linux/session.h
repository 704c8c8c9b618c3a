/* A session as the Linux back end keeps it in the host. */
#ifndef QS_LINUX_SESSION_H
#define QS_LINUX_SESSION_H

#include <limits.h>
#include <sys/types.h>

#include "os/linux/scope.h"
#include "os/linux/shared/spec.h"
#include "os/os.h"

struct qs_os_session {
  const qs_context *context;
  char state_root[PATH_MAX - 64], folder[PATH_MAX]; /* "" until they are made */
  int folder_lock; /* shows other hosts that the folder is in use */
  pid_t keeper;    /* or 0 */
  int control;
  qs_scope scope;
  unsigned generation;
  bool sweep; /* have the keeper clear up after crashed hosts */
};

/* qs_host's `features`: the exit code of the helper's `features`, and these. */
enum { QS_IN_BUBBLEWRAP = 1 << 8, QS_IN_SCOPE = 1 << 9, QS_LANDLOCK_SHIFT = 16 };

qs_features qs_features_of(const qs_host *host);

/* Kills a child of ours if it has not closed `socket` in time, reaps it, and returns its status. */
int qs_wait_for_child(pid_t pid, int socket, int timeout_ms);

#endif
