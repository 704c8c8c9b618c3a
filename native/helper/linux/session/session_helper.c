/* Lives outside the sandbox for as long as a session does. It starts launchers as commands need
 * them and drops them when none does, and when the host closes its socket, or dies, it clears up.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guard/linux/tree_lock.h"
#include "helper/linux/roles.h"
#include "helper/linux/session/cgroup.h"
#include "helper/linux/session/launch.h"
#include "helper/linux/session/show_path.h"
#include "helper/linux/session_memory.h"
#include "helper/posix/sweep.h"
#include "ipc/linux_spec.h"
#include "ipc/policy_codec.h"
#include "os/linux/place.h"
#include "os/posix/io.h"
#include "policy/path.h"
#include "undo/store.h"

enum { EXIT_WAIT_MS = 5000, RETRY_MS = 20, LINGER_MS = 500, MOST_IDLE = 4 };

typedef struct launcher {
  struct launcher *next;
  qs_buffer launch;
  int control; /* -1 once it is known to be dead */
  unsigned slots;
  uint64_t idle_since; /* as qs_now_us, while it has no slot */
} launcher;

typedef struct slot {
  struct slot *next; /* among the ended ones */
  launcher *owner;
  int life;
  unsigned serial;
  qs_buffer stores; /* where its journal may go, as qs_put_strings writes them */
  bool asks;        /* the user can open paths to its command */
} slot;

typedef struct {
  qs_arena arena;
  const char *folder, *state_root;
  qs_session_network network;
  qs_cgroups cgroups;
  launcher *launchers;
  slot *ended; /* slots whose cgroups are not empty yet */
  int events, exits, session_memory, history;
  unsigned serial;
} session_helper;

static launcher *launcher_for(session_helper *helper, qs_reader launch, qs_error *err) {
  qs_buffer wanted = {0};
  qs_buffer_add(&wanted, launch.at, (size_t)(launch.end - launch.at));
  launcher *l = helper->launchers;
  for (; l; l = l->next) {
    /* A launcher says nothing after it is ready, so anything to read is its end. */
    if (l->control >= 0 && qs_wait_readable(l->control, 0)) qs_close(&l->control);
    if (l->control >= 0 && qs_buffer_equal(&l->launch, &wanted)) break;
  }
  if (!l) {
    qs_fail_memory(err);
    l = wanted.failed ? NULL : calloc(1, sizeof *l);
    if (l && (l->control = qs_launch(&helper->network, helper->folder, launch, err)) >= 0) {
      l->launch = wanted;
      l->next = helper->launchers;
      return helper->launchers = l;
    }
    free(l);
    l = NULL;
  }
  qs_buffer_free(&wanted);
  return l;
}

static void end_slot(session_helper *helper, slot *s) {
  if (s->life >= 0) epoll_ctl(helper->events, EPOLL_CTL_DEL, s->life, NULL);
  qs_close(&s->life);
  s->next = helper->ended;
  helper->ended = s;
  if (--s->owner->slots == 0) s->owner->idle_since = qs_now_us();
}

/* A supervisor gets one journal. */
static int create_journal(slot *s, const char *name) {
  qs_arena arena = {0};
  qs_reader encoded = qs_reader_of(&s->stores);
  qs_strings stores = qs_get_strings(&encoded, &arena);
  int file = (int)qs_create_journal(&stores, name);
  qs_buffer_free(&s->stores);
  qs_arena_free(&arena);
  return file;
}

/* Answers a supervisor's request. Anything else to read is its end. */
static void hear_from(session_helper *helper, slot *s) {
  qs_buffer frame = {0};
  qs_reader request;
  int given = -1, answer = -1;
  bool heard = qs_receive_frame(s->life, &frame, &given, 1);
  if (heard) {
    uint32_t type = qs_frame_open(frame.data, &request);
    const char *text = qs_get_text(&request);
    if (type == QS_NEW_JOURNAL) answer = create_journal(s, text);
    if (type == QS_OPEN_FOLDER && s->asks)
      answer = qs_open_without_links(AT_FDCWD, text, O_PATH | O_DIRECTORY);
    if (type == QS_SHOW_PATH && s->asks) qs_show_path(given, text);
  }
  if (!heard || !qs_send_frame(s->life, &frame, &answer, 1)) end_slot(helper, s);
  qs_close(&given);
  qs_close(&answer);
  qs_buffer_free(&frame);
}

/* A quick command ends before the host has asked for the next one's slot, so a few launchers stay
 * for a moment. Returns whether one does. */
static bool drop_idle(session_helper *helper) {
  unsigned staying = 0;
  for (launcher **link = &helper->launchers; *link;) {
    launcher *l = *link;
    bool idle = l->slots == 0;
    if (!idle ||
        (staying < MOST_IDLE && qs_now_us() - l->idle_since < LINGER_MS * UINT64_C(1000))) {
      staying += idle;
      link = &l->next;
      continue;
    }
    *link = l->next;
    qs_close(&l->control);
    qs_buffer_free(&l->launch);
    free(l);
  }
  return staying > 0;
}

static void remove_ended(session_helper *helper) {
  for (slot **link = &helper->ended; *link;) {
    slot *s = *link;
    if (qs_cgroups_remove(&helper->cgroups, s->serial)) {
      *link = s->next;
      qs_buffer_free(&s->stores);
      free(s);
    } else {
      link = &s->next;
    }
  }
}

/* Adds the session helper's descriptors to the host's, and passes the slot to its launcher. */
static bool forward(session_helper *helper, slot *s, qs_reader spec, int *fds) {
  qs_arena arena = {0};
  qs_buffer request = {0};
  qs_spec wanted;
  bool refused = false;
  qs_reader start = spec;
  int life[2];
  struct epoll_event watch = {EPOLLIN, {.ptr = s}};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, life) != 0) return false;
  s->life = life[0];
  fds[QS_FD_LIFE] = life[1];
  fds[QS_FD_TREE_LOCK] = qs_tree_lock_open(helper->state_root);
  fds[QS_FD_SESSION_MEMORY] = fcntl(helper->session_memory, F_DUPFD_CLOEXEC, 0);
  fds[QS_FD_HISTORY] = fcntl(helper->history, F_DUPFD_CLOEXEC, 0);
  qs_spec_get(&start, &arena, &wanted);
  qs_put_strings(&s->stores, &wanted.undo.stores);
  s->asks = wanted.asks;
  qs_frame_begin(&request, QS_FORK);
  qs_put_bytes(&request, spec.at, (size_t)(spec.end - spec.at));
  bool ready = !start.failed && !s->stores.failed && fds[QS_FD_TREE_LOCK] >= 0 &&
               fds[QS_FD_SESSION_MEMORY] >= 0 && fds[QS_FD_HISTORY] >= 0;
  qs_put_number(&request, ready ? qs_cgroups_add(&helper->cgroups, s->serial, &wanted.policy.limits,
                                                 fds, &refused)
                                : 0);
  /* Without a broker a command may get round a watched limit, and it was admitted as enforced. */
  if (refused && !wanted.features.broker) ready = false;
  qs_put_number(&request, s->serial);
  qs_frame_end(&request, 0);
  ready = ready && epoll_ctl(helper->events, EPOLL_CTL_ADD, s->life, &watch) == 0 &&
          qs_send_frame(s->owner->control, &request, fds, QS_FD_COUNT);
  qs_buffer_free(&request);
  qs_arena_free(&arena);
  return ready;
}

static void prepare(session_helper *helper, qs_reader request, int *fds) {
  qs_error err;
  qs_reader launch = qs_get_bytes(&request), spec = qs_get_bytes(&request);
  slot *s = calloc(1, sizeof *s);
  qs_fail_memory(&err);
  launcher *l = s ? launcher_for(helper, launch, &err) : NULL;
  if (l) {
    *s = (slot){.owner = l, .life = -1, .serial = helper->serial++};
    l->slots++;
    if (forward(helper, s, spec, fds)) return; // NOLINT(clang-analyzer-unix.Malloc): epoll holds it
    qs_fail_errno(&err, "the sandbox could not take the command");
    end_slot(helper, s);
  } else {
    free(s);
  }
  qs_send_failure(fds[QS_FD_CHANNEL], &err, true);
}

static bool take_order(session_helper *helper) {
  qs_buffer frame = {0};
  qs_reader request;
  int fds[QS_FD_COUNT];
  bool taken = qs_receive_frame(QS_CONTROL_FD, &frame, fds, QS_FD_COUNT);
  uint32_t type = taken ? qs_frame_open(frame.data, &request) : QS_OPEN_SESSION;
  if (type == QS_PREPARE) prepare(helper, request, fds);
  if (type == QS_EXPOSE)
    qs_network_expose(&helper->network, (unsigned)qs_get_number(&request), fds);
  qs_close_all(fds, QS_FD_COUNT);
  qs_buffer_free(&frame);
  return taken;
}

/* Returns whether a child is left. */
static bool reap(const session_helper *helper) {
  struct signalfd_siginfo ignored;
  pid_t pid;
  while (read(helper->exits, &ignored, sizeof ignored) > 0) continue;
  while ((pid = waitpid(-1, NULL, WNOHANG)) > 0) continue;
  return pid == 0;
}

static void remove_session(const char *folder) {
  qs_cgroups_remove_all(folder);
  qs_remove_tree(folder);
}

static bool open_session(session_helper *helper) {
  qs_buffer frame = {0};
  qs_reader request;
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child, NULL);
  if (!qs_receive_frame(QS_CONTROL_FD, &frame, &helper->history, 1) ||
      qs_frame_open(frame.data, &request) != QS_OPEN_SESSION)
    return false;
  helper->folder = qs_arena_copy(&helper->arena, qs_get_text(&request));
  helper->state_root = qs_path_parent(&helper->arena, helper->folder);
  bool sweep = qs_get_number(&request);
  qs_buffer_free(&frame);
  if (request.failed || helper->arena.failed) return false;
  if (sweep) qs_sweep_sessions(helper->folder, remove_session);

  helper->serial = (unsigned)qs_now_us(); /* it also spreads commands over the cores */
  helper->events = epoll_create1(EPOLL_CLOEXEC);
  helper->exits = signalfd(-1, &child, SFD_CLOEXEC | SFD_NONBLOCK);
  helper->session_memory = qs_session_memory_create();
  qs_cgroups_remove_all(helper->folder);
  qs_cgroups_open(&helper->cgroups, helper->folder);
  struct epoll_event orders = {EPOLLIN, {.ptr = helper}},
                     exits = {EPOLLIN, {.ptr = &helper->exits}};
  struct epoll_event network = {EPOLLIN, {.ptr = &helper->network}};
  return helper->session_memory >= 0 && qs_network_open(&helper->network, helper->session_memory) &&
         chdir("/") == 0 &&
         epoll_ctl(helper->events, EPOLL_CTL_ADD, helper->network.events, &network) == 0 &&
         epoll_ctl(helper->events, EPOLL_CTL_ADD, QS_CONTROL_FD, &orders) == 0 &&
         epoll_ctl(helper->events, EPOLL_CTL_ADD, helper->exits, &exits) == 0;
}

int qs_session_helper_main(bool in_container) {
  static session_helper helper;
  if (fcntl(QS_CONTROL_FD, F_SETFD, FD_CLOEXEC) != 0 || !open_session(&helper)) return 1;
  helper.network.in_container = in_container;
  for (bool open = true; open;) {
    struct epoll_event event;
    bool lingering = drop_idle(&helper);
    if (epoll_wait(helper.events, &event, 1,
                   helper.ended ? RETRY_MS
                   : lingering  ? LINGER_MS
                                : -1) == 1) {
      if (event.data.ptr == &helper)
        open = take_order(&helper);
      else if (event.data.ptr == &helper.exits)
        reap(&helper);
      else if (event.data.ptr == &helper.network)
        qs_network_serve(&helper.network);
      else
        hear_from(&helper, event.data.ptr);
    }
    remove_ended(&helper);
  }
  for (launcher *l = helper.launchers; l; l = l->next) qs_close(&l->control);
  while (reap(&helper) && qs_wait_readable(helper.exits, EXIT_WAIT_MS)) continue;
  qs_cgroups_close(&helper.cgroups);
  remove_session(helper.folder);
  return 0;
}
