/* Starts a session helper in a scope of the user's systemd, which is how an ordinary user gets a v2
 * cgroup to divide among commands. */
#ifndef QS_BACKENDS_LINUX_SCOPE_H
#define QS_BACKENDS_LINUX_SCOPE_H

#include <sys/types.h>

#include "backends/backend.h"

typedef struct {
  char program[256];           /* systemd-run, or "" for no scope */
  char runtime[512], bus[512]; /* the variables that lead to the user's bus, as NAME=value */
} qs_scope;

/* Returns whether a scope is worth asking for. If not, `scope` is left empty. */
bool qs_find_scope(const qs_context *context, const cJSON *host_env, qs_scope *scope);

/* Starts `helper` as a session helper that takes its orders from `control`, and returns its pid, or
 * -1 with errno set. If systemd gives no scope, the session helper starts without one and `scope`
 * is emptied. */
pid_t qs_spawn_session_helper(qs_scope *scope, const char *helper, int control);

#endif
