#include "helper/win32/relay.h"

#include <stdlib.h>

#include <ws2tcpip.h>

#include "os/win32/pipes.h"
#include "plans/win32_setup.h"

enum { PIECE = 32768, MOST_BRIDGES = 1024 };

/* The pipe carries pieces, each after its length, since a pipe cannot be closed in one direction.
 */
enum { END_OF_STREAM = 0, RESET = -1 };

typedef struct {
  HANDLE pipe;
  SOCKET socket;
  unsigned port;
} bridge;

static LONG bridges;

struct sockaddr_in qs_loopback_address(unsigned port) {
  struct sockaddr_in address = {.sin_family = AF_INET, .sin_port = htons((uint16_t)port)};
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  return address;
}

static SOCKET unless_failed(SOCKET own, bool good) {
  if (!good && own != INVALID_SOCKET) closesocket(own);
  return good ? own : INVALID_SOCKET;
}

static SOCKET listen_on(unsigned wanted, unsigned *port) {
  struct sockaddr_in address = qs_loopback_address(wanted);
  int size = sizeof address;
  SOCKET own = socket(AF_INET, SOCK_STREAM, 0);
  bool listens = bind(own, (struct sockaddr *)&address, size) == 0 && listen(own, SOMAXCONN) == 0 &&
                 getsockname(own, (struct sockaddr *)&address, &size) == 0;
  *port = ntohs(address.sin_port);
  return unless_failed(own, listens);
}

SOCKET qs_listen_on_loopback(unsigned first, unsigned *port) {
  SOCKET own = listen_on(first, port);
  for (unsigned i = 1; first && own == INVALID_SOCKET && i < QS_PORTS_OF_ACCOUNT; i++)
    own = listen_on(first + i, port);
  return own;
}

/* A server that was told "localhost" may be on ::1 alone. */
static SOCKET connect_to(unsigned port) {
  struct sockaddr_in v4 = qs_loopback_address(port);
  struct sockaddr_in6 v6 = {.sin6_family = AF_INET6, .sin6_port = v4.sin_port};
  v6.sin6_addr.s6_addr[15] = 1;
  SOCKET own = socket(AF_INET, SOCK_STREAM, 0);
  own = unless_failed(own, connect(own, (struct sockaddr *)&v4, sizeof v4) == 0);
  if (own != INVALID_SOCKET) return own;
  own = socket(AF_INET6, SOCK_STREAM, 0);
  return unless_failed(own, connect(own, (struct sockaddr *)&v6, sizeof v6) == 0);
}

static unsigned __stdcall socket_to_pipe(void *argument) {
  const bridge *b = argument;
  struct {
    int32_t length;
    char bytes[PIECE];
  } piece;
  do {
    piece.length = recv(b->socket, piece.bytes, PIECE, 0);
  } while (qs_write_all(b->pipe, &piece,
                        sizeof piece.length + (size_t)(piece.length > 0 ? piece.length : 0),
                        INFINITE) &&
           piece.length > 0);
  return 0;
}

/* Returns whether the stream ended as it should. */
static bool pipe_to_socket(const bridge *b) {
  char bytes[PIECE];
  int32_t length;
  while (qs_read_exactly(b->pipe, &length, sizeof length, INFINITE)) {
    if (length == END_OF_STREAM) return shutdown(b->socket, SD_SEND) == 0;
    if (length <= RESET || length > PIECE ||
        !qs_read_exactly(b->pipe, bytes, (size_t)length, INFINITE) ||
        send(b->socket, bytes, length, 0) != length)
      break;
  }
  return false;
}

static void end_bridge(bridge *b) {
  if (b->socket != INVALID_SOCKET) closesocket(b->socket);
  qs_close(&b->pipe);
  InterlockedDecrement(&bridges);
}

static unsigned __stdcall run_bridge(void *argument) {
  const struct linger at_once = {1, 0};
  const DWORD on = 1;
  bridge b = *(bridge *)argument;
  free(argument);
  if (b.socket == INVALID_SOCKET) b.socket = connect_to(b.port);
  setsockopt(b.socket, IPPROTO_TCP, TCP_NODELAY, (const char *)&on, sizeof on);
  HANDLE other = b.socket == INVALID_SOCKET ? NULL : qs_start_thread(socket_to_pipe, &b);
  if (other && !pipe_to_socket(&b)) {
    setsockopt(b.socket, SOL_SOCKET, SO_LINGER, (const char *)&at_once, sizeof at_once);
    do {
      CancelIoEx((HANDLE)b.socket, NULL);
      CancelIoEx(b.pipe, NULL);
    } while (WaitForSingleObject(other, 10) == WAIT_TIMEOUT);
  }
  if (other) WaitForSingleObject(other, INFINITE);
  qs_close(&other);
  end_bridge(&b);
  return 0;
}

static void start_bridge(bridge b) {
  bridge *given = InterlockedIncrement(&bridges) <= MOST_BRIDGES ? malloc(sizeof b) : NULL;
  if (given) *given = b;
  HANDLE thread = given ? qs_start_thread(run_bridge, given) : NULL;
  if (!thread) {
    free(given);
    end_bridge(&b);
  }
  qs_close(&thread);
}

static HANDLE new_instance(const qs_relay *relay, DWORD flags) {
  SECURITY_ATTRIBUTES access = {sizeof access, relay->access, FALSE};
  HANDLE pipe = CreateNamedPipeW(relay->pipe, PIPE_ACCESS_DUPLEX | FILE_FLAG_OVERLAPPED | flags,
                                 PIPE_TYPE_BYTE | PIPE_REJECT_REMOTE_CLIENTS,
                                 PIPE_UNLIMITED_INSTANCES, 2 * PIECE, 2 * PIECE, 0, &access);
  return pipe == INVALID_HANDLE_VALUE ? NULL : pipe;
}

bool qs_relay_serve(qs_relay *relay) {
  return (relay->waiting = new_instance(relay, FILE_FLAG_FIRST_PIPE_INSTANCE)) != NULL;
}

static HANDLE next_pipe(qs_relay *relay) {
  if (!relay->access) {
    /* The instance for this connection is made a moment after the last one was taken. */
    HANDLE pipe;
    while ((pipe = CreateFileW(relay->pipe, GENERIC_READ | GENERIC_WRITE, 0, NULL, OPEN_EXISTING,
                               FILE_FLAG_OVERLAPPED, NULL)) == INVALID_HANDLE_VALUE &&
           GetLastError() == ERROR_PIPE_BUSY)
      Sleep(1);
    return pipe == INVALID_HANDLE_VALUE ? NULL : pipe;
  }
  HANDLE pipe = relay->waiting;
  OVERLAPPED call = {.hEvent = CreateEventW(NULL, TRUE, FALSE, NULL)};
  DWORD ignored;
  bool joined = pipe && call.hEvent &&
                (ConnectNamedPipe(pipe, &call) || GetLastError() == ERROR_PIPE_CONNECTED ||
                 qs_finish_call(pipe, &call, FALSE, relay->stop, INFINITE, &ignored));
  relay->waiting = joined ? new_instance(relay, 0) : NULL;
  if (!joined) qs_close(&pipe);
  qs_close(&call.hEvent);
  return pipe;
}

/* One pipe always waits. The side that listens sends a byte when it has a connection for it. */
unsigned __stdcall qs_relay_run(void *argument) {
  qs_relay *relay = argument;
  for (HANDLE pipe; (pipe = next_pipe(relay)) != NULL;) {
    bridge b = {pipe, INVALID_SOCKET, relay->port};
    char go = 0;
    while (relay->listener != INVALID_SOCKET &&
           (b.socket = accept(relay->listener, NULL, NULL)) == INVALID_SOCKET)
      Sleep(10);
    if (b.socket == INVALID_SOCKET ? qs_read_exactly(pipe, &go, 1, INFINITE)
                                   : qs_write_all(pipe, &go, 1, INFINITE)) {
      start_bridge(b);
      continue;
    }
    unless_failed(b.socket, false);
    qs_close(&pipe);
    break;
  }
  qs_close(&relay->waiting);
  return 0;
}
