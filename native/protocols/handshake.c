#include "protocols/handshake.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

enum { SOCKS = 5, NO_LOGIN = 0, LOGIN = 2, NO_METHOD = 0xff, CONNECT = 1 };
enum { BY_V4 = 1, BY_NAME = 3, BY_V6 = 4 };
enum { GRANTED = 0, NOT_ALLOWED = 2, UNREACHABLE = 4, UNSUPPORTED = 7 };

#define ADD(out, ...) qs_buffer_add(out, (uint8_t[]){__VA_ARGS__}, sizeof((uint8_t[]){__VA_ARGS__}))

static const uint8_t *bytes_of(const qs_buffer *in) {
  return (const uint8_t *)in->data;
}

static void add_counted(qs_buffer *out, const char *text) {
  ADD(out, (uint8_t)strlen(text));
  qs_buffer_add_text(out, text);
}

static void add_basic_login(qs_buffer *out, const char *user, const char *password) {
  static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  uint8_t login[520] = {0};
  size_t length = (size_t)snprintf((char *)login, sizeof login, "%.255s:%.255s", user, password);
  for (size_t at = 0; at < length; at += 3) {
    unsigned three = (unsigned)login[at] << 16 | (unsigned)login[at + 1] << 8 | login[at + 2];
    for (size_t i = 0; i < 4; i++)
      qs_buffer_add(out, at + i > length ? "=" : &digits[three >> (18 - 6 * i) & 63], 1);
  }
}

/* Compares in constant time. */
static bool is_secret(const void *given, size_t length, const char *secret) {
  unsigned difference = length != strlen(secret);
  for (size_t i = 0; i < length && secret[i]; i++)
    difference |= ((const uint8_t *)given)[i] ^ (uint8_t)secret[i];
  return difference == 0;
}

/* The size of an HTTP head with its blank line, or 0 while that has not come. */
static size_t head_size(const qs_buffer *in) {
  const char *end = in->length ? strstr(in->data, "\r\n\r\n") : NULL;
  return end ? (size_t)(end - in->data) + 4 : 0;
}

/* The size of a SOCKS request or reply, or 0 while it is not whole. */
static size_t socks_size(const qs_buffer *in) {
  if (in->length < 5) return 0;
  const uint8_t *b = bytes_of(in);
  size_t size = 6 + (b[3] == BY_V4 ? 4U : b[3] == BY_V6 ? 16U : 1U + b[4]);
  return size <= in->length ? size : 0;
}

static qs_handshake_state wait_for_more(const qs_buffer *in) {
  return in->length < QS_LONGEST_HANDSHAKE && !in->failed ? QS_SHAKE_MORE : QS_SHAKE_FAILED;
}

/* ---- The proxy's side ---- */

static qs_handshake_state answer_http(qs_buffer *out, const char *status, const char *text) {
  char head[160];
  snprintf(head, sizeof head, "HTTP/1.1 %s\r\nContent-Length: %zu\r\nConnection: close\r\n\r\n",
           status, strlen(text));
  qs_buffer_add_text(out, head);
  qs_buffer_add_text(out, text);
  return QS_SHAKE_FAILED;
}

static bool is_header(const char *line, const char *start) {
  return qs_same_start(line, start, strlen(start), true);
}

/* Copies the headers that are meant for the server, and returns whether the login was among the
 * rest. The next request might be for another server, so the connection serves only this one. */
static bool copy_headers(const char *line, const char *password, qs_buffer *request) {
  qs_buffer login = {0};
  bool known = false, upgrade = false;
  add_basic_login(&login, QS_HANDSHAKE_USER, password);
  for (const char *end; (end = strstr(line, "\r\n")) != line; line = end + 2) {
    const char *last_word = end;
    while (last_word > line && last_word[-1] != ' ') last_word--;
    if (is_header(line, "proxy-authorization:") && !login.failed)
      known = is_secret(last_word, (size_t)(end - last_word), login.data);
    upgrade = upgrade || is_header(line, "upgrade:");
    if (!is_header(line, "proxy-") && !is_header(line, "connection:"))
      qs_buffer_add(request, line, (size_t)(end - line) + 2);
  }
  qs_buffer_add_text(request,
                     upgrade ? "Connection: upgrade, close\r\n\r\n" : "Connection: close\r\n\r\n");
  qs_buffer_free(&login);
  return known;
}

static qs_handshake_state take_http_request(qs_proxy_handshake *handshake, const char *password,
                                            qs_buffer *in, qs_buffer *out) {
  size_t size = head_size(in);
  if (size == 0) return wait_for_more(in);
  const char *line_end = strstr(in->data, "\r\n"),
             *target = in->data + strcspn(in->data, " \r") + 1;
  bool tunnel = qs_starts_with(in->data, "CONNECT ");
  if (target > line_end || (!tunnel && !is_header(target, "http://")))
    return answer_http(out, "400 Bad Request", "This is the sandbox's proxy.\n");
  const char *authority = tunnel ? target : target + strlen("http://");
  const char *rest = authority + strcspn(authority, " /?\r");
  handshake->way = tunnel ? QS_BY_TUNNEL : QS_BY_FORWARDING;
  handshake->to.port = tunnel ? 443 : 80;
  if (!qs_set_authority(&handshake->to, authority, (size_t)(rest - authority)))
    return answer_http(out, "400 Bad Request", "The host's name is malformed.\n");

  qs_buffer request = {0};
  qs_buffer_add(&request, in->data, (size_t)(target - in->data));
  if (*rest != '/') qs_buffer_add_text(&request, "/");
  qs_buffer_add(&request, rest, (size_t)(line_end - rest) + 2);
  bool known = copy_headers(line_end + 2, password, &request);
  if (tunnel) qs_buffer_truncate(&request, 0);
  qs_buffer_add(&request, in->data + size, in->length - size);
  qs_buffer_free(in);
  *in = request;
  if (known) return in->failed ? QS_SHAKE_FAILED : QS_SHAKE_DONE;
  return answer_http(
      out, "407 Proxy Authentication Required\r\nProxy-Authenticate: Basic realm=\"sandbox\"", "");
}

static qs_handshake_state answer_socks(qs_buffer *out, uint8_t code) {
  ADD(out, SOCKS, code, 0, BY_V4, 0, 0, 0, 0, 0, 0);
  return QS_SHAKE_FAILED;
}

static qs_handshake_state take_socks_request(qs_proxy_handshake *handshake, qs_buffer *in,
                                             qs_buffer *out) {
  size_t size = socks_size(in);
  if (size == 0) return wait_for_more(in);
  const uint8_t *b = bytes_of(in);
  handshake->to.port = (unsigned)b[size - 2] << 8 | b[size - 1];
  if (b[3] == BY_V4) handshake->to.ip = qs_ip_from_v4(b + 4);
  if (b[3] == BY_V6) memcpy(handshake->to.ip.bytes, b + 4, 16);
  bool addressed = b[3] == BY_V4 || b[3] == BY_V6 ||
                   (b[3] == BY_NAME && qs_set_host(&handshake->to, in->data + 5, b[4]));
  if (b[0] != SOCKS || b[1] != CONNECT || !addressed) return answer_socks(out, UNSUPPORTED);
  qs_buffer_consume(in, size);
  return QS_SHAKE_DONE;
}

qs_handshake_state qs_proxy_handshake_step(qs_proxy_handshake *handshake, const char *password,
                                           qs_buffer *in, qs_buffer *out) {
  const uint8_t *b = bytes_of(in);
  if (handshake->step == QS_HANDSHAKE_REQUEST) return take_socks_request(handshake, in, out);
  if (in->length < 2) return wait_for_more(in);
  if (handshake->step == QS_HANDSHAKE_NEW && b[0] != SOCKS)
    return take_http_request(handshake, password, in, out);
  size_t size = 2U + b[1];
  bool good;
  handshake->way = QS_BY_SOCKS;
  if (handshake->step == QS_HANDSHAKE_NEW) {
    if (in->length < size) return wait_for_more(in);
    good = memchr(b + 2, LOGIN, b[1]) != NULL;
    ADD(out, SOCKS, good ? LOGIN : NO_METHOD);
  } else {
    if (in->length <= size || in->length < size + 1 + b[size]) return wait_for_more(in);
    good = is_secret(b + size + 1, b[size], password);
    size += 1U + b[size];
    ADD(out, 1, !good);
  }
  qs_buffer_consume(in, size);
  handshake->step++;
  return good ? qs_proxy_handshake_step(handshake, password, in, out) : QS_SHAKE_FAILED;
}

void qs_proxy_handshake_answer(const qs_proxy_handshake *handshake, bool reached,
                               const char *refusal, qs_buffer *out) {
  char text[512];
  snprintf(text, sizeof text, "The sandbox refused this connection: %s\n", refusal ? refusal : "");
  if (handshake->way == QS_BY_SOCKS)
    answer_socks(out, refusal ? NOT_ALLOWED : reached ? GRANTED : UNREACHABLE);
  else if (refusal)
    answer_http(out, "403 Forbidden", text);
  else if (!reached)
    answer_http(out, "502 Bad Gateway", "The server could not be reached.\n");
  else if (handshake->way == QS_BY_TUNNEL)
    qs_buffer_add_text(out, "HTTP/1.1 200 Connection established\r\n\r\n");
}

/* ---- Upstream ---- */

static qs_handshake_state upstream_http(const qs_proxy *proxy, const qs_destination *to,
                                        unsigned *step, qs_buffer *in, qs_buffer *out) {
  if ((*step)++ == 0) {
    qs_arena arena = {0};
    const char *target = qs_destination_text(&arena, to);
    qs_buffer_add_text(out,
                       qs_arena_format(&arena, "CONNECT %s HTTP/1.1\r\nHost: %s", target, target));
    if (proxy->user[0]) {
      qs_buffer_add_text(out, "\r\nProxy-Authorization: Basic ");
      add_basic_login(out, proxy->user, proxy->password);
    }
    qs_buffer_add_text(out, "\r\n\r\n");
    out->failed = out->failed || arena.failed;
    qs_arena_free(&arena);
  }
  size_t size = head_size(in);
  if (size == 0) return wait_for_more(in);
  bool granted =
      size > 12 && qs_starts_with(in->data, "HTTP/1.") && qs_starts_with(in->data + 8, " 2");
  qs_buffer_consume(in, size);
  return granted ? QS_SHAKE_DONE : QS_SHAKE_FAILED;
}

static void add_socks_request(qs_buffer *out, const qs_destination *to) {
  bool v4 = qs_ip_is_v4(&to->ip);
  ADD(out, SOCKS, CONNECT, 0, to->name[0] ? BY_NAME : v4 ? BY_V4 : BY_V6);
  if (to->name[0])
    add_counted(out, to->name);
  else
    qs_buffer_add(out, to->ip.bytes + (v4 ? QS_V4_AT : 0), v4 ? 4 : 16);
  ADD(out, (uint8_t)(to->port >> 8), (uint8_t)to->port);
}

qs_handshake_state qs_upstream_step(const qs_proxy *proxy, const qs_destination *to, unsigned *step,
                                    qs_buffer *in, qs_buffer *out) {
  enum { OPENING, METHOD, LOGGED_IN, REPLY };
  assert(proxy->kind != QS_DIRECT);
  if (proxy->kind == QS_HTTP_PROXY) return upstream_http(proxy, to, step, in, out);
  if (*step == OPENING) {
    ADD(out, SOCKS, 2, NO_LOGIN, LOGIN);
    *step = METHOD;
  }
  if (in->length < 2) return wait_for_more(in);
  uint8_t code = bytes_of(in)[1];
  if (*step == METHOD && code == LOGIN) {
    ADD(out, 1);
    add_counted(out, proxy->user);
    add_counted(out, proxy->password);
    *step = LOGGED_IN;
  } else if (code != GRANTED) {
    return QS_SHAKE_FAILED;
  } else if (*step == REPLY) {
    size_t size = socks_size(in);
    qs_buffer_consume(in, size);
    return size ? QS_SHAKE_DONE : wait_for_more(in);
  } else {
    add_socks_request(out, to);
    *step = REPLY;
  }
  qs_buffer_consume(in, 2);
  return qs_upstream_step(proxy, to, step, in, out);
}

void qs_add_proxy_variables(qs_arena *arena, const char *password, unsigned port, bool socks,
                            qs_strings *variables) {
  static const char *const prefixes[] = {"http_proxy=http",   "HTTP_PROXY=http",
                                         "https_proxy=http",  "HTTPS_PROXY=http",
                                         "all_proxy=socks5h", "ALL_PROXY=socks5h"};
  for (size_t i = 0; i < QS_COUNT(prefixes) - (socks ? 0 : 2); i++)
    qs_strings_add(arena, variables,
                   qs_arena_format(arena, "%s://" QS_HANDSHAKE_USER ":%s@127.0.0.1:%u", prefixes[i],
                                   password, port));
  qs_strings_add(arena, variables, "no_proxy=localhost,127.0.0.1,0.0.0.0,::1");
  qs_strings_add(arena, variables, "NO_PROXY=localhost,127.0.0.1,0.0.0.0,::1");
  qs_strings_add(arena, variables, "NODE_USE_ENV_PROXY=1");
}
