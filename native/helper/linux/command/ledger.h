/* What a command was refused and what it changed. Any thread may add to it. */
#ifndef QS_HELPER_LINUX_COMMAND_LEDGER_H
#define QS_HELPER_LINUX_COMMAND_LEDGER_H

#include <pthread.h>
#include <sys/stat.h>

#include "base/table.h"
#include "ipc/protocol.h"
#include "ipc/wire.h"

typedef struct {
  pthread_mutex_t mutex; /* also over writing to `channel` */
  int channel;
  qs_arena arena;
  qs_table refused, touched;
  size_t unseen, path_bytes;
  bool violations_truncated, changes_truncated;
} qs_ledger;

void qs_ledger_init(qs_ledger *ledger, int channel);

/* Sends a whole frame to the host. */
void qs_ledger_send(qs_ledger *ledger, const qs_buffer *frame);

/* Tells the host, once for each operation and target. `unseen` is as in QS_VIOLATION. */
void qs_ledger_refuse(qs_ledger *ledger, qs_operation operation, const char *target,
                      const char *rule, bool unseen);

/* Call before changing `path`, with what is there now or NULL. The first call for a path counts. */
void qs_ledger_touch(qs_ledger *ledger, const char *path, const struct stat *now);

/* Call after a change that no `stat` would show. */
void qs_ledger_mark(qs_ledger *ledger, const char *path);

/* Puts the part of QS_END from "violations truncated" on, and keeps the ledger locked for good. */
void qs_ledger_close(qs_ledger *ledger, bool changes_known, qs_buffer *frame);

#endif
