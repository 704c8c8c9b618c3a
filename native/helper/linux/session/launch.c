#include "helper/linux/session/launch.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "helper/linux/layer/overlay_server.h"
#include "ipc/linux_spec.h"
#include "os/posix/io.h"
#include "os/posix/spawn.h"
#include "policy/path.h"

enum { LAUNCH_WAIT_MS = 30000 };

/* bubblewrap reads its options from a descriptor, which keeps the paths out of `ps`. */
static int options_file(qs_arena *arena, const qs_session_network *network, qs_strings options) {
  qs_buffer text = {0};
  const char *later[] = {"--uid", qs_arena_format(arena, "%u", network->user), "--gid",
                         qs_arena_format(arena, "%u", network->group)};
  bool joined = network->kind == QS_NETWORK_OWN;
  for (size_t i = 0; joined && i < QS_COUNT(later); i++) qs_strings_add(arena, &options, later[i]);
  if (!joined) qs_strings_add(arena, &options, "--unshare-net");
  for (size_t i = 0; i < options.count; i++)
    qs_buffer_add(&text, options.items[i], strlen(options.items[i]) + 1);
  errno = ENOMEM;
  int fd = arena->failed || text.failed ? -1 : memfd_create("options", MFD_CLOEXEC);
  if (fd >= 0 && (!qs_write_all(fd, text.data, text.length) || lseek(fd, 0, SEEK_SET) != 0))
    qs_close(&fd);
  qs_buffer_free(&text);
  return fd;
}

static bool explain_failure(int errors, qs_error *err) {
  char said[512] = "";
  if (qs_wait_readable(errors, 100) && read(errors, said, sizeof said - 1) < 0) said[0] = '\0';
  said[strcspn(said, "\n")] = '\0';
  return qs_fail(err, QS_EXECUTION_FAILED, "the sandbox did not start: %s",
                 said[0] ? said : "its helper ended, or did not answer");
}

/* Asks for the overlays, which are then mounted while bubblewrap sets up. */
static bool order_mounts(int control, const qs_layer_mounts *mounts) {
  qs_buffer request = {0};
  int server = -1;
  size_t first = 0;
  while (first < mounts->count && !mounts->items[first].cache[0]) first++;
  if (first < mounts->count) server = qs_request_overlays(mounts);
  qs_frame_begin(&request, QS_MOUNT);
  qs_put_layer_mounts(&request, mounts);
  qs_frame_end(&request, 0);
  bool sent = qs_send_frame(control, &request, &server, 1);
  qs_close(&server);
  qs_buffer_free(&request);
  return sent;
}

static bool has_mounted(const qs_buffer *ready, const char *session_folder, qs_error *err) {
  qs_arena arena = {0};
  qs_reader answer;
  qs_frame_open(ready->data, &answer);
  if (qs_get_number(&answer)) return true;
  mknod(qs_path_join(&arena, session_folder, QS_NO_MOUNTS_FILE), S_IFREG | 0600, 0);
  qs_arena_free(&arena);
  return qs_fail(err, QS_EXECUTION_FAILED, "the sandbox could not mount the workspace's caches");
}

int qs_launch(qs_session_network *network, const char *session_folder, qs_reader launch,
              qs_error *err) {
  qs_arena arena = {0};
  qs_buffer ready = {0};
  const char *bwrap = qs_get_text(&launch);
  qs_strings options = qs_get_strings(&launch, &arena);
  const char *helper = qs_get_text(&launch);
  bool sandboxed = qs_get_number(&launch);
  qs_layer_mounts mounts = qs_get_layer_mounts(&launch, &arena);
  const char *isolated[] = {bwrap, "--args", "4", "--", helper, "launch", "isolated", NULL};
  const char *plain[] = {helper, "launch", NULL};
  int control[2] = {-1, -1}, errors[2] = {-1, -1}, namespace = -1, file = -1;
  pid_t pid = -1;
  bool started = false;

  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, control) == 0 &&
      pipe2(errors, O_CLOEXEC) == 0 &&
      (!bwrap[0] || (file = options_file(&arena, network, options)) >= 0)) {
    int passed[] = {-1, -1, errors[1], control[1], file};
    pid = qs_spawn(bwrap[0] ? isolated : plain, NULL, passed, bwrap[0] ? 5 : 4);
  }
  if (pid < 0) qs_fail_errno(err, "could not start %s", bwrap[0] ? bwrap : helper);
  qs_close(&control[1]);
  qs_close(&errors[1]);
  if (pid > 0) {
    if (launch.failed || (bwrap[0] && !order_mounts(control[0], &mounts)) ||
        !qs_wait_readable(control[0], LAUNCH_WAIT_MS) ||
        !qs_receive_frame(control[0], &ready, &namespace, 1))
      explain_failure(errors[0], err);
    else
      started = (!bwrap[0] || namespace >= 0 || explain_failure(errors[0], err)) &&
                has_mounted(&ready, session_folder, err) &&
                (!sandboxed || qs_network_adopt(network, namespace, err));
    if (!started) kill(pid, SIGKILL);
  }
  if (!started) qs_close(&control[0]);
  qs_close(&errors[0]);
  qs_close(&namespace);
  qs_close(&file);
  qs_buffer_free(&ready);
  qs_arena_free(&arena);
  return control[0];
}
