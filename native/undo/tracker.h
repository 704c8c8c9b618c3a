/* Makes a checkpoint from changes that it is told of just before they happen. One thread at a time
 * may use it. It never fails: what it cannot keep makes the checkpoint incomplete. */
#ifndef QS_UNDO_TRACKER_H
#define QS_UNDO_TRACKER_H

#include "base/table.h"
#include "undo/journal.h"

typedef enum {
  QS_KEEPS_CONTENT,   /* only the mode or the times change */
  QS_WRITES_IN_PLACE, /* it is opened for writing, and may well stay as it is */
  QS_DISCARDS_CONTENT /* it is removed, replaced or emptied */
} qs_intent;

/* Start it zeroed, and begin `journal`. It must not be moved afterwards. */
typedef struct {
  qs_journal journal;
  /* Whether a file is open for writing, so that it can change unannounced; or NULL. */
  bool (*is_being_written)(const char *path);
  qs_arena arena;
  qs_table linked; /* by inode, for files with several names */
  qs_table paths;
  struct qs_tracked *unsettled, **unsettled_end;
  unsigned new_versions_kept;
  uint64_t time; /* for its BEFORE records; 0 for the present */
} qs_tracker;

/* Keeps what is at the real `path`, whose state is `now`, unless it has been kept already. Returns
 * whether the change can be undone. */
bool qs_track(qs_tracker *tracker, const char *path, const qs_state *now, qs_intent intent);

/* Does the same for a change that has been made, whose old version is in another journal. */
void qs_track_past(qs_tracker *tracker, const char *path, const qs_version *before);

/* An entry that is about to be renamed, with all that is in it. */
typedef struct {
  const char *from, *to;
  qs_state moving, replaced;
  bool covers_from, covers_to; /* whether undo covers that side */
  bool swaps;
  bool whole; /* This and the next are the tracker's. */
  uint64_t journal_end;
} qs_move;

/* Call these before and after the rename. A small entry is tracked as so many deletions and
 * creations. A large one is recorded as one move, so that its cost does not grow with its size. */
void qs_track_move(qs_tracker *tracker, qs_move *move);
void qs_track_moved(qs_tracker *tracker, const qs_move *move, bool happened);

/* Records what the tracked paths hold now, so that later changes by someone else can be told from
 * these. No change may be under way, here or for the next function. */
void qs_tracker_settle(qs_tracker *tracker);

/* Settles, and starts afresh: from now on each old version is kept again. */
void qs_tracker_cut(qs_tracker *tracker);

/* Settles, finishes and closes the journal, and frees the tracker. `journal.summary` stays. */
void qs_tracker_finish(qs_tracker *tracker);

#endif
