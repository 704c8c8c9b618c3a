#include "helper/darwin/host_ports.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/darwin/apple.h"
#include "os/posix/inet.h"
#include "os/posix/io.h"
#include "os/posix/spawn.h"
#include "plans/darwin.h"

enum { PORTS = 65536, MOST_PROCESSES = 1 << 15, MOST_OWN = 1024 };
enum { PATIENCE_MS = 5000, MOST_OUTPUT = 32 << 20 };

/* The system hands out free ports in order, from this one up and then round again. */
enum { FIRST_FREE_PORT = 49152, NEXT_PORTS = 768, PORT_BLOCK = 256 };

/* The first of each ten ports on which development servers usually listen. */
static const unsigned usual_ports[] = {3000, 4000, 4170, 4200, 5000, 5170, 8000, 8080, 8880, 9000};

typedef struct {
  int listeners[PORTS]; /* how many sockets listen on each port */
  bool likely[PORTS];   /* the session listens on it, or soon may */
  pid_t pids[MOST_PROCESSES];
  size_t pid_count;
  qs_listener earlier[MOST_OWN], later[MOST_OWN];
} survey;

/* Returns whether the program ran to its end and succeeded. */
static bool read_output(const char *const *argv, qs_buffer *output) {
  int ends[2], status = 1;
  char piece[16384];
  ssize_t got = -1;
  if (!qs_pipe(ends)) return false;
  pid_t pid = qs_spawn(argv, NULL, (int[]){-1, ends[1], -1}, 3);
  qs_close(&ends[1]);
  while (pid > 0 && output->length < MOST_OUTPUT && qs_wait_readable(ends[0], PATIENCE_MS) &&
         (got = read(ends[0], piece, sizeof piece)) > 0)
    qs_buffer_add(output, piece, (size_t)got);
  if (pid > 0 && got != 0) kill(pid, SIGKILL);
  if (pid > 0) TEMP_FAILURE_RETRY(waitpid(pid, &status, 0));
  qs_close(&ends[0]);
  return got == 0 && status == 0 && output->data && !output->failed;
}

/* netstat prints "tcp4 0 0 127.0.0.1.80 *.* LISTEN", and nettop "tcp4 *:80<->*:*,Listen,". Returns
 * 0 for any other line, and -1 for a listener whose port cannot be read. */
static long listening_port(const char *line) {
  bool of_nettop = strstr(line, ",Listen") && strstr(line, "<->");
  if (!of_nettop && !(qs_starts_with(line, "tcp") && strstr(line, " LISTEN"))) return 0;
  const char *end = of_nettop ? strstr(line, "<->") : strstr(line, " *.*");
  while (end && end > line && end[-1] == ' ') end--;
  const char *start = end;
  while (start && start > line && start[-1] >= '0' && start[-1] <= '9') start--;
  long port = start == end ? 0 : strtol(start, NULL, 10);
  return port > 0 && port < PORTS ? port : -1;
}

/* A listing is believed only if it shows `witness`, a port of this process. */
static bool count_listeners(survey *s, const char *const *argv, unsigned witness) {
  qs_buffer output = {0};
  char *rest = NULL;
  bool whole = read_output(argv, &output);
  memset(s->listeners, 0, sizeof s->listeners);
  for (char *line; whole && (line = strtok_r(rest ? NULL : output.data, "\n", &rest)) != NULL;) {
    long port = listening_port(line);
    whole = port >= 0;
    if (port > 0) s->listeners[port]++;
  }
  qs_buffer_free(&output);
  return whole && s->listeners[witness]-- > 0;
}

static bool has_listener(const qs_listener *list, size_t count, qs_listener wanted) {
  for (size_t i = 0; i < count; i++)
    if (list[i].socket == wanted.socket && list[i].port == wanted.port) return true;
  return false;
}

static size_t list_own(const survey *s, qs_listener *list) {
  size_t count = 0;
  for (size_t i = 0; i < s->pid_count; i++)
    count += qs_listeners_of(s->pids[i], list + count, MOST_OWN - count);
  return count;
}

/* It goes by blocks, so that a profile that was made ahead mostly still fits. */
static void mark_likely(survey *s, unsigned last_given) {
  for (unsigned i = 0; i < 10 * QS_COUNT(usual_ports); i++)
    s->likely[usual_ports[i / 10] + i % 10] = true;
  for (unsigned i = 0, port = last_given / PORT_BLOCK * PORT_BLOCK; i < NEXT_PORTS; i++, port++) {
    if (port == PORTS) port = FIRST_FREE_PORT;
    s->likely[port] = true;
  }
}

/* The session may listen on a port of the host's at another address, so sockets are counted. One of
 * its own is taken off only if it was there before and after the listing, and so is in it. */
static bool count_host_listeners(survey *s, const char *session_mark) {
  const char *netstat[] = {qs_netstat, "-a", "-n", "-p", "tcp", NULL};
  const char *nettop[] = {qs_nettop, "-n", "-x", "-L", "1", "-m", "tcp", "-J", "state", NULL};
  size_t all = qs_has_mark(getpid(), session_mark) ? 0 : qs_list_processes(s->pids, MOST_PROCESSES);
  for (size_t i = 0; i < all; i++)
    if (qs_has_mark(s->pids[i], session_mark)) s->pids[s->pid_count++] = s->pids[i];
  size_t earlier = list_own(s, s->earlier);
  int witness = qs_serve_on_loopback(SOCK_STREAM, false, 0);
  qs_address address = qs_own_address(witness);
  /* From macOS 27 on, netstat may be shown no other process's sockets. nettop is slower. */
  bool known = witness >= 0 && (count_listeners(s, netstat, qs_port_of(&address)) ||
                                count_listeners(s, nettop, qs_port_of(&address)));
  qs_close(&witness);
  size_t later = list_own(s, s->later);
  for (size_t i = 0; i < later; i++)
    if (has_listener(s->earlier, earlier, s->later[i]) && !has_listener(s->later, i, s->later[i]))
      s->listeners[s->later[i].port]--;
  for (size_t i = 0; i < later; i++) s->likely[s->later[i].port] = true;
  mark_likely(s, qs_port_of(&address));
  return known;
}

static void add_port(qs_buffer *out, const char *before, unsigned port, const char *after) {
  char text[128];
  snprintf(text, sizeof text, "%s%u%s", before, port, after);
  qs_buffer_add_text(out, text);
}

qs_loopback_rules qs_survey_loopback(const qs_order *order, unsigned features,
                                     const char *session_mark) {
  qs_loopback_rules made = {0};
  bool all = features & QS_SEATBELT_ALL_PORTS;
  survey *s = all || features & QS_SEATBELT_SOME_PORTS ? calloc(1, sizeof *s) : NULL;
  bool known = s && count_host_listeners(s, session_mark);
  if (known && all)
    qs_buffer_add_text(&made.rules, "\n(allow network-outbound (remote tcp \"localhost:*\"))");
  for (unsigned port = 1; known && port < PORTS; port++) {
    bool of_host = s->listeners[port] > 0;
    if (port == order->proxy_port || !(of_host || (!all && s->likely[port]))) continue;
    qs_port_listing listing = qs_loopback_listing(&order->policy, port);
    if (!of_host && listing == QS_PORT_UNLISTED)
      add_port(&made.rules, "\n(allow network-outbound (remote tcp \"localhost:", port, "\"))");
    if (!of_host || listing == QS_PORT_ALLOWED) continue;
    add_port(&made.closed, "", port, ",");
    if (all)
      add_port(&made.rules, "\n(deny network-outbound (remote tcp \"*:", port,
               "\") (with message \"@MARK@\"))");
  }
  free(s);
  return made;
}

void qs_loopback_rules_free(qs_loopback_rules *loopback) {
  qs_buffer_free(&loopback->rules);
  qs_buffer_free(&loopback->closed);
}
