/* ssh's ProxyCommand. It runs inside the sandbox, and has no more rights than its caller. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "helper/darwin/roles.h"
#include "helper/darwin/tool_variables.h"
#include "os/posix/inet.h"
#include "os/posix/io.h"
#include "protocols/handshake.h"

static int complain(const char *problem, const char *host) {
  fprintf(stderr, "qiming-sandbox: no connection to %s: %s\n", host, problem);
  return 1;
}

/* Leaves what the server has said already in `in`. */
static bool shake_hands(int line, const qs_proxy *proxy, const qs_destination *to, qs_buffer *in) {
  qs_buffer out = {0};
  qs_handshake_state state;
  unsigned step = 0;
  char piece[4096];
  while ((state = qs_upstream_step(proxy, to, &step, in, &out)) == QS_SHAKE_MORE) {
    ssize_t got = qs_write_all(line, out.data, out.length) ? read(line, piece, sizeof piece) : -1;
    if (got <= 0) break;
    qs_buffer_truncate(&out, 0);
    qs_buffer_add(in, piece, (size_t)got);
  }
  qs_buffer_free(&out);
  return state == QS_SHAKE_DONE;
}

static void copy(int from, int to) {
  char piece[65536];
  for (ssize_t got; (got = read(from, piece, sizeof piece)) > 0;)
    if (!qs_write_all(to, piece, (size_t)got)) break;
}

int qs_connect_main(const char *host, const char *port) {
  const char *key = getenv(QS_PROXY_VARIABLE), *colon = key ? strchr(key, ':') : NULL;
  qs_proxy proxy = {.kind = QS_HTTP_PROXY, .user = QS_HANDSHAKE_USER};
  char *end;
  long number = strtol(port, &end, 10);
  qs_destination to = {.port = (uint16_t)number};
  qs_buffer early = {0};
  if (!colon) return complain("the network is off.", host);
  if (*end || number < 1 || number > UINT16_MAX || !qs_set_host(&to, host, strlen(host)))
    return complain("that is not a host and a port.", host);
  snprintf(proxy.password, sizeof proxy.password, "%s", colon + 1);
  qs_ip loopback = qs_loopback(false);
  qs_address address = qs_address_of(&loopback, (uint16_t)strtol(key, NULL, 10), false);
  int line = socket(AF_INET, SOCK_STREAM, 0);
  if (line < 0 || connect(line, &address.any, address.length) != 0)
    return complain("the sandbox's proxy did not answer.", host);
  if (!shake_hands(line, &proxy, &to, &early))
    return complain("the network rules refuse it, or it did not answer.", host);
  /* Each direction has a process, so that neither can hold up the other. */
  pid_t sender = fork();
  if (sender < 0) return complain("no process could be started.", host);
  if (sender == 0) {
    close(STDOUT_FILENO);
    copy(STDIN_FILENO, line);
    shutdown(line, SHUT_WR);
    _exit(0);
  }
  if (qs_write_all(STDOUT_FILENO, early.data, early.length)) copy(line, STDOUT_FILENO);
  kill(sender, SIGKILL);
  waitpid(sender, NULL, 0);
  qs_buffer_free(&early);
  return 0;
}
