#include "helper/linux/command/checkpoint.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include "helper/linux/command/session_link.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"

enum { QUIET_US = 1000000, CUT_WAIT_NS = 20000000, SECOND_NS = 1000000000 };

bool qs_checkpoint_init(qs_command_checkpoint *checkpoint, const qs_spec *spec,
                        qs_recorder *recorder, int session_helper) {
  *checkpoint = (qs_command_checkpoint){spec,
                                        recorder,
                                        session_helper,
                                        NULL,
                                        PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP,
                                        .mutex = PTHREAD_MUTEX_INITIALIZER};
  if (!spec->undo.enabled) return true;
  void *shared = mmap(NULL, sizeof *checkpoint->label, PROT_READ | PROT_WRITE,
                      MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared != MAP_FAILED) checkpoint->label = shared;
  return shared != MAP_FAILED;
}

bool qs_checkpoint_covers(const qs_command_checkpoint *checkpoint, const char *path) {
  const qs_spec *spec = checkpoint->spec;
  return checkpoint->label && qs_undo_covers(&spec->undo, &spec->policy, path);
}

/* The kernel refuses a read lease on a file that anyone has open or mapped for writing. Should a
 * writer come while we hold it, we get a signal that does nothing. Where no lease is to be had, as
 * for another user's file or on a network disk, there may be a writer too. */
bool qs_is_being_written(const char *path) {
  int fd = qs_open_real(path, O_RDONLY | O_NONBLOCK | O_NOCTTY);
  bool written = fd < 0 || fcntl(fd, F_SETSIG, SIGURG) != 0 || fcntl(fd, F_SETLEASE, F_RDLCK) != 0;
  qs_close(&fd);
  return written;
}

static void begin(qs_command_checkpoint *checkpoint) {
  const qs_spec *spec = checkpoint->spec;
  qs_journal *journal = &checkpoint->tracker.journal;
  int file = qs_ask_session_helper(checkpoint->session_helper, QS_NEW_JOURNAL,
                                   checkpoint->label->name.text, -1);
  qs_journal_begin(journal, file, spec->undo.max_bytes, checkpoint->label->origin,
                   spec->undo.rules);
  if (spec->policy.alias && spec->policy.alias[0]) {
    journal->shown_at = spec->policy.workspace;
    journal->workspace = spec->policy.alias;
  }
  checkpoint->tracker.is_being_written = qs_is_being_written;
  checkpoint->begun = true;
  qs_recorder_signal(checkpoint->recorder, QS_JOURNAL_BEGUN);
}

void qs_checkpoint_enter(qs_command_checkpoint *checkpoint) {
  pthread_rwlock_rdlock(&checkpoint->changing);
}

void qs_checkpoint_leave(qs_command_checkpoint *checkpoint) {
  pthread_rwlock_unlock(&checkpoint->changing);
}

qs_tracker *qs_checkpoint_lock(qs_command_checkpoint *checkpoint) {
  pthread_mutex_lock(&checkpoint->mutex);
  if (!checkpoint->begun) begin(checkpoint);
  return &checkpoint->tracker;
}

void qs_checkpoint_unlock(qs_command_checkpoint *checkpoint) {
  checkpoint->last_change_us = qs_now_us();
  pthread_mutex_unlock(&checkpoint->mutex);
}

void qs_checkpoint_look(qs_command_checkpoint *checkpoint) {
  if (pthread_rwlock_trywrlock(&checkpoint->changing) != 0) return;
  if (checkpoint->begun && qs_now_us() - checkpoint->last_change_us >= QUIET_US) {
    qs_tracker_settle(&checkpoint->tracker);
    checkpoint->last_change_us = qs_now_us();
  }
  pthread_rwlock_unlock(&checkpoint->changing);
}

bool qs_checkpoint_cut(qs_command_checkpoint *checkpoint) {
  uint64_t deadline = qs_wall_clock_ns() + CUT_WAIT_NS;
  const struct timespec until = {(time_t)(deadline / SECOND_NS), (long)(deadline % SECOND_NS)};
  if (pthread_rwlock_timedwrlock(&checkpoint->changing, &until) != 0) return false;
  if (checkpoint->begun) qs_tracker_cut(&checkpoint->tracker);
  pthread_rwlock_unlock(&checkpoint->changing);
  return true;
}

void qs_checkpoint_finish(qs_command_checkpoint *checkpoint) {
  /* A file that is being emptied is no longer under the tree lock, which the broker waited for. */
  const struct timespec until = {time(NULL) + 2, 0};
  pthread_rwlock_timedwrlock(&checkpoint->changing, &until);
  pthread_mutex_lock(&checkpoint->mutex);
  if (checkpoint->begun) qs_tracker_finish(&checkpoint->tracker);
}
