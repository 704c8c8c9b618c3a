/* Records a command's violations and changes, and sends them to the host. Any thread may use it. */
#ifndef QS_HELPER_LINUX_COMMAND_RECORDER_H
#define QS_HELPER_LINUX_COMMAND_RECORDER_H

#include <pthread.h>

#include "base/table.h"
#include "helper/linux/command/changes.h"
#include "ipc/protocol.h"
#include "ipc/wire.h"

typedef struct {
  pthread_mutex_t mutex; /* over the rest */
  int channel;
  qs_buffer unsent; /* frames that the host has not had room for */
  qs_arena arena;
  qs_table refused;
  size_t unseen;
  bool violations_truncated;
  qs_changes changes;
} qs_recorder;

/* `channel` is the socket to the host. It must stay open for as long as the recorder is used. */
void qs_recorder_init(qs_recorder *recorder, int channel);

/* Sends a whole frame to the host, or keeps what the host has no room for. It never waits, since
 * the app may be stopped and the caller may hold the tree lock. A failure is ignored. */
void qs_recorder_send(qs_recorder *recorder, const qs_buffer *frame);

/* Does the same for a message that has no body. */
void qs_recorder_signal(qs_recorder *recorder, qs_message type);

/* Sends what was kept: with `wait` all of it, else as much as the host has room for. Returns
 * whether some is left. */
bool qs_recorder_flush(qs_recorder *recorder, bool wait);

/* Tells the host of a refusal, once for each operation and target. `unseen` is as in QS_VIOLATION.
 * If it cannot, the list of violations is marked as truncated. */
void qs_recorder_add_violation(qs_recorder *recorder, qs_operation operation, const char *target,
                               const char *rule, bool unseen);

/* Compares each remembered path with the disk, and appends the rest of QS_END, from "violations
 * truncated" on, to `frame`. The recorder stays locked, so any later call blocks for good. */
void qs_recorder_finish(qs_recorder *recorder, bool changes_known, qs_buffer *frame);

/* Appends the same for a QS_SCRIPT_END, and goes on recording. See qs_changes_report. */
void qs_recorder_report(qs_recorder *recorder, bool changes_known,
                        bool (*is_open)(const char *path), qs_buffer *frame);

#endif
