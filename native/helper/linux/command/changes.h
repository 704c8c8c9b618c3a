/* Works out a command's net changes: it remembers what was at each path before the command touched
 * it, and compares that with the disk at the end. Any thread may use it. */
#ifndef QS_HELPER_LINUX_COMMAND_CHANGES_H
#define QS_HELPER_LINUX_COMMAND_CHANGES_H

#include <pthread.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/table.h"

typedef struct {
  pthread_mutex_t mutex; /* over the rest */
  qs_arena arena;
  qs_table touched;    /* paths, with what was there */
  qs_table folders;    /* the folders that hold them, in case someone else moves one */
  qs_table departures; /* the paths of folders that the command itself moved or removed */
  size_t path_bytes, moved_paths, open_folders, clock;
  bool truncated;
  const char *last_real; /* at the end: the last path that was seen to pass no symlink */
} qs_changes;

void qs_changes_init(qs_changes *changes);

/* Remembers what is at the real `path` before it changes: `now` is its status, or NULL if there is
 * nothing. Only the first call for a path counts. If there is no room, the list is marked as
 * truncated. The caller holds the tree lock, here and for the next three. */
void qs_changes_before(qs_changes *changes, const char *path, const struct stat *now);

/* Remembers all that is below the folder `from`, which is about to move to `to`. `lists_from` and
 * `lists_to` say on which side changes are listed. It stops once moves have brought in as many
 * paths as can be listed, and then returns false. */
bool qs_changes_before_move(qs_changes *changes, const char *from, const char *to, bool lists_from,
                            bool lists_to);

/* Call after that move has been made, with the result of qs_changes_before_move as `whole`. */
void qs_changes_after_move(qs_changes *changes, const char *from, const char *to, bool whole);

/* Call after the command has removed the folder at `path`. */
void qs_changes_after_rmdir(qs_changes *changes, const char *path);

/* Marks a remembered path as modified, after a change that its status would not show. */
void qs_changes_mark_modified(qs_changes *changes, const char *path);

/* Appends the list, and whether it is truncated, to `frame` as in QS_END. A file whose folder
 * someone else has moved is listed where it is now; if it cannot be found, the list is marked as
 * truncated. `changes` stays locked, so any later call blocks for good. */
void qs_changes_finish(qs_changes *changes, qs_buffer *frame);

/* Appends the same while the command goes on. A listed path is not listed again until the command
 * changes it again, or unless `is_open` says that it can do so unannounced. */
void qs_changes_report(qs_changes *changes, bool (*is_open)(const char *path), qs_buffer *frame);

#endif
