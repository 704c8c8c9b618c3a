#ifndef QS_LINUX_FOLDERS_H
#define QS_LINUX_FOLDERS_H

#include "os/linux/session.h"

/* Makes and locks the session's folder. */
bool qs_make_session_folder(qs_os_session *session, const cJSON *host_env, qs_error *err);

/* Makes sure of TMPDIR and the workspace's cache, and names them in `around`. */
bool qs_make_command_folders(qs_os_session *session, qs_resolver *resolver, qs_surroundings *around,
                             qs_error *err);

/* Brings the mirror settings in the cache up to date. */
void qs_write_cache_files(qs_arena *arena, const qs_compiled *compiled);

#endif
