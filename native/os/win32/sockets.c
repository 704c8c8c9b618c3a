/* libuv has started Winsock. */
#include "os/sockets.h"

#include <stdlib.h>
#include <string.h>

#include "os/win32/system.h"

typedef union {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
} address;

static int last_error(void) {
  return uv_translate_sys_error(WSAGetLastError());
}

static int address_of(const qs_ip *ip, unsigned port, address *a) {
  bool v4 = qs_ip_is_v4(ip);
  memset(a, 0, sizeof *a);
  a->any.sa_family = v4 ? AF_INET : AF_INET6;
  a->v4.sin_port = htons((uint16_t)port);
  if (v4)
    memcpy(&a->v4.sin_addr, ip->bytes + QS_V4_AT, sizeof a->v4.sin_addr);
  else
    memcpy(&a->v6.sin6_addr, ip->bytes, sizeof ip->bytes);
  return v4 ? sizeof a->v4 : sizeof a->v6;
}

static void switch_on(SOCKET socket, int level, int option) {
  const DWORD on = 1;
  setsockopt(socket, level, option, (const char *)&on, sizeof on);
}

static int give_up(SOCKET *socket) {
  int error = last_error();
  if (*socket != INVALID_SOCKET) closesocket(*socket);
  *socket = INVALID_SOCKET;
  return error;
}

static bool open_socket(int family, int type, SOCKET *socket) {
  u_long on = 1;
  *socket = WSASocketW(family, type, 0, NULL, 0, WSA_FLAG_OVERLAPPED | WSA_FLAG_NO_HANDLE_INHERIT);
  return *socket != INVALID_SOCKET && ioctlsocket(*socket, (long)FIONBIO, &on) == 0;
}

int qs_os_connect(const qs_ip *ip, unsigned port, SOCKET *socket) {
  address to;
  int length = address_of(ip, port, &to);
  if (!open_socket(to.any.sa_family, SOCK_STREAM, socket)) return give_up(socket);
  switch_on(*socket, IPPROTO_TCP, TCP_NODELAY);
  switch_on(*socket, SOL_SOCKET, SO_KEEPALIVE);
  return connect(*socket, &to.any, length) == 0 || WSAGetLastError() == WSAEWOULDBLOCK
             ? 0
             : give_up(socket);
}

int qs_os_connect_path(const char *path, uv_os_sock_t *socket) {
  (void)path;
  *socket = QS_NO_SOCKET;
  return UV_ENOTSUP;
}

int qs_os_connect_result(SOCKET socket) {
  int error = 0, size = sizeof error;
  if (getsockopt(socket, SOL_SOCKET, SO_ERROR, (char *)&error, &size) != 0) return last_error();
  return error ? uv_translate_sys_error(error) : 0;
}

int qs_os_listen(SOCKET *socket, unsigned *port) {
  qs_ip loopback = qs_ip_from_v4((uint8_t[]){127, 0, 0, 1});
  address own;
  int length = address_of(&loopback, 0, &own);
  if (!open_socket(AF_INET, SOCK_STREAM, socket)) return give_up(socket);
  switch_on(*socket, SOL_SOCKET, SO_EXCLUSIVEADDRUSE);
  if (bind(*socket, &own.any, length) != 0 || listen(*socket, SOMAXCONN) != 0 ||
      getsockname(*socket, &own.any, &length) != 0)
    return give_up(socket);
  *port = ntohs(own.v4.sin_port);
  return 0;
}

/* The new socket inherits non-blocking mode from the listener. */
int qs_os_accept(SOCKET listener, SOCKET *socket) {
  if ((*socket = accept(listener, NULL, NULL)) == INVALID_SOCKET) return last_error();
  SetHandleInformation((HANDLE)*socket, HANDLE_FLAG_INHERIT, 0);
  switch_on(*socket, IPPROTO_TCP, TCP_NODELAY);
  return 0;
}

ptrdiff_t qs_os_receive(SOCKET socket, char *bytes, size_t size) {
  int got = recv(socket, bytes, (int)size, 0);
  return got < 0 ? last_error() : got;
}

ptrdiff_t qs_os_send(SOCKET socket, const char *bytes, size_t length) {
  int sent = send(socket, bytes, (int)length, 0);
  return sent < 0 ? last_error() : sent;
}

void qs_os_end_sending(SOCKET socket) {
  shutdown(socket, SD_SEND);
}

void qs_os_close_socket(SOCKET socket, bool reset) {
  const struct linger at_once = {1, 0};
  if (reset) setsockopt(socket, SOL_SOCKET, SO_LINGER, (const char *)&at_once, sizeof at_once);
  closesocket(socket);
}

/* A process may have millions of handles. */
bool qs_os_can_spare(SOCKET socket) {
  (void)socket;
  return true;
}

bool qs_os_is_own_address(const qs_ip *ip) {
  address own;
  SOCKET socket;
  int length = address_of(ip, 0, &own);
  bool bound =
      open_socket(own.any.sa_family, SOCK_DGRAM, &socket) && bind(socket, &own.any, length) == 0;
  int error = give_up(&socket);
  return bound || (error != UV_EADDRNOTAVAIL && error != UV_EAFNOSUPPORT);
}

size_t qs_os_resolve(const char *name, qs_ip *addresses, size_t most) {
  const struct addrinfo hints = {.ai_socktype = SOCK_STREAM};
  struct addrinfo *found;
  size_t count = 0;
  if (getaddrinfo(name, NULL, &hints, &found) != 0) return 0;
  for (const struct addrinfo *one = found; one && count < most; one = one->ai_next) {
    const address *at = (const address *)one->ai_addr;
    if (one->ai_family == AF_INET) addresses[count++] = qs_ip_from_v4(&at->v4.sin_addr);
    if (one->ai_family == AF_INET6)
      memcpy(&addresses[count++], &at->v6.sin6_addr, sizeof *addresses);
  }
  freeaddrinfo(found);
  return count;
}

typedef struct {
  void *(*work)(void *argument);
  void *argument;
} connect_request;

static unsigned __stdcall run_connect_request(void *argument) {
  connect_request own = *(connect_request *)argument;
  free(argument);
  own.work(own.argument);
  return 0;
}

bool qs_os_run_detached(void *(*work)(void *argument), void *argument) {
  static const wchar_t within = 0;
  HMODULE module;
  /* A name look-up cannot be cancelled, so its thread may outlive the worker that loaded us. */
  GetModuleHandleExW(GET_MODULE_HANDLE_EX_FLAG_PIN | GET_MODULE_HANDLE_EX_FLAG_FROM_ADDRESS,
                     &within, &module);
  connect_request *given = malloc(sizeof *given);
  if (given) *given = (connect_request){work, argument};
  HANDLE thread = given ? qs_start_thread(run_connect_request, given) : NULL;
  if (!thread) free(given);
  return thread && CloseHandle(thread);
}
