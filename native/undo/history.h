/* The checkpoints of a store, and what one of them stands for. All that these functions return is
 * in the history's arena, whose `failed` the caller checks. */
#ifndef QS_UNDO_HISTORY_H
#define QS_UNDO_HISTORY_H

#include "base/table.h"
#include "undo/store.h"

typedef struct {
  qs_stored stored;
  qs_log *log;           /* once it has been read, if it could be */
  cJSON *origin, *rules; /* the same */
  enum { QS_UNREAD, QS_HEADER_READ, QS_WHOLLY_READ } read;
} qs_checkpoint;

/* Start it zeroed but for `arena`. */
typedef struct {
  qs_arena *arena;
  qs_checkpoint *items; /* with the marks, newest first */
  size_t count;
} qs_store_history;

void qs_history_open(qs_store_history *history, const qs_strings *stores);
void qs_history_close(qs_store_history *history);

/* Reads a checkpoint's header, and with `whole` its edits. Returns false if it is gone, damaged or
 * of another format. */
bool qs_read_checkpoint(qs_store_history *history, qs_checkpoint *checkpoint, bool whole);

/* Returns the one that `log` belongs to. */
const qs_checkpoint *qs_checkpoint_of(const qs_store_history *history, const qs_log *log);

/* Either one move, or edits that can be undone together: one for each path, sorted by path. */
typedef struct {
  qs_edit *edits;
  size_t count;
} qs_step;

typedef struct {
  qs_step *steps; /* the earliest first */
  size_t count;
  const qs_checkpoint *source; /* the first that it is made of; NULL for a mark that has none */
  size_t files;
  bool complete;
} qs_timeline;

/* Merges the edits of a checkpoint, or those that a mark's session has made since. */
qs_timeline qs_timeline_of(qs_store_history *history, qs_checkpoint *checkpoint);

/* Returns the step's edit of `path`, or NULL. */
const qs_edit *qs_edit_at(const qs_step *step, const char *path);

/* Returns the path at which the edit put something new, or NULL. */
const char *qs_path_added_by(const qs_edit *edit);

/* These return where the entry at `path` is after one move, and after those among the steps from
 * `first` to before `end`. That is NULL if something else is moved into its place. */
const char *qs_follow_move(qs_arena *arena, const char *path, const char *from, const char *to);
const char *qs_path_after(qs_arena *arena, const char *path, const qs_step *first,
                          const qs_step *end);

/* Returns whether the edit leaves its path other than it found it, or may do so. */
bool qs_edit_changes(const qs_edit *edit);

/* Returns whether `now`, the state of `live_path`, is what the edit left there. */
bool qs_is_as_left(const qs_edit *edit, const qs_state *now, const char *live_path);

/* Returns whether a checkpoint shows that the file at `path` had its present content at `time_ns`
 * already, as one does that an undo has put back. */
bool qs_had_content_at(qs_store_history *history, const char *path, const qs_state *now,
                       uint64_t time_ns);

/* Gives the edits whose new content is no longer on the disk the copy that a later checkpoint has
 * kept of it, where there is one. */
void qs_find_later_copies(qs_store_history *history, const qs_timeline *timeline);

#endif
