/* Process 1 of a session's container. It does for a session helper what the host does elsewhere,
 * and ends, with the container, when the host's stream does. */
#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guard/linux/history.h"
#include "helper/linux/container/channels.h"
#include "helper/linux/container/commands.h"
#include "helper/linux/roles.h"
#include "os/linux/socket_tables.h"
#include "os/posix/inet.h"
#include "os/posix/io.h"
#include "policy/view.h"

#define SESSION_FOLDER QS_VIEW_FOLDER "/state/session"

enum { LANDLOCK_ASK_VERSION = 1, MOST_READ = 1 << 18 };

static unsigned try_features(void) {
  int status = 0;
  pid_t pid = fork();
  if (pid == 0) _exit(qs_features_main());
  return pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status) ? WEXITSTATUS(status) : 0;
}

/* Forked, so that it stays as closed to the commands as this process is. */
static int start_session_helper(void) {
  qs_buffer order = {0};
  int ends[2];
  if (mkdir(SESSION_FOLDER, 0700) != 0 || !qs_socket_pair(ends)) return -1;
  pid_t pid = fork();
  if (pid == 0) {
    close(ends[0]);
    dup2(ends[1], QS_CONTROL_FD);
    close(ends[1]);
    dup2(STDERR_FILENO, STDIN_FILENO);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    _exit(qs_session_helper_main(true));
  }
  close(ends[1]);
  qs_frame_begin(&order, QS_OPEN_SESSION);
  qs_put_text(&order, SESSION_FOLDER);
  qs_put_number(&order, false);
  qs_frame_end(&order, 0);
  int history = qs_history_create(true);
  bool started = pid > 0 && history >= 0 && qs_send_frame(ends[0], &order, &history, 1);
  qs_close(&history);
  qs_buffer_free(&order);
  return started ? ends[0] : -1;
}

static void greet(unsigned found, char **shells) {
  qs_buffer frame = qs_tunnel_frame(QS_TUNNEL_HELLO, 0);
  while (*shells && access(*shells, X_OK) != 0) shells++;
  qs_put_number(&frame, found);
  qs_put_text(&frame, *shells ? *shells : "");
  qs_tunnel_send(&frame);
}

static void visit(uint64_t id, unsigned port) {
  int fd = qs_connect_to_localhost(port);
  qs_channel *channel = qs_channel_open(id, 0, fd, true, true);
  if (fd < 0) qs_channel_drop(channel, ECONNREFUSED);
}

static void end_dial(qs_channel *channel, int error) {
  int result = -error;
  if (channel->reply >= 0) qs_write_all(channel->reply, &result, sizeof result);
  channel->dialing = false;
  qs_close(&channel->reply);
  if (error) qs_channel_close(channel);
}

static void take_frame(const char *frame, int session_helper, const qs_features *features) {
  qs_reader body;
  uint32_t type = qs_frame_open(frame, &body);
  uint64_t id = qs_get_number(&body);
  qs_channel *channel = qs_channel_find(id);
  if (type == QS_TUNNEL_RUN)
    qs_run_in_container(session_helper, features, id, body);
  else if (type == QS_TUNNEL_VISIT)
    visit(id, (unsigned)qs_get_number(&body));
  else if (channel && type == QS_TUNNEL_DIALED)
    end_dial(channel, (int)qs_get_number(&body));
  else if (channel)
    qs_channel_take(channel, type, body);
}

/* Returns false at the stream's end. */
static bool take_input(qs_buffer *input, int session_helper, const qs_features *features) {
  static char bytes[MOST_READ];
  ssize_t got = TEMP_FAILURE_RETRY(read(STDIN_FILENO, bytes, sizeof bytes));
  if (got > 0) qs_buffer_add(input, bytes, (size_t)got);
  if (got <= 0 || input->failed) return false;
  size_t at = 0;
  for (size_t size; input->length - at >= QS_FRAME_HEADER; at += size) {
    if (!(size = qs_frame_size(input->data + at))) return false;
    if (size > input->length - at) break;
    take_frame(input->data + at, session_helper, features);
  }
  qs_buffer_consume(input, at);
  return true;
}

int qs_container_init_main(char **shells) {
  qs_buffer input = {0};
  unsigned found = try_features();
  long abi = syscall(SYS_landlock_create_ruleset, NULL, 0, LANDLOCK_ASK_VERSION);
  const qs_features features = {false, abi > 0 ? (unsigned)abi : 0, found & QS_HAS_BROKER,
                                found & QS_HAS_GETFD, true};
  int session_helper = prctl(PR_SET_DUMPABLE, 0) == 0 ? start_session_helper() : -1;
  if (session_helper < 0) return 1;
  signal(SIGCHLD, SIG_IGN);
  greet(found, shells);
  /* A session helper says nothing, so anything to read is its end. */
  while (qs_channels_move(session_helper) && take_input(&input, session_helper, &features))
    continue;
  return 0;
}
