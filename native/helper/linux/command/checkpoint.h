/* The checkpoint of a command that has a broker. Its journal is made at the first change, by the
 * session helper: the supervisor gets that one file, and has no way into the store. */
#ifndef QS_HELPER_LINUX_COMMAND_CHECKPOINT_H
#define QS_HELPER_LINUX_COMMAND_CHECKPOINT_H

#include <pthread.h>

#include "helper/linux/command/recorder.h"
#include "ipc/linux_spec.h"
#include "undo/store.h"
#include "undo/tracker.h"

/* What the command's process copies here from QS_START, before it becomes the command. */
typedef struct {
  qs_journal_name name;
  char origin[QS_MOST_ORIGIN_BYTES];
} qs_checkpoint_label;

typedef struct {
  const qs_spec *spec;
  qs_recorder *recorder;
  int session_helper;
  qs_checkpoint_label *label; /* shared memory; NULL with undo off */
  pthread_rwlock_t changing;  /* held shared from the tracking of a change until it is made */
  pthread_mutex_t mutex;      /* over the rest */
  bool begun;
  uint64_t last_change_us;
  qs_tracker tracker;
} qs_command_checkpoint;

/* Call it before the child is forked. Returns false, with errno set, if memory ran out. */
bool qs_checkpoint_init(qs_command_checkpoint *checkpoint, const qs_spec *spec,
                        qs_recorder *recorder, int session_helper);

bool qs_checkpoint_covers(const qs_command_checkpoint *checkpoint, const char *path);

/* Returns whether a process may have the file at the real `path` open for writing. */
bool qs_is_being_written(const char *path);

/* A broker thread calls the first before it tracks a change, and the second once it has made it. */
void qs_checkpoint_enter(qs_command_checkpoint *checkpoint);
void qs_checkpoint_leave(qs_command_checkpoint *checkpoint);

/* In between, it uses the tracker between these two. */
qs_tracker *qs_checkpoint_lock(qs_command_checkpoint *checkpoint);
void qs_checkpoint_unlock(qs_command_checkpoint *checkpoint);

/* Call this now and then. It settles the tracker once the command has been quiet for a second. */
void qs_checkpoint_look(qs_command_checkpoint *checkpoint);

/* Cuts the tracker. Returns false, having done nothing, while a slow change is under way. */
bool qs_checkpoint_cut(qs_command_checkpoint *checkpoint);

/* Call this once the broker has stopped. Any later change blocks for good. */
void qs_checkpoint_finish(qs_command_checkpoint *checkpoint);

#endif
