/* What a command was refused and what it changed. Any thread may add to it. */
#ifndef QS_HELPER_LINUX_COMMAND_RECORDER_H
#define QS_HELPER_LINUX_COMMAND_RECORDER_H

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
} qs_recorder;

void qs_recorder_init(qs_recorder *recorder, int channel);

/* Sends a whole frame to the host. */
void qs_recorder_send(qs_recorder *recorder, const qs_buffer *frame);

/* Tells the host, once for each operation and target. `unseen` is as in QS_VIOLATION. */
void qs_recorder_add_violation(qs_recorder *recorder, qs_operation operation, const char *target,
                               const char *rule, bool unseen);

/* Call before changing `path`, with what is there now or NULL. The first call for a path counts. */
void qs_recorder_before_change(qs_recorder *recorder, const char *path, const struct stat *now);

/* Call after a change that no `stat` would show. */
void qs_recorder_mark_modified(qs_recorder *recorder, const char *path);

/* Puts the part of QS_END from "violations truncated" on, and keeps the recorder locked for good.
 */
void qs_recorder_finish(qs_recorder *recorder, bool changes_known, qs_buffer *frame);

#endif
