/* Starts a session's supervisors, passes Seatbelt's denials on to them, and clears up after the
 * host, however that ends. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/darwin/roles.h"
#include "helper/darwin/tree.h"
#include "helper/posix/sweep.h"
#include "ipc/proxy_only_orders.h"
#include "os/posix/io.h"
#include "os/posix/spawn.h"

enum { MOST_SUPERVISORS = 1024, CONTROL = 0, LOG = 1, FIRST = 2 };

typedef struct {
  pid_t pid;
  char mark[64];
} supervisor;

typedef struct {
  qs_arena arena;
  const char *helper, *folder, *name;
  bool wants_log;
  pid_t log;
  qs_buffer lines;
  unsigned serial;
  size_t count; /* of `polls`, and of `supervisors`, whose places match */
  struct pollfd polls[FIRST + MOST_SUPERVISORS];
  supervisor supervisors[FIRST + MOST_SUPERVISORS];
} session_helper;

/* It works only for an administrator. For anybody else it ends at once. */
static void start_log(session_helper *k) {
  const char *wanted = qs_arena_format(&k->arena, "eventMessage CONTAINS \"%s.\"", k->name);
  const char *argv[] = {qs_log_program, "stream", "--style", "ndjson", "--predicate", wanted, NULL};
  int ends[2];
  k->wants_log = false;
  if (k->arena.failed || !qs_pipe(ends)) return;
  k->log = qs_spawn(argv, NULL, (int[]){-1, ends[1], -1}, 3);
  k->polls[LOG].fd = ends[0];
  qs_close(&ends[1]);
}

static void end_log(session_helper *k) {
  if (k->log > 0) {
    kill(k->log, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(k->log, NULL, 0));
  }
  k->log = 0;
  qs_close(&k->polls[LOG].fd);
  for (size_t i = FIRST; i < k->count; i++) shutdown(k->polls[i].fd, SHUT_WR);
}

/* A supervisor that is behind loses lines, and no other waits for it. */
static void pass_denials(session_helper *k) {
  char piece[16384];
  ssize_t got = read(k->polls[LOG].fd, piece, sizeof piece);
  if (got > 0) qs_buffer_add(&k->lines, piece, (size_t)got);
  if (got <= 0 || k->lines.failed) {
    end_log(k);
    return;
  }
  for (char *end; (end = memchr(k->lines.data, '\n', k->lines.length)) != NULL;) {
    size_t length = (size_t)(end + 1 - k->lines.data);
    const char *mark = strstr(k->lines.data, k->name);
    for (size_t i = FIRST; mark && mark < end && i < k->count; i++)
      if (strncmp(mark, k->supervisors[i].mark, strlen(k->supervisors[i].mark)) == 0)
        qs_write_all(k->polls[i].fd, k->lines.data, length);
    qs_buffer_consume(&k->lines, length);
  }
}

static _Noreturn void become_supervisor(session_helper *k, qs_reader order, qs_post *post) {
  for (size_t i = 0; i < k->count; i++) qs_close(&k->polls[i].fd);
  /* The lowest numbers, which select can take. */
  for (int i = 0; i < QS_FD_COUNT; i++) {
    int low = fcntl(post->fds[i], F_DUPFD_CLOEXEC, QS_CONTROL_FD);
    qs_close(&post->fds[i]);
    post->fds[i] = low;
  }
  _exit(qs_supervisor_main(order, post));
}

static void start_supervisor(session_helper *k, qs_reader order, qs_post *post) {
  const int room = 256 << 10;
  int ends[2] = {-1, -1};
  qs_error err;
  errno = EAGAIN;
  if (k->count < QS_COUNT(k->polls) && qs_socket_pair(ends)) {
    supervisor *s = &k->supervisors[k->count];
    snprintf(s->mark, sizeof s->mark, "%s.%08x", k->name, k->serial++);
    post->mark = s->mark;
    post->fds[QS_FD_DENIALS] = ends[1];
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    k->polls[k->count++] = (struct pollfd){ends[0], POLLIN, 0};
    if (k->polls[LOG].fd < 0) shutdown(ends[0], SHUT_WR);
    if ((s->pid = fork()) == 0) become_supervisor(k, order, post);
    if (s->pid > 0) return;
    qs_close(&k->polls[--k->count].fd);
  }
  qs_fail_errno(&err, "could not start a process for the command");
  qs_send_failure(post->fds[QS_FD_CHANNEL], &err, false);
}

static bool take_order(session_helper *k) {
  qs_post post = {k->helper, k->folder, NULL, {[QS_FD_DENIALS] = -1}};
  qs_buffer frame = {0};
  qs_reader order;
  bool taken = qs_receive_frame(QS_CONTROL_FD, &frame, post.fds, QS_FD_DENIALS) &&
               qs_frame_open(frame.data, &order) == QS_ORDER_PREPARE &&
               qs_write_all(QS_CONTROL_FD, "", 1);
  if (taken && k->wants_log) start_log(k);
  if (taken) start_supervisor(k, order, &post);
  qs_close_all(post.fds, QS_FD_COUNT);
  qs_buffer_free(&frame);
  return taken;
}

/* One that was killed has left its command running. */
static void bury(session_helper *k, size_t index) {
  supervisor *s = &k->supervisors[index];
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(s->pid, &status, 0));
  if (WIFSIGNALED(status) && !qs_bears_mark(getpid(), s->mark)) {
    qs_tree tree = {.mark = s->mark};
    qs_tree_kill(&tree);
    qs_tree_free(&tree);
  }
  qs_close(&k->polls[index].fd);
  k->polls[index] = k->polls[--k->count];
  *s = k->supervisors[k->count];
}

static bool open_session(session_helper *k) {
  qs_buffer frame = {0};
  qs_reader order;
  uint64_t secret;
  if (!qs_receive_frame(QS_CONTROL_FD, &frame, NULL, 0) ||
      qs_frame_open(frame.data, &order) != QS_ORDER_OPEN_SESSION ||
      getentropy(&secret, sizeof secret) != 0)
    return false;
  k->folder = qs_arena_copy(&k->arena, qs_get_text(&order));
  k->name = qs_arena_format(&k->arena, "qiming.%016" PRIx64, secret);
  k->wants_log = !qs_get_number(&order);
  qs_buffer_free(&frame);
  if (order.failed || k->arena.failed || chdir("/") != 0) return false;
  if (!k->wants_log) qs_sweep_sessions(k->folder, qs_remove_tree);
  return true;
}

int qs_session_helper_main(const char *helper) {
  static session_helper k = {.count = FIRST,
                             .polls = {{QS_CONTROL_FD, POLLIN, 0}, {-1, POLLIN, 0}}};
  k.helper = helper;
  if (!open_session(&k)) return 1;
  for (bool open = true; open;) {
    if (poll(k.polls, (nfds_t)k.count, -1) < 0) {
      open = errno == EINTR;
      continue;
    }
    for (size_t i = k.count; i-- > FIRST;)
      if (k.polls[i].revents) bury(&k, i);
    if (k.polls[LOG].revents) pass_denials(&k);
    if (k.polls[CONTROL].revents) open = take_order(&k);
  }
  end_log(&k);
  /* Each ends when its channel closes, as all of the host's have. */
  while (k.count > FIRST) bury(&k, FIRST);
  qs_remove_tree(k.folder);
  return 0;
}
