/* The choice of protocol, and TLS. */
#include "protocols/inspector.h"

#include <string.h>

enum {
  CHANGE_CIPHER = 20,
  HANDSHAKE = 22,
  APPLICATION_DATA = 23,
  CLIENT_HELLO = 1,
  SERVER_NAME = 0
};
enum { LARGEST_HELLO = 32768, VERSION_AND_RANDOM = 34 };

typedef struct {
  const uint8_t *at, *end;
  bool failed;
} cursor;

static size_t take_number(cursor *c, size_t width) {
  size_t value = 0;
  if ((size_t)(c->end - c->at) < width) c->failed = true;
  while (!c->failed && width-- > 0) value = value << 8 | *c->at++;
  return value;
}

static cursor take_bytes(cursor *c, size_t length) {
  if ((size_t)(c->end - c->at) < length) c->failed = true;
  cursor part = {c->at, c->failed ? c->at : c->at + length, c->failed};
  c->at = part.end;
  return part;
}

static cursor take_vector(cursor *c, size_t width) {
  return take_bytes(c, take_number(c, width));
}

static bool has_more(const cursor *c) {
  return !c->failed && c->at < c->end;
}

static qs_inspection check_names(cursor extension, const qs_name_checker *checker) {
  cursor names = take_vector(&extension, 2);
  while (has_more(&names)) {
    qs_destination name;
    take_number(&names, 1);
    cursor text = take_vector(&names, 2);
    if (!qs_set_host(&name, (const char *)text.at, (size_t)(text.end - text.at)))
      return QS_INSPECT_MALFORMED;
    if (!checker->checker(checker->context, &name)) return QS_INSPECT_REFUSED;
  }
  return names.failed || has_more(&extension) ? QS_INSPECT_MALFORMED : QS_INSPECT_DONE;
}

static qs_inspection check_hello(cursor hello, const qs_name_checker *checker) {
  take_bytes(&hello, VERSION_AND_RANDOM);
  take_vector(&hello, 1); /* session */
  take_vector(&hello, 2); /* ciphers */
  take_vector(&hello, 1); /* compression */
  cursor extensions = has_more(&hello) ? take_vector(&hello, 2) : hello;
  while (has_more(&extensions)) {
    size_t type = take_number(&extensions, 2);
    cursor extension = take_vector(&extensions, 2);
    qs_inspection result = type == SERVER_NAME ? check_names(extension, checker) : QS_INSPECT_DONE;
    if (result != QS_INSPECT_DONE) return result;
  }
  return extensions.failed || has_more(&hello) ? QS_INSPECT_MALFORMED : QS_INSPECT_DONE;
}

static qs_inspection check_if_whole(const qs_buffer *bytes, const qs_name_checker *checker) {
  cursor all = {(const uint8_t *)bytes->data, (const uint8_t *)bytes->data + bytes->length, false};
  if (bytes->failed) return QS_INSPECT_MALFORMED;
  size_t type = take_number(&all, 1), size = take_number(&all, 3);
  if (type != CLIENT_HELLO || size > LARGEST_HELLO) return QS_INSPECT_MALFORMED;
  cursor hello = take_bytes(&all, size);
  return hello.failed ? QS_INSPECT_MORE : check_hello(hello, checker);
}

/* A ClientHello may be cut into any number of records. */
static qs_inspection inspect_tls(qs_inspector *in, const char *bytes, size_t length,
                                 const qs_name_checker *checker) {
  qs_inspection result = QS_INSPECT_MORE;
  while (length > 0 && result == QS_INSPECT_MORE) {
    size_t step = in->record_left == 0 ? 1 : length < in->record_left ? length : in->record_left;
    if (in->record_left > 0) {
      qs_buffer_add(&in->hello, bytes, step);
      in->record_left -= step;
      result = check_if_whole(&in->hello, checker);
    } else {
      in->record[in->record_have++] = (uint8_t)*bytes;
      if (in->record_have == 2 && in->record[1] != 3)
        return in->hello.length == 0 ? QS_INSPECT_DONE : QS_INSPECT_MALFORMED;
      if (in->record_have == sizeof in->record) {
        in->record_have = 0;
        in->record_left = (size_t)in->record[3] << 8 | in->record[4];
        if (in->record[0] != HANDSHAKE || in->record_left == 0) return QS_INSPECT_MALFORMED;
      }
    }
    bytes += step;
    length -= step;
  }
  return result;
}

qs_inspection qs_inspect(qs_inspector *in, const char *bytes, size_t length,
                         const qs_name_checker *checker) {
  if (length == 0) return QS_INSPECT_MORE;
  if (in->protocol == QS_UNSEEN)
    in->protocol =
        bytes[0] >= CHANGE_CIPHER && bytes[0] <= APPLICATION_DATA ? QS_IN_TLS : QS_IN_HTTP;
  return in->protocol == QS_IN_TLS ? inspect_tls(in, bytes, length, checker)
                                   : qs_inspect_http(&in->http, bytes, length, checker);
}
