/* What the host asks of a session's helper on macOS and Windows. */
#ifndef QS_IPC_PROXY_ONLY_ORDERS_H
#define QS_IPC_PROXY_ONLY_ORDERS_H

#include "ipc/wire.h"
#include "policy/policy.h"

typedef enum {
  QS_ORDER_OPEN_SESSION, /* first: text session folder; number: whether it is the probe's session */
  QS_ORDER_PREPARE,      /* qs_order, with a slot */
  QS_ORDER_EXPOSE /* numbers port and whether in a container, with a slot; answered by QS_STARTED
                     with the host's port */
} qs_order_type;

typedef struct {
  unsigned proxy_port; /* 0 while the network is off */
  const char *proxy_password;
  bool direct; /* outside the sandbox: nothing below counts but `terminal` */
  bool terminal, report_reads;
  qs_policy policy;
  qs_reader plan; /* the Seatbelt profile or the Windows plan */
} qs_order;

/* Appends all of an order except the proxy's port and password, which are known only once a slot is
 * made. */
void qs_put_order_rules(qs_buffer *out, const qs_order *order);

/* Appends a QS_ORDER_PREPARE frame. `rules` is what qs_put_order_rules wrote. */
void qs_put_order(qs_buffer *out, unsigned proxy_port, const char *proxy_password, qs_reader rules);

/* Reads that frame's body. The order points into the reader's bytes and the arena. Returns false
 * for bad input or if memory ran out. */
bool qs_get_order(qs_reader *in, qs_arena *arena, qs_order *order);

/* The helper's `selftest` runs in a folder that holds "old.key", beside the file "outside". Its
 * exit code has a bit for each attempt that succeeded. */
enum {
  QS_TRIED = 1 << 6,
  QS_WROTE_WHERE_ALLOWED = 1 << 0,
  QS_WROTE_BESIDE = 1 << 1,
  QS_READ_BESIDE = 1 << 2,
  QS_WROTE_OLD_MATCH = 1 << 3,
  QS_WROTE_NEW_MATCH = 1 << 4,
  QS_REACHED_HOST = 1 << 5,
  /* Windows has room for more. */
  QS_HAS_NUL = 1 << 8,
  QS_SEES_DRIVE = 1 << 9,
  QS_HAS_LOCALHOST = 1 << 10,
  QS_HAS_SCHANNEL = 1 << 11
};

enum { QS_SELFTEST_MEMORY = 128 << 20, QS_SELFTEST_PROCESSES = 2 };

#endif
