/* A session as the Linux back end keeps it in the host. */
#ifndef QS_BACKENDS_LINUX_SESSION_H
#define QS_BACKENDS_LINUX_SESSION_H

#include <limits.h>
#include <sys/types.h>

#include "backends/backend.h"
#include "backends/folders.h"
#include "backends/linux/scope.h"
#include "ipc/linux_spec.h"

typedef struct {
  unsigned port; /* in the session */
  int listener;
} qs_exposure;

struct qs_backend_session {
  const qs_context *context;
  qs_folders folders;
  pid_t session_helper; /* or 0 */
  int control;
  int history; /* see guard/linux/history.h; it outlasts a helper, and is -1 before the first */
  qs_scope scope;
  unsigned generation;
  bool sweep;                 /* have the session helper clear up after crashed hosts */
  struct qs_gateway *gateway; /* NULL until it is needed */
  qs_exposure exposures[QS_MOST_EXPOSURES];
  size_t exposure_count;
  /* Runs unsandboxed commands, whose helper must stay in the host's network. */
  qs_backend_session *outside;
};

/* qs_host's `features`: the exit code of the helper's `features`, and these. */
enum { QS_IN_BUBBLEWRAP = 1 << 8, QS_IN_SCOPE = 1 << 9, QS_LANDLOCK_SHIFT = 16 };

qs_features qs_features_of(const qs_host *host);

/* Makes the session's folder, with its own hosts and resolv.conf files. After a failure `err` is
 * set, and no folder is left. */
bool qs_create_session_folder(qs_backend_session *session, const cJSON *host_env, qs_error *err);

/* Starts a session helper if none is running, and tells it of the exposed ports. Returns false,
 * with `err` set, if it cannot be started. */
bool qs_ensure_session_helper(qs_backend_session *session, qs_error *err);

/* Calls qs_open_link on the session's gateway, which it starts if need be. */
int qs_link_to_gateway(qs_backend_session *session, qs_reader rules, qs_client_id *id);

/* Passes an exposed port's listener to the running session helper. The session keeps its own copy.
 * Returns false if it could not be sent. */
bool qs_send_exposure(qs_backend_session *session, const qs_exposure *exposure);

#endif
