/* Follows the requests on an HTTP/1 connection. Whatever servers disagree on is malformed here. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "protocols/inspector.h"

#define VERSION "http/"
#define BLANKS " \t"

static bool is_token(char c) {
  return (qs_lower(c) >= 'a' && qs_lower(c) <= 'z') || (c >= '0' && c <= '9') ||
         (c && strchr("!#$%&'*+-.^_`|~", c));
}

static bool is_cut(const qs_http_stream *s) {
  return s->length >= sizeof s->line;
}

static qs_inspection check_authority(const char *text, size_t length,
                                     const qs_name_checker *checker) {
  qs_destination name;
  if (!qs_set_authority(&name, text, length)) return QS_INSPECT_MALFORMED;
  return checker->checker(checker->context, &name) ? QS_INSPECT_MORE : QS_INSPECT_REFUSED;
}

static qs_inspection not_http(const qs_http_stream *s) {
  return s->expected ? QS_INSPECT_MALFORMED : QS_INSPECT_DONE;
}

static qs_inspection take_request_line(qs_http_stream *s, const qs_name_checker *checker) {
  const char *target = s->line + strcspn(s->line, BLANKS);
  target += strspn(target, BLANKS);
  bool versioned = s->version_matched == strlen(VERSION);
  size_t length = strcspn(target, BLANKS);
  const char *scheme_end = strstr(target, "://");
  bool absolute = scheme_end && scheme_end < target + length;
  /* Some servers read the headers after a line with no version, or with RTSP's. */
  bool has_method = s->line[strspn(s->line, "ABCDEFGHIJKLMNOPQRSTUVWXYZ-_")] == ' ';
  if (!versioned && !(has_method && (target[0] == '/' || target[0] == '*' || absolute)))
    return not_http(s);
  /* HTTP/2 compresses its names, and only a server that speaks it can read this. */
  if (qs_equal(s->line, "PRI * HTTP/2.0")) return not_http(s);
  qs_inspection result = QS_INSPECT_MORE;
  bool tunnel = qs_same_start(s->line, "connect", strlen("connect"), true);
  if (target[0] != '/' && target[0] != '*') {
    const char *authority = absolute ? scheme_end + 3 : target;
    length = strcspn(authority, BLANKS "/?#");
    result = is_cut(s) && !authority[length] ? QS_INSPECT_MALFORMED
                                             : check_authority(authority, length, checker);
  }
  if (result != QS_INSPECT_MORE) return result;
  s->state = QS_HEADERS;
  s->expected = !tunnel && (versioned || s->expected);
  s->chunked = s->sized = false;
  s->left = 0;
  return s->stray ? QS_INSPECT_MALFORMED : QS_INSPECT_MORE;
}

static bool read_size(const char *text, size_t length, int base, uint64_t *size) {
  *size = strtoull(text, NULL, base);
  return length > 0 && length <= 15 &&
         strspn(text, base == 10 ? "0123456789" : "0123456789abcdefABCDEF") == length;
}

static qs_inspection take_header(qs_http_stream *s, const qs_name_checker *checker) {
  char *name = s->line, *value = name;
  while (is_token(*value)) value++;
  if (value == name || *value != ':') return QS_INSPECT_MALFORMED;
  *value++ = '\0';
  value += strspn(value, BLANKS);
  size_t length = strlen(value);
  while (length > 0 && strchr(BLANKS, value[length - 1])) value[--length] = '\0';

  bool sound = !is_cut(s), framed = s->chunked || s->sized || s->state == QS_TRAILERS;
  if (qs_equal_fold(name, "host"))
    return !sound   ? QS_INSPECT_MALFORMED
           : length ? check_authority(value, length, checker)
                    : QS_INSPECT_MORE;
  if (qs_equal_fold(name, "content-length"))
    sound = s->sized = sound && !framed && read_size(value, length, 10, &s->left);
  else if (qs_equal_fold(name, "transfer-encoding"))
    sound = s->chunked = sound && !framed && qs_equal_fold(value, "chunked");
  else
    sound = true;
  if (qs_equal_fold(name, "upgrade")) s->expected = false;
  return sound ? QS_INSPECT_MORE : QS_INSPECT_MALFORMED;
}

static qs_inspection take_line(qs_http_stream *s, const qs_name_checker *checker) {
  bool empty = s->length == 0;
  if (s->state == QS_REQUEST_LINE) return empty ? QS_INSPECT_MORE : take_request_line(s, checker);
  if (s->stray) return QS_INSPECT_MALFORMED;
  if (s->state == QS_HEADERS || s->state == QS_TRAILERS) {
    if (!empty) return take_header(s, checker);
    s->state = s->state == QS_TRAILERS ? QS_REQUEST_LINE
               : s->chunked            ? QS_CHUNK_SIZE
               : s->left               ? QS_BODY
                                       : QS_REQUEST_LINE;
    return QS_INSPECT_MORE;
  }
  if (!s->after_cr) return QS_INSPECT_MALFORMED;
  if (s->state == QS_CHUNK_END) {
    s->state = QS_CHUNK_SIZE;
    return empty ? QS_INSPECT_MORE : QS_INSPECT_MALFORMED;
  }
  if (!read_size(s->line, strcspn(s->line, BLANKS ";"), 16, &s->left)) return QS_INSPECT_MALFORMED;
  s->state = s->left ? QS_CHUNK : QS_TRAILERS;
  return QS_INSPECT_MORE;
}

/* Returns false at a byte that no request line can start with. */
static bool add_to_line(qs_http_stream *s, char c) {
  if (s->after_cr || c == '\0') s->stray = true;
  s->after_cr = c == '\r';
  if (s->after_cr) return true;
  if (s->state == QS_REQUEST_LINE) {
    bool blank = c == ' ' || c == '\t' || c == '\v' || c == '\f';
    if (s->length == 0 && blank) return true;
    s->in_method = (s->length == 0 || s->in_method) && !blank;
    if (s->in_method && !is_token(c)) return false;
    if (blank) c = ' ';
    if (s->version_matched < strlen(VERSION))
      s->version_matched =
          qs_lower(c) == VERSION[s->version_matched] ? s->version_matched + 1 : qs_lower(c) == 'h';
  }
  if (s->length < sizeof s->line - 1) s->line[s->length] = c;
  if (!is_cut(s)) s->length++;
  return true;
}

qs_inspection qs_inspect_http(qs_http_stream *s, const char *bytes, size_t length,
                              const qs_name_checker *checker) {
  for (const char *end = bytes + length; bytes < end;) {
    if (s->state == QS_BODY || s->state == QS_CHUNK) {
      size_t step = (uint64_t)(end - bytes) < s->left ? (size_t)(end - bytes) : (size_t)s->left;
      bytes += step;
      if ((s->left -= step) == 0) s->state = s->state == QS_BODY ? QS_REQUEST_LINE : QS_CHUNK_END;
    } else if (*bytes != '\n') {
      if (!add_to_line(s, *bytes++)) return not_http(s);
    } else {
      s->line[is_cut(s) ? sizeof s->line - 1 : s->length] = '\0';
      qs_inspection result = take_line(s, checker);
      if (result != QS_INSPECT_MORE) return result;
      s->length = s->version_matched = 0;
      s->after_cr = s->stray = false;
      bytes++;
    }
  }
  return QS_INSPECT_MORE;
}
