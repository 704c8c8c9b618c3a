/* Finds the names that a client presents: the server name of a TLS ClientHello, and the host of
 * each HTTP/1 request. Anything else is let through unread.
 *
 * It holds nothing back. A server cannot act on a name before the bytes that complete it, and those
 * are passed on only after the name has been checked. */
#ifndef QS_PROTOCOLS_INSPECTOR_H
#define QS_PROTOCOLS_INSPECTOR_H

#include "base/buffer.h"
#include "policy/address.h"

/* Returns whether the name may be presented. Its port is not set. */
typedef bool qs_name_check(void *context, const qs_destination *name);

typedef enum {
  QS_INSPECT_MORE,
  QS_INSPECT_DONE, /* there will be no more names */
  QS_INSPECT_REFUSED,
  QS_INSPECT_MALFORMED /* a server might read another name in it than we do */
} qs_inspection;

typedef struct {
  qs_name_check *checker;
  void *context;
} qs_name_checker;

typedef struct {
  enum {
    QS_REQUEST_LINE,
    QS_HEADERS,
    QS_BODY,
    QS_CHUNK_SIZE,
    QS_CHUNK,
    QS_CHUNK_END,
    QS_TRAILERS
  } state;
  char line[512]; /* the start of the current line */
  size_t length;
  unsigned version_matched; /* how much of "http/" the line has shown */
  bool in_method, after_cr, stray;
  bool expected; /* a request has been seen, and no change of protocol asked for */
  bool chunked, sized;
  uint64_t left;
} qs_http_stream;

/* Start it zeroed, and free `hello` afterwards. */
typedef struct {
  enum { QS_UNSEEN, QS_IN_TLS, QS_IN_HTTP } protocol;
  uint8_t record[5];
  size_t record_have, record_left;
  qs_buffer hello;
  qs_http_stream http;
} qs_inspector;

/* Reads the next bytes from a client, and calls `checker` for each name that they complete. The
 * bytes may be passed on after QS_INSPECT_MORE and QS_INSPECT_DONE only. Call it again only after
 * QS_INSPECT_MORE. */
qs_inspection qs_inspect(qs_inspector *inspector, const char *bytes, size_t length,
                         const qs_name_checker *checker);

/* The part of qs_inspect that reads HTTP/1. */
qs_inspection qs_inspect_http(qs_http_stream *stream, const char *bytes, size_t length,
                              const qs_name_checker *checker);

#endif
