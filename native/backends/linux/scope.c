#include "backends/linux/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "os/posix/io.h"
#include "os/posix/spawn.h"

enum { SCOPE_WAIT_MS = 10000 };

static bool copy_variable(const cJSON *host_env, const char *name, char *entry, size_t size) {
  const char *value = qs_json_text(host_env, name);
  if (value && value[0] && (size_t)snprintf(entry, size, "%s=%s", name, value) < size) return true;
  entry[0] = '\0';
  return false;
}

static bool find_bus(const cJSON *host_env, qs_scope *scope) {
  char socket[sizeof scope->runtime];
  bool named = copy_variable(host_env, "DBUS_SESSION_BUS_ADDRESS", scope->bus, sizeof scope->bus);
  if (!copy_variable(host_env, "XDG_RUNTIME_DIR", scope->runtime, sizeof scope->runtime))
    return named;
  snprintf(socket, sizeof socket, "%s/bus", qs_json_text(host_env, "XDG_RUNTIME_DIR"));
  return named || access(socket, F_OK) == 0;
}

bool qs_find_scope(const qs_context *context, const cJSON *host_env, qs_scope *scope) {
  const cJSON *folders = qs_json_at(context->system, "programFolders"), *folder;
  /* On cgroup v1, systemd hands no controller to a user. */
  if (access("/sys/fs/cgroup/cgroup.controllers", F_OK) == 0 && find_bus(host_env, scope)) {
    cJSON_ArrayForEach(folder, folders) {
      snprintf(scope->program, sizeof scope->program, "%s/systemd-run", folder->valuestring);
      if (access(scope->program, X_OK) == 0) return true;
    }
  }
  scope->program[0] = '\0';
  return false;
}

/* systemd-run becomes the helper, with the same pid and descriptors. The helper then writes a byte,
 * before it reads any order. */
static pid_t spawn_in_scope(const qs_scope *scope, const char *helper, int control) {
  char unit[80], byte;
  int arrived[2];
  snprintf(unit, sizeof unit, "--unit=qiming-%d-%" PRIx64 ".scope", gettid(), qs_now_us());
  const char *argv[] = {
      scope->program, "--user", "--scope", "--quiet",       "--collect", "--property=Delegate=yes",
      unit,           "--",     helper,    "keep-in-scope", NULL};
  const char *variables[] = {scope->runtime, scope->bus[0] ? scope->bus : NULL, NULL};
  if (pipe2(arrived, O_CLOEXEC) != 0) return -1;
  pid_t pid = qs_spawn(argv, scope->runtime[0] ? variables : variables + 1,
                       (int[]){-1, arrived[1], -1, control}, 4);
  qs_close(&arrived[1]);
  if (pid > 0 &&
      !(qs_wait_readable(arrived[0], SCOPE_WAIT_MS) && read(arrived[0], &byte, 1) == 1)) {
    kill(pid, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
    pid = -1;
  }
  qs_close(&arrived[0]);
  return pid;
}

pid_t qs_spawn_session_helper(qs_scope *scope, const char *helper, int control) {
  const char *argv[] = {helper, "session-helper", NULL};
  pid_t pid = scope->program[0] ? spawn_in_scope(scope, helper, control) : -1;
  if (pid > 0) return pid;
  scope->program[0] = '\0';
  return qs_spawn(argv, NULL, (int[]){-1, -1, -1, control}, 4);
}
