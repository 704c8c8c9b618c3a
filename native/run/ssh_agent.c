#include "run/ssh_agent.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "run/external.h"

/* As in lib/backends/docker/runner.ts. */
#define CONTAINER_HOME "/home/sandbox"

/* Returns why the option cannot work here and what does, or NULL. Only a broker can give the agent
 * to one command of a session, and show it other files than those that it names. */
static const char *find_obstacle(const qs_request *request) {
  if (request->resolver.disk->windows)
    return "on Windows. Use an HTTPS remote with a token in secrets";
  if (request->facts.ephemeral) return "with the portable back end. Use another back end";
  if (request->facts.external)
    return qs_external_enforcement(request).of[QS_PATTERNS] == QS_NONE
               ? "in a container that allows no broker. Use Docker's default seccomp profile"
               : NULL;
  if (!qs_equal(qs_os_name(), "linux"))
    return "in the sandbox of macOS. Use the Docker back end, or an HTTPS remote with a token in "
           "secrets";
  return request->host.brokered
             ? NULL
             : "on a host that allows no broker. Follow what \"qiming-sandbox doctor\" says";
}

static int finish(uv_fs_t *call, int result) {
  uv_fs_req_cleanup(call);
  return result;
}

static bool fail_on(const char *path, int error, qs_error *err) {
  return qs_fail(err, QS_EXECUTION_FAILED, "could not make %.700s for sshAgent: %s", path,
                 uv_strerror(error));
}

static void find_account(qs_request *request) {
  qs_account *account = &request->facts.account;
  uv_passwd_t entry;
  if (uv_os_get_passwd(&entry) == 0) {
    *account = (qs_account){qs_arena_copy(&request->arena, entry.username),
                            qs_arena_copy(&request->arena, entry.homedir), (unsigned long)entry.uid,
                            (unsigned long)entry.gid};
    uv_os_free_passwd(&entry);
  }
  if (request->facts.external) account->home = CONTAINER_HOME;
}

bool qs_gather_ssh_facts(qs_request *request, qs_error *err) {
  qs_arena *arena = &request->arena;
  uv_fs_t call;
  if (!request->config.values[QS_SSH_AGENT].number || find_obstacle(request)) return true;
  const char *folder = qs_path_join(arena, qs_path_parent(arena, request->facts.temp), "ssh");
  if (arena->failed) return qs_fail_memory(err);
  int error = finish(&call, uv_fs_mkdir(NULL, &call, folder, 0700, NULL));
  if (error && error != UV_EEXIST) return fail_on(folder, error, err);
  request->facts.ssh_folder = folder;
  find_account(request);
  return true;
}

/* No command can write in the folder, so a file that is there is whole and right. */
static bool write_once(const char *path, const char *text, int mode, qs_error *err) {
  uv_fs_t call;
  const int flags = UV_FS_O_WRONLY | UV_FS_O_CREAT | UV_FS_O_EXCL;
  int file = finish(&call, uv_fs_open(NULL, &call, path, flags, mode, NULL));
  if (file < 0) return file == UV_EEXIST || fail_on(path, file, err);
  uv_buf_t bytes = uv_buf_init((char *)text, (unsigned)strlen(text));
  int written = finish(&call, uv_fs_write(NULL, &call, file, &bytes, 1, -1, NULL));
  finish(&call, uv_fs_close(NULL, &call, file, NULL));
  if (written >= 0 && (size_t)written == bytes.len) return true;
  finish(&call, uv_fs_unlink(NULL, &call, path, NULL));
  return fail_on(path, written < 0 ? written : UV_ENOSPC, err);
}

bool qs_admit_ssh(qs_request *request, qs_error *err) {
  const qs_ssh *ssh = &request->compiled.ssh;
  if (!request->config.values[QS_SSH_AGENT].number) return true;
  const char *obstacle = find_obstacle(request);
  if (obstacle)
    return qs_fail(err, QS_SANDBOX_UNAVAILABLE,
                   "nothing was run, since sshAgent does not work %s, or turn sshAgent off.",
                   obstacle);
  for (size_t i = 0; i < ssh->copies.count; i++)
    if (!write_once(ssh->copies.items[i], ssh->texts.items[i], 0400, err)) return false;
  return write_once(ssh->closed, "", 0, err);
}
