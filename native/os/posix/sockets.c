#include "os/sockets.h"

#include <dlfcn.h>
#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "os/posix/inet.h"
#include "os/posix/io.h"

enum { KEEPALIVE_S = 60 };

static void switch_on(int socket, int level, int option, int value) {
  setsockopt(socket, level, option, &value, sizeof value);
}

int qs_os_connect(const qs_ip *ip, unsigned port, int *fd) {
  qs_address address = qs_address_of(ip, port, false);
  *fd = qs_new_socket(address.any.sa_family, SOCK_STREAM);
  if (*fd < 0) return -errno;
  /* The command's own socket has already gathered small writes, and its keep-alives end with us. */
  switch_on(*fd, IPPROTO_TCP, TCP_NODELAY, 1);
  switch_on(*fd, SOL_SOCKET, SO_KEEPALIVE, 1);
  switch_on(*fd, IPPROTO_TCP, TCP_KEEPIDLE, KEEPALIVE_S);
  if (connect(*fd, &address.any, address.length) == 0 || errno == EINPROGRESS) return 0;
  qs_close(fd);
  return -errno;
}

int qs_os_connect_path(const char *path, uv_os_sock_t *socket) {
  qs_address address = {.local = {.sun_family = AF_UNIX}};
  if (strlen(path) >= sizeof address.local.sun_path) return UV_ENAMETOOLONG;
  memcpy(address.local.sun_path, path, strlen(path) + 1);
  *socket = qs_new_socket(AF_UNIX, SOCK_STREAM);
  if (*socket >= 0 && connect(*socket, &address.any, sizeof address.local) == 0) return 0;
  int error = -errno;
  qs_close(socket);
  return error;
}

int qs_os_connect_result(int socket) {
  int error = 0;
  socklen_t size = sizeof error;
  return getsockopt(socket, SOL_SOCKET, SO_ERROR, &error, &size) == 0 ? -error : -errno;
}

int qs_os_listen(int *socket, unsigned *port) {
  *socket = qs_serve_on_loopback(SOCK_STREAM, false, 0);
  if (*socket < 0) return -errno;
  qs_address address = qs_own_address(*socket);
  *port = qs_port_of(&address);
  return 0;
}

int qs_os_accept(int listener, int *socket) {
  *socket = qs_accept(listener);
  if (*socket < 0) return -errno;
  switch_on(*socket, IPPROTO_TCP, TCP_NODELAY, 1);
  return 0;
}

ptrdiff_t qs_os_receive(int socket, char *bytes, size_t size) {
  ssize_t got = recv(socket, bytes, size, MSG_DONTWAIT);
  return got < 0 ? -errno : got;
}

ptrdiff_t qs_os_send(int socket, const char *bytes, size_t length) {
  ssize_t sent = send(socket, bytes, length, MSG_DONTWAIT | MSG_NOSIGNAL);
  return sent < 0 ? -errno : sent;
}

void qs_os_end_sending(int socket) {
  shutdown(socket, SHUT_WR);
}

void qs_os_close_socket(int socket, bool reset) {
  const struct linger at_once = {1, 0};
  if (reset) setsockopt(socket, SOL_SOCKET, SO_LINGER, &at_once, sizeof at_once);
  close(socket);
}

/* A new descriptor has the lowest free number, so its number tells how many are in use. */
bool qs_os_can_spare(int socket) {
  struct rlimit limit;
  return getrlimit(RLIMIT_NOFILE, &limit) == 0 && (rlim_t)socket < limit.rlim_cur / 4 * 3;
}

size_t qs_os_resolve(const char *name, qs_ip *addresses, size_t most) {
  const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
  struct addrinfo *found;
  size_t count = 0;
  if (getaddrinfo(name, NULL, &hints, &found) != 0) return 0;
  for (const struct addrinfo *one = found; one && count < most; one = one->ai_next)
    if (one->ai_family == AF_INET || one->ai_family == AF_INET6)
      addresses[count++] = qs_ip_of(one->ai_addr);
  freeaddrinfo(found);
  return count;
}

bool qs_os_run_detached(void *(*work)(void *argument), void *argument) {
#ifdef __APPLE__
  /* The thread may outlive the worker that loaded us. On Linux the linker sees to this. */
  Dl_info own;
  if (dladdr((void *)qs_os_run_detached, &own)) dlopen(own.dli_fname, RTLD_LAZY | RTLD_NODELETE);
#endif
  pthread_t thread;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  bool started = pthread_create(&thread, NULL, work, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  if (started) pthread_detach(thread);
  return started;
}
