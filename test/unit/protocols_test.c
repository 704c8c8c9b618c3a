#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "protocols/dns.h"
#include "protocols/handshake.h"
#include "protocols/inspector.h"

#define BYTES(text) text, sizeof(text) - 1

static unsigned number_300(void *context, const char *name) {
  (void)context;
  assert_string_equal(name, "good.test");
  return 300;
}

static void answers_a_name_with_an_address_that_holds_its_number(void **state) {
  (void)state;
  static const uint8_t query[] = "id\1\0\0\1\0\0\0\0\0\0\4GOOD\4test\0\0\1\0\1";
  uint8_t answer[QS_DNS_SIZE];
  size_t size = qs_dns_answer(BYTES(query), answer, number_300, NULL);
  qs_ip ip = qs_ip_from_v4(answer + size - 4);
  assert_memory_equal(answer, "id", 2);
  assert_int_equal(qs_number_in_address(&ip), 300);
  for (size_t cut = 0; cut < sizeof query - 1; cut++)
    assert_true(qs_dns_answer(query, cut, answer, number_300, NULL) <= 12);
}

static bool only_good(void *context, const qs_destination *name) {
  (void)context;
  return qs_equal(name->name, "good.test");
}

/* The result must not depend on how the bytes are cut. */
static void expect_stream(const char *bytes, size_t length, qs_inspection expected) {
  for (size_t step = 1; step <= length; step++) {
    qs_inspector inspector = {0};
    qs_inspection result = QS_INSPECT_MORE;
    for (size_t at = 0; at < length && result == QS_INSPECT_MORE; at += step)
      result = qs_inspect(&inspector, bytes + at, at + step > length ? length - at : step,
                          &(qs_name_checker){only_good, NULL});
    qs_buffer_free(&inspector.hello);
    assert_int_equal(result, expected);
  }
}

#define GOOD "GET / HTTP/1.1\r\nHost: good.test:80\r\n"

static void checks_every_request_of_a_connection(void **state) {
  (void)state;
  expect_stream(BYTES(GOOD "\r\n" GOOD "\r\n"), QS_INSPECT_MORE);
  expect_stream(BYTES(GOOD "\r\nGET / HTTP/1.1\r\nhOST:\tbad.test\r\n"), QS_INSPECT_REFUSED);
  expect_stream(BYTES("GET http://bad.test/ HTTP/1.1\r\n"), QS_INSPECT_REFUSED);
  expect_stream(BYTES(GOOD "Content-Length: 16\r\n\r\nHost: bad.test\r\n"), QS_INSPECT_MORE);
  expect_stream(BYTES(GOOD "Transfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n" GOOD),
                QS_INSPECT_MORE);
  expect_stream(BYTES("PUT /\r\nHost: bad.test\r\n"), QS_INSPECT_REFUSED);
  expect_stream(BYTES("0032git-upload-pack /a.git\0host=good.test\0"
                      "0032want 1\n"),
                QS_INSPECT_DONE);
  expect_stream(BYTES("SSH-2.0-client\r\n"), QS_INSPECT_DONE);
}

static void refuses_what_servers_read_in_different_ways(void **state) {
  (void)state;
  expect_stream(BYTES(GOOD " bad.test\r\n"), QS_INSPECT_MALFORMED);
  expect_stream(BYTES(GOOD "Host : bad.test\r\n"), QS_INSPECT_MALFORMED);
  expect_stream(BYTES(GOOD "A: b\rHost: bad.test\r\n"), QS_INSPECT_MALFORMED);
  expect_stream(BYTES(GOOD "Content-Length: 1\r\nTransfer-Encoding: chunked\r\n"),
                QS_INSPECT_MALFORMED);
}

/* A ClientHello in two records, for a name of nine letters. */
#define HELLO(name)                                                                                \
  "\x16\3\1\0\4\1\0\0\x3d\x16\3\1\0\x3d\3\3"                                                       \
  "thirty-two bytes of random text."                                                               \
  "\0\0\2\x13\1\1\0\0\x12\0\0\0\x0e\0\x0c\0\0\x09" name

static void checks_the_server_name_of_a_split_hello(void **state) {
  (void)state;
  expect_stream(BYTES(HELLO("GOOD.test")), QS_INSPECT_DONE);
  expect_stream(BYTES(HELLO("more.test")), QS_INSPECT_REFUSED);
  expect_stream(BYTES(HELLO("good\0test")), QS_INSPECT_MALFORMED);
}

/* Lets our two sides talk to each other, and returns how the front ended. */
static qs_handshake_state shake_hands(qs_proxy proxy, const char *password) {
  qs_destination to = {.name = "good.test", .port = 8443};
  qs_proxy_handshake handshake = {0};
  qs_buffer up = {0}, down = {0};
  unsigned step = 0;
  qs_handshake_state result = QS_SHAKE_MORE;
  snprintf(proxy.user, sizeof proxy.user, QS_HANDSHAKE_USER);
  snprintf(proxy.password, sizeof proxy.password, "%s", password);
  for (int turn = 0; turn < 4 && result == QS_SHAKE_MORE; turn++) {
    assert_int_equal(qs_upstream_step(&proxy, &to, &step, &down, &up), QS_SHAKE_MORE);
    result = qs_proxy_handshake_step(&handshake, "secret", &up, &down);
  }
  if (result == QS_SHAKE_DONE) {
    assert_string_equal(handshake.to.name, to.name);
    assert_int_equal(handshake.to.port, to.port);
    qs_proxy_handshake_answer(&handshake, true, NULL, &down);
  }
  assert_int_equal(qs_upstream_step(&proxy, &to, &step, &down, &up), result);
  qs_buffer_free(&up);
  qs_buffer_free(&down);
  return result;
}

static void serves_only_a_client_with_the_password(void **state) {
  (void)state;
  const qs_proxy kinds[] = {{.kind = QS_HTTP_PROXY}, {.kind = QS_SOCKS_PROXY}};
  for (size_t i = 0; i < QS_COUNT(kinds); i++) {
    assert_int_equal(shake_hands(kinds[i], "secret"), QS_SHAKE_DONE);
    assert_int_equal(shake_hands(kinds[i], "secre"), QS_SHAKE_FAILED);
    assert_int_equal(shake_hands(kinds[i], ""), QS_SHAKE_FAILED);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(answers_a_name_with_an_address_that_holds_its_number),
      cmocka_unit_test(checks_every_request_of_a_connection),
      cmocka_unit_test(refuses_what_servers_read_in_different_ways),
      cmocka_unit_test(checks_the_server_name_of_a_split_hello),
      cmocka_unit_test(serves_only_a_client_with_the_password),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
