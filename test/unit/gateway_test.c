/* The gateway on its real thread, between a client socket and a loopback server of the test's. */
#include <arpa/inet.h>
#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "ipc/protocol.h"
#include "net/client.h"
#include "net/gateway.h"
#include "net/proxy_listener.h"

/* The password, and "qiming:" with it and with "secreT" in Base64. */
#define PASSWORD "secret"
#define LOGIN "cWltaW5nOnNlY3JldA=="
#define WRONG_LOGIN "cWltaW5nOnNlY3JlVA=="

enum { LARGE = 8 << 20 };

typedef struct {
  qs_gateway *gateway;
  qs_proxy_listener *listener;
  qs_proxy_listener_key key;
  int server;
  unsigned server_port;
  char target[32]; /* the server, as "127.0.0.1:port" */
} fixture;

/* The two ends of a connection through the gateway. */
typedef struct {
  int client, server;
} tunnel;

static struct sockaddr_in loopback(unsigned port) {
  return (struct sockaddr_in){
      .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int set_up(void **state) {
  fixture *f = *state = calloc(1, sizeof *f);
  struct sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  f->server = socket(AF_INET, SOCK_STREAM, 0);
  assert_int_equal(bind(f->server, (struct sockaddr *)&address, size), 0);
  assert_int_equal(listen(f->server, 8), 0);
  assert_int_equal(getsockname(f->server, (struct sockaddr *)&address, &size), 0);
  f->server_port = ntohs(address.sin_port);
  snprintf(f->target, sizeof f->target, "127.0.0.1:%u", f->server_port);
  strcpy(f->key.password, PASSWORD);
  f->gateway = qs_gateway_start();
  return f->gateway ? 0 : -1;
}

static int tear_down(void **state) {
  fixture *f = *state;
  qs_proxy_listener_close(&f->listener, NULL);
  if (f->gateway) qs_gateway_stop(f->gateway);
  close(f->server);
  free(f);
  return 0;
}

/* Replaces the listener by one that allows the entry `allowed`, and may also deny it. */
static void open_listener(fixture *f, const char *allowed, bool denied) {
  qs_policy policy = {.network = true,
                      .allowed_domains = {&allowed, 1},
                      .denied_domains = {&allowed, denied ? 1 : 0}};
  qs_buffer rules = {0};
  qs_put_client(&rules, &policy, &(qs_proxies){0});
  qs_proxy_listener_close(&f->listener, NULL);
  f->listener = qs_proxy_listener_open(f->gateway, qs_reader_of(&rules), &f->key);
  qs_buffer_free(&rules);
  assert_non_null(f->listener);
}

static void put(int fd, const void *bytes, size_t length) {
  assert_int_equal(send(fd, bytes, length, MSG_NOSIGNAL), length);
}

static void expect(int fd, const void *bytes, size_t length) {
  char got[256];
  assert_int_equal(recv(fd, got, length, MSG_WAITALL), length);
  assert_memory_equal(got, bytes, length);
}

#define PUT(fd, literal) put(fd, literal, sizeof(literal) - 1)
#define EXPECT(fd, literal) expect(fd, literal, sizeof(literal) - 1)

static void expect_end(int fd) {
  char byte;
  assert_int_equal(recv(fd, &byte, 1, 0), 0);
}

static void expect_reset(int fd) {
  char byte;
  assert_int_equal(recv(fd, &byte, 1, 0), -1);
  assert_int_equal(errno, ECONNRESET);
}

static void expect_no_connection(const fixture *f) {
  assert_int_equal(poll(&(struct pollfd){f->server, POLLIN, 0}, 1, 0), 0);
}

static int connect_to_proxy(const fixture *f) {
  struct sockaddr_in address = loopback(f->key.port);
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  assert_int_equal(connect(fd, (struct sockaddr *)&address, sizeof address), 0);
  return fd;
}

static int ask_for_tunnel(const fixture *f, const char *login) {
  int fd = connect_to_proxy(f);
  dprintf(fd, "CONNECT %s HTTP/1.1\r\nProxy-Authorization: Basic %s\r\n\r\n", f->target, login);
  return fd;
}

static void expect_status(const fixture *f, const char *login, const char *status) {
  int fd = ask_for_tunnel(f, login);
  EXPECT(fd, "HTTP/1.1 ");
  expect(fd, status, strlen(status));
  close(fd);
}

static tunnel open_tunnel(const fixture *f) {
  int client = ask_for_tunnel(f, LOGIN);
  EXPECT(client, "HTTP/1.1 200 Connection established\r\n\r\n");
  return (tunnel){client, accept(f->server, NULL, NULL)};
}

static void close_tunnel(tunnel t) {
  close(t.client);
  close(t.server);
}

/* Closes the listener, which must have recorded this violation and no other. */
static void expect_violation(fixture *f, const char *target, const char *kind, const char *list) {
  qs_buffer frames = {0};
  qs_arena arena = {0};
  qs_reader body;
  assert_false(qs_proxy_listener_close(&f->listener, &frames));
  assert_true(frames.length > QS_FRAME_HEADER);
  assert_int_equal(qs_frame_size(frames.data), frames.length);
  assert_int_equal(qs_frame_open(frames.data, &body), QS_VIOLATION);
  assert_int_equal(qs_get_number(&body), QS_OP_NETWORK);
  assert_string_equal(qs_get_text(&body), target);
  qs_reason reason = qs_reason_fields(&arena, qs_get_text(&body));
  assert_string_equal(reason.kind, kind);
  assert_string_equal(reason.list, list);
  qs_arena_free(&arena);
  qs_buffer_free(&frames);
}

static void relays_an_allowed_connection_both_ways(void **state) {
  fixture *f = *state;
  qs_buffer violations = {0};
  open_listener(f, f->target, false);
  tunnel t = open_tunnel(f);
  PUT(t.client, "ping\n");
  EXPECT(t.server, "ping\n");
  PUT(t.server, "pong\n");
  EXPECT(t.client, "pong\n");
  close_tunnel(t);
  assert_false(qs_proxy_listener_close(&f->listener, &violations));
  assert_null(f->listener);
  assert_int_equal(violations.length, 0);
  qs_buffer_free(&violations);
}

static void refuses_a_denied_destination_and_records_it_once(void **state) {
  fixture *f = *state;
  open_listener(f, f->target, true);
  expect_status(f, LOGIN, "403");
  expect_status(f, LOGIN, "403");
  expect_no_connection(f);
  expect_violation(f, f->target, "listed", "deniedDomains");
  open_listener(f, f->target, false);
  close_tunnel(open_tunnel(f));
}

static void reaches_the_host_only_when_it_is_listed(void **state) {
  fixture *f = *state;
  open_listener(f, "*", false);
  expect_status(f, LOGIN, "403");
  expect_no_connection(f);
  expect_violation(f, f->target, "host", "allowedDomains");
  open_listener(f, "localhost", false);
  close_tunnel(open_tunnel(f));
}

static void checks_the_host_header_inside_a_tunnel(void **state) {
  fixture *f = *state;
  char presented[32];
  snprintf(presented, sizeof presented, "other.test:%u", f->server_port);
  open_listener(f, f->target, false);
  tunnel t = open_tunnel(f);
  PUT(t.client, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  EXPECT(t.server, "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n");
  PUT(t.client, "GET / HTTP/1.1\r\nHost: other.test\r\n\r\n");
  expect_reset(t.server);
  close_tunnel(t);
  expect_violation(f, presented, "outside", "allowedDomains");
}

static void asks_for_the_password_over_http(void **state) {
  fixture *f = *state;
  open_listener(f, f->target, false);
  expect_status(f, WRONG_LOGIN, "407");
  expect_status(f, "", "407");
  expect_no_connection(f);
  close_tunnel(open_tunnel(f));
}

static void asks_for_the_password_over_socks(void **state) {
  fixture *f = *state;
  const uint8_t request[] = {5, 1, 0, 1, 127, 0, 0, 1, f->server_port >> 8, f->server_port & 255};
  open_listener(f, f->target, false);
  int client = connect_to_proxy(f);
  PUT(client, "\5\1\2\1\6qiming\6secreT");
  EXPECT(client, "\5\2\1\1");
  expect_end(client);
  close(client);

  client = connect_to_proxy(f);
  PUT(client, "\5\1\2\1\6qiming\6" PASSWORD);
  EXPECT(client, "\5\2\1\0");
  put(client, request, sizeof request);
  EXPECT(client, "\5\0\0\1\0\0\0\0\0\0");
  close_tunnel((tunnel){client, accept(f->server, NULL, NULL)});
}

static void makes_a_new_password_for_each_listener(void **state) {
  fixture *f = *state;
  f->key = (qs_proxy_listener_key){0};
  open_listener(f, f->target, false);
  qs_proxy_listener_key first = f->key;
  f->key = (qs_proxy_listener_key){0};
  open_listener(f, f->target, false);
  assert_int_equal(strlen(f->key.password), 32);
  assert_string_not_equal(f->key.password, first.password);
}

static void passes_on_a_half_close_from_either_side(void **state) {
  fixture *f = *state;
  open_listener(f, f->target, false);
  for (int client_first = 0; client_first < 2; client_first++) {
    tunnel t = open_tunnel(f);
    int first = client_first ? t.client : t.server, second = client_first ? t.server : t.client;
    PUT(first, "last words\n");
    shutdown(first, SHUT_WR);
    EXPECT(second, "last words\n");
    expect_end(second);
    PUT(second, "answer\n");
    shutdown(second, SHUT_WR);
    EXPECT(first, "answer\n");
    expect_end(first);
    close_tunnel(t);
  }
}

static uint32_t large[LARGE / sizeof(uint32_t)];

static void *send_large(void *fd) {
  send(*(int *)fd, large, LARGE, MSG_NOSIGNAL);
  shutdown(*(int *)fd, SHUT_WR);
  return NULL;
}

/* Both sides send more than the sockets hold, and one is read only once the other is done. */
static void keeps_a_large_stream_whole_while_its_reader_lags(void **state) {
  fixture *f = *state;
  static char got[LARGE + 1];
  pthread_t senders[2];
  for (uint32_t i = 0; i < QS_COUNT(large); i++) large[i] = i;
  open_listener(f, f->target, false);
  tunnel t = open_tunnel(f);
  int ends[] = {t.client, t.server};
  for (int i = 0; i < 2; i++)
    assert_int_equal(pthread_create(&senders[i], NULL, send_large, &ends[i]), 0);
  for (int i = 0; i < 2; i++) {
    assert_int_equal(recv(ends[i], got, sizeof got, MSG_WAITALL), LARGE);
    assert_true(memcmp(got, large, LARGE) == 0);
  }
  for (int i = 0; i < 2; i++) pthread_join(senders[i], NULL);
  close_tunnel(t);
}

static void stops_with_connections_open(void **state) {
  fixture *f = *state;
  open_listener(f, f->target, false);
  int in_handshake = connect_to_proxy(f);
  PUT(in_handshake, "\5\1\2");
  EXPECT(in_handshake, "\5\2");
  tunnel t = open_tunnel(f);

  /* A connection outlives its listener, so that what a command sent last still goes out. */
  qs_proxy_listener_close(&f->listener, NULL);
  PUT(t.client, "late\n");
  EXPECT(t.server, "late\n");

  qs_gateway_stop(f->gateway);
  f->gateway = NULL;
  expect_reset(t.client);
  expect_reset(t.server);
  expect_reset(in_handshake);
  close_tunnel(t);
  close(in_handshake);
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(relays_an_allowed_connection_both_ways),
      TEST(refuses_a_denied_destination_and_records_it_once),
      TEST(reaches_the_host_only_when_it_is_listed),
      TEST(checks_the_host_header_inside_a_tunnel),
      TEST(asks_for_the_password_over_http),
      TEST(asks_for_the_password_over_socks),
      TEST(makes_a_new_password_for_each_listener),
      TEST(passes_on_a_half_close_from_either_side),
      TEST(keeps_a_large_stream_whole_while_its_reader_lags),
      TEST(stops_with_connections_open),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
