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

#include "helper/darwin/git_watch.h"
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
  qs_buffer order;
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
static void start_log(session_helper *self) {
  const char *wanted = qs_arena_format(&self->arena, "eventMessage CONTAINS \"%s.\"", self->name);
  const char *argv[] = {qs_log_program, "stream", "--style", "ndjson", "--predicate", wanted, NULL};
  int ends[2];
  self->wants_log = false;
  if (self->arena.failed || !qs_pipe(ends)) return;
  self->log = qs_spawn(argv, NULL, (int[]){-1, ends[1], -1}, 3);
  self->polls[LOG].fd = ends[0];
  qs_close(&ends[1]);
}

static void end_log(session_helper *self) {
  if (self->log > 0) {
    kill(self->log, SIGKILL);
    TEMP_FAILURE_RETRY(waitpid(self->log, NULL, 0));
  }
  self->log = 0;
  qs_close(&self->polls[LOG].fd);
  for (size_t i = FIRST; i < self->count; i++) shutdown(self->polls[i].fd, SHUT_WR);
}

/* A supervisor that is behind loses lines, and no other waits for it. */
static void pass_denials(session_helper *self) {
  char piece[16384];
  ssize_t got = read(self->polls[LOG].fd, piece, sizeof piece);
  if (got > 0) qs_buffer_add(&self->lines, piece, (size_t)got);
  if (got <= 0 || self->lines.failed) {
    end_log(self);
    return;
  }
  for (char *end; (end = memchr(self->lines.data, '\n', self->lines.length)) != NULL;) {
    size_t length = (size_t)(end + 1 - self->lines.data);
    const char *mark = strstr(self->lines.data, self->name);
    for (size_t i = FIRST; mark && mark < end && i < self->count; i++)
      if (strncmp(mark, self->supervisors[i].mark, strlen(self->supervisors[i].mark)) == 0)
        qs_write_all(self->polls[i].fd, self->lines.data, length);
    qs_buffer_consume(&self->lines, length);
  }
}

static _Noreturn void become_supervisor(session_helper *self, qs_reader order, qs_slot_ends *slot) {
  for (size_t i = 0; i < self->count; i++) qs_close(&self->polls[i].fd);
  /* The lowest numbers, which select can take. */
  for (int i = 0; i < QS_FD_COUNT; i++) {
    int low = fcntl(slot->fds[i], F_DUPFD_CLOEXEC, QS_CONTROL_FD);
    qs_close(&slot->fds[i]);
    slot->fds[i] = low;
  }
  _exit(qs_supervisor_main(order, slot));
}

static void start_supervisor(session_helper *self, qs_reader order, qs_slot_ends *slot) {
  const int room = 256 << 10;
  int ends[2] = {-1, -1};
  qs_error err;
  errno = EAGAIN;
  if (self->count < QS_COUNT(self->polls) && qs_socket_pair(ends)) {
    supervisor *s = &self->supervisors[self->count];
    snprintf(s->mark, sizeof s->mark, "%s.%08x", self->name, self->serial++);
    slot->mark = s->mark;
    slot->fds[QS_FD_DENIALS] = ends[1];
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    setsockopt(ends[0], SOL_SOCKET, SO_SNDBUF, &room, sizeof room);
    self->polls[self->count++] = (struct pollfd){ends[0], POLLIN, 0};
    if (self->polls[LOG].fd < 0) shutdown(ends[0], SHUT_WR);
    if ((s->pid = fork()) == 0) become_supervisor(self, order, slot);
    if (s->pid > 0) {
      s->order = (qs_buffer){0};
      qs_buffer_add(&s->order, order.at, (size_t)(order.end - order.at));
      return;
    }
    qs_close(&self->polls[--self->count].fd);
  }
  qs_fail_errno(&err, "could not start a process for the command");
  qs_send_failure(slot->fds[QS_FD_CHANNEL], &err, false);
}

static bool take_order(session_helper *self) {
  qs_slot_ends slot = {self->helper, self->folder, NULL, self->name, {[QS_FD_DENIALS] = -1}};
  qs_buffer frame = {0};
  qs_reader order;
  bool taken = qs_receive_frame(QS_CONTROL_FD, &frame, slot.fds, QS_FD_DENIALS) &&
               qs_frame_open(frame.data, &order) == QS_ORDER_PREPARE &&
               qs_write_all(QS_CONTROL_FD, "", 1);
  if (taken && self->wants_log) start_log(self);
  if (taken) start_supervisor(self, order, &slot);
  qs_close_all(slot.fds, QS_FD_COUNT);
  qs_buffer_free(&frame);
  return taken;
}

/* It has a process of its own, so that the session's other commands need not wait. */
static void check_git_for(session_helper *self, const supervisor *s) {
  pid_t child = fork();
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
  if (child != 0) return;
  if (fork() != 0) _exit(0);
  for (size_t i = 0; i < self->count; i++) qs_close(&self->polls[i].fd);
  qs_reader bytes = qs_reader_of(&s->order);
  qs_refusals unheard = {0};
  qs_order order;
  qs_git_watch watch = {.order = &order, .session_folder = self->folder, .refusals = &unheard};
  if (qs_get_order(&bytes, &self->arena, &order)) qs_git_watch_end(&watch);
  _exit(0);
}

/* One that was killed has left its command running, and git's files unchecked. */
static void reap_supervisor(session_helper *self, size_t index) {
  supervisor *s = &self->supervisors[index];
  int status = 0;
  TEMP_FAILURE_RETRY(waitpid(s->pid, &status, 0));
  if (WIFSIGNALED(status) && !qs_has_mark(getpid(), s->mark)) {
    qs_tree tree = {.mark = s->mark};
    qs_tree_kill(&tree);
    qs_tree_free(&tree);
  }
  if (WIFSIGNALED(status)) check_git_for(self, s);
  qs_buffer_free(&s->order);
  qs_close(&self->polls[index].fd);
  self->polls[index] = self->polls[--self->count];
  *s = self->supervisors[self->count];
}

static bool open_session(session_helper *self) {
  qs_buffer frame = {0};
  qs_reader order;
  uint64_t secret;
  if (!qs_receive_frame(QS_CONTROL_FD, &frame, NULL, 0) ||
      qs_frame_open(frame.data, &order) != QS_ORDER_OPEN_SESSION ||
      getentropy(&secret, sizeof secret) != 0)
    return false;
  self->folder = qs_arena_copy(&self->arena, qs_get_text(&order));
  self->name = qs_arena_format(&self->arena, "qiming.%016" PRIx64, secret);
  self->wants_log = !qs_get_number(&order);
  qs_buffer_free(&frame);
  if (order.failed || self->arena.failed || chdir("/") != 0) return false;
  if (!self->wants_log) qs_sweep_sessions(self->folder, qs_remove_tree);
  return true;
}

int qs_session_helper_main(const char *helper) {
  static session_helper self = {.count = FIRST,
                                .polls = {{QS_CONTROL_FD, POLLIN, 0}, {-1, POLLIN, 0}}};
  self.helper = helper;
  if (!open_session(&self)) return 1;
  for (bool open = true; open;) {
    if (poll(self.polls, (nfds_t)self.count, -1) < 0) {
      open = errno == EINTR;
      continue;
    }
    for (size_t i = self.count; i-- > FIRST;)
      if (self.polls[i].revents) reap_supervisor(&self, i);
    if (self.polls[LOG].revents) pass_denials(&self);
    if (self.polls[CONTROL].revents) open = take_order(&self);
  }
  end_log(&self);
  /* Each ends when its channel closes, as all of the host's have. */
  while (self.count > FIRST) reap_supervisor(&self, FIRST);
  qs_remove_tree(self.folder);
  return 0;
}
