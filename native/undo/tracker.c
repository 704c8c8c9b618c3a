#include "undo/tracker.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "undo/walk.h"

enum {
  MOST_TRACKED_BYTES = 256 << 20, /* of memory; about a million paths */
  LARGEST_WRITTEN_IN_PLACE = 256 << 20,
  LARGEST_COMPARED = 1 << 20,
  /* New versions serve `diff`, and show that a file has not been changed since. */
  MOST_NEW_VERSIONS = 100,
  LARGEST_NEW_VERSION = 256 << 10,
  MOST_MOVED_ENTRIES = 1000,
  MOST_MOVED_BYTES = 16 << 20
};

typedef struct qs_tracked {
  const char *path;
  struct qs_tracked *next; /* among the unsettled */
  uint64_t number;         /* of its BEFORE */
  qs_version before;
  qs_state after;
  qs_intent intent;
  bool written_in_place; /* at some time, or given a further name */
  bool changed_twins;    /* it was written while it had names from before */
  bool unsettled;
  bool closed;                   /* a further change needs a new BEFORE */
  bool changed, changed_earlier; /* since this BEFORE, and up to it */
} tracked;

static void flag_incomplete(qs_tracker *tracker) {
  tracker->journal.summary.incomplete = true;
}

static void unsettle(qs_tracker *tracker, tracked *t) {
  if (t->unsettled) return;
  t->unsettled = true;
  t->next = NULL;
  *(tracker->unsettled ? tracker->unsettled_end : &tracker->unsettled) = t;
  tracker->unsettled_end = &t->next;
}

static bool is_identical(const qs_state *a, const qs_state *b) {
  if (a->type != b->type || a->mode != b->mode) return false;
  return a->type == QS_FOLDER || (qs_same_stamp(a, b) && a->changed_ns == b->changed_ns);
}

static bool has_same_content(const tracked *t, const qs_version *after) {
  const qs_version *before = &t->before;
  if (before->state.type != after->state.type) return false;
  if (before->state.type != QS_FILE && before->state.type != QS_LINK) return true;
  if (before->keeping == QS_UNTOUCHED || is_identical(&before->state, &after->state)) return true;
  if (before->keeping != QS_KEPT || before->state.size > LARGEST_COMPARED) return false;
  qs_version same_mode = *after;
  same_mode.state.mode = before->state.mode;
  return qs_same_version(before, NULL, &same_mode, t->path);
}

/* Writes the AFTER for `now`. Returns the file's time if only that can show a later change. */
static uint64_t record_after(qs_tracker *tracker, tracked *t, const qs_state *now) {
  const qs_state *before = &t->before.state;
  bool same = has_same_content(t, &(qs_version){.state = *now});
  qs_version after = {.state = *now, .keeping = same ? QS_AS_BEFORE : QS_NOT_KEPT};
  bool keep =
      !same && (now->type == QS_LINK || (now->type == QS_FILE && now->size <= LARGEST_NEW_VERSION &&
                                         tracker->new_versions_kept++ < MOST_NEW_VERSIONS));
  t->after = *now;
  /* Its other names get their content back only through this one. */
  if (t->changed_twins && now->inode != before->inode) flag_incomplete(tracker);
  t->changed = same ? now->type != QS_LINK && now->mode != before->mode
                    : before->type != QS_SPECIAL || now->type != QS_MISSING;
  qs_journal_after(&tracker->journal, t->number, t->path, &after, keep);
  return now->type == QS_FILE && after.keeping == QS_NOT_KEPT ? now->modified_ns : 0;
}

static void close_change(qs_tracker *tracker, tracked *t) {
  if (t->changed && t->before.keeping == QS_NOT_KEPT) flag_incomplete(tracker);
  t->changed_earlier |= t->changed;
  t->changed = t->changed_twins = false;
  t->closed = true;
}

static void record_before(qs_tracker *tracker, tracked *t, qs_version before, bool keep) {
  uint64_t time = tracker->time ? tracker->time : qs_wall_clock_ns();
  t->number = tracker->journal.befores;
  t->closed = !qs_journal_before(&tracker->journal, time, t->path, &before, keep);
  t->before = before;
  if (!t->closed) unsettle(tracker, t);
}

/* Returns NULL if there is no room. A new one is closed. */
static tracked *tracked_at(qs_tracker *tracker, const char *path) {
  size_t length = strlen(path);
  qs_table_entry *entry = qs_table_find(&tracker->paths, path, length);
  if (entry) return entry->value;
  tracked *t =
      tracker->arena.size < MOST_TRACKED_BYTES ? qs_arena_alloc(&tracker->arena, sizeof *t) : NULL;
  entry = t ? qs_table_add(&tracker->arena, &tracker->paths, path, length) : NULL;
  if (!entry) {
    flag_incomplete(tracker);
    return NULL;
  }
  *t = (tracked){.path = entry->key, .closed = true};
  return entry->value = t;
}

/* A file with several names may have been changed through another one already. This returns what
 * was tracked under that name, or else remembers `t` for the next name and returns NULL. */
static const tracked *other_name(qs_tracker *tracker, tracked *t, const qs_state *now) {
  char key[24];
  qs_state there;
  if (now->type != QS_FILE || now->links < 2) return NULL;
  size_t length = (size_t)snprintf(key, sizeof key, "%llx", (unsigned long long)now->inode);
  qs_table_entry *entry = qs_table_find(&tracker->linked, key, length);
  const tracked *other = entry ? entry->value : NULL;
  if (other && other != t && !other->closed && other->before.keeping == QS_KEPT &&
      other->before.state.inode == now->inode && !qs_entry_state(other->path, &there) &&
      is_identical(&there, now))
    return other;
  if (!entry) entry = qs_table_add(&tracker->arena, &tracker->linked, key, length);
  if (entry) entry->value = t;
  return NULL;
}

bool qs_track(qs_tracker *tracker, const char *path, const qs_state *now, qs_intent intent) {
  tracked *t = tracked_at(tracker, path);
  if (!t) return false;
  const qs_state *was = &t->before.state;
  t->written_in_place |= intent == QS_WRITES_IN_PLACE;
  t->changed_twins |= !t->closed && was->type == QS_FILE && was->links > 1 && now->links > 1 &&
                      t->intent != QS_KEEPS_CONTENT && was->inode == now->inode &&
                      !qs_same_stamp(was, now);
  bool lacks_content =
      t->before.state.type == QS_FILE && t->before.keeping != QS_KEPT && intent > t->intent;
  bool changed_by_others = !t->unsettled && !is_identical(&t->after, now);
  if (!t->closed && !lacks_content && !changed_by_others) {
    if (!t->unsettled) qs_journal_reopen(&tracker->journal, t->number);
    unsettle(tracker, t);
    return t->before.keeping != QS_NOT_KEPT;
  }
  if (!t->closed && t->unsettled) record_after(tracker, t, now);
  close_change(tracker, t);
  t->intent = intent;
  bool too_large = intent == QS_WRITES_IN_PLACE && now->size > LARGEST_WRITTEN_IN_PLACE;
  bool keep = now->type == QS_LINK || (intent != QS_KEEPS_CONTENT && !too_large);
  qs_version before = {.state = *now, .keeping = too_large ? QS_NOT_KEPT : QS_UNTOUCHED};
  const tracked *other = other_name(tracker, t, now);
  record_before(tracker, t, other ? other->before : before, keep || other);
  if (now->type == QS_FILE && intent == QS_WRITES_IN_PLACE) qs_outwait_tick(now->changed_ns);
  return !t->closed && t->before.keeping != QS_NOT_KEPT;
}

void qs_track_past(qs_tracker *tracker, const char *path, const qs_version *before) {
  tracked *t = tracked_at(tracker, path);
  if (t) record_before(tracker, t, *before, before->keeping == QS_KEPT);
}

/* ---- Moves ---- */

typedef struct {
  qs_tracker *tracker;
  const char *from, *to;
  bool covers_from, covers_to;
  uint64_t entries, bytes;
  qs_buffer target;
} moving_tree;

static qs_walk_choice measure(void *context, const char *path, const qs_state *state) {
  moving_tree *tree = context;
  (void)path;
  tree->bytes += state->size;
  return ++tree->entries > MOST_MOVED_ENTRIES || tree->bytes > MOST_MOVED_BYTES ? QS_STOP_WALK
                                                                                : QS_DESCEND;
}

static bool is_small(const qs_move *move) {
  moving_tree tree = {0};
  return move->moving.type == QS_FOLDER ? qs_walk(move->from, &(qs_walker){measure, NULL, &tree})
                                        : move->moving.size <= MOST_MOVED_BYTES;
}

static qs_walk_choice track_moving(void *context, const char *path, const qs_state *state) {
  moving_tree *tree = context;
  qs_state replaced;
  /* For the moment of a move, the guard keeps each file that it has checked under a second name. */
  if (state->type == QS_FILE && !qs_equal(path, tree->from) &&
      qs_is_temporary_name(qs_path_name(path)))
    return QS_PASS_OVER;
  if (tree->covers_from) qs_track(tree->tracker, path, state, QS_DISCARDS_CONTENT);
  if (!tree->covers_to) return QS_DESCEND;
  qs_buffer_truncate(&tree->target, 0);
  qs_buffer_add_text(&tree->target, tree->to);
  qs_buffer_add_text(&tree->target, path + strlen(tree->from));
  if (tree->target.failed || qs_entry_state(tree->target.data, &replaced)) return QS_STOP_WALK;
  qs_track(tree->tracker, tree->target.data, &replaced, QS_DISCARDS_CONTENT);
  return QS_DESCEND;
}

static void track_tree(moving_tree tree, const qs_state *top) {
  if (track_moving(&tree, tree.from, top) == QS_STOP_WALK ||
      (top->type == QS_FOLDER && !qs_walk(tree.from, &(qs_walker){track_moving, NULL, &tree})))
    flag_incomplete(tree.tracker);
  qs_buffer_free(&tree.target);
}

/* Whether it matters if a change to `path` is undone before the move or after. */
static bool depends_on(const char *path, const qs_move *move) {
  return qs_path_within(path, move->from) || qs_path_within(path, move->to) ||
         qs_path_within(move->from, path) || qs_path_within(move->to, path);
}

void qs_track_move(qs_tracker *tracker, qs_move *move) {
  bool from = move->covers_from, to = move->covers_to;
  move->whole = from && to && !move->swaps && !is_small(move);
  if (!move->whole) {
    track_tree((moving_tree){tracker, move->from, move->to, from, to, 0, 0, {0}}, &move->moving);
    if (move->swaps)
      track_tree((moving_tree){tracker, move->to, move->from, to, from, 0, 0, {0}},
                 &move->replaced);
    return;
  }
  if (move->replaced.type) qs_track(tracker, move->to, &move->replaced, QS_DISCARDS_CONTENT);
  move->journal_end = tracker->journal.end;
  for (tracked *t = tracker->unsettled; t; t = t->next) {
    qs_state now = {0};
    if (!t->closed && depends_on(t->path, move) &&
        (qs_path_within(t->path, move->to) || !qs_entry_state(t->path, &now)))
      record_after(tracker, t, &now);
  }
  qs_journal_move(&tracker->journal, move->from, move->to, &move->moving);
}

void qs_track_moved(qs_tracker *tracker, const qs_move *move, bool happened) {
  if (!move->whole) return;
  if (!happened) {
    qs_journal_rewind(&tracker->journal, move->journal_end);
    return;
  }
  tracker->journal.summary.files += 2;
  for (const qs_table_entry *entry = tracker->paths.first; entry; entry = entry->next)
    if (depends_on(entry->key, move)) close_change(tracker, entry->value);
}

/* ---- Settling ---- */

/* A file is written through a descriptor, or under a further name that the command gave it. */
static bool may_change_unannounced(const qs_tracker *tracker, const tracked *t,
                                   const qs_state *now) {
  return now->type == QS_FILE && tracker->is_being_written &&
         ((t->written_in_place && now->links > 1) || tracker->is_being_written(t->path));
}

/* Returns those that may change unannounced, which stay unsettled unless this is the `last` time.
 */
static qs_strings settle(qs_tracker *tracker, bool last) {
  qs_strings open = {0};
  uint64_t newest = 0, clock = qs_wall_clock_ns();
  tracked *t = tracker->unsettled;
  tracker->unsettled = NULL;
  for (tracked *next; t; t = next) {
    qs_state now;
    next = t->next;
    t->unsettled = false;
    if (t->closed) continue;
    /* Behind a folder that was closed afterwards, the change is taken as made. */
    if (qs_entry_state(t->path, &now)) {
      t->changed = true;
      close_change(tracker, t);
      continue;
    }
    bool is_open = may_change_unannounced(tracker, t, &now);
    if (is_open && !last) {
      unsettle(tracker, t);
      continue;
    }
    if (is_open) qs_strings_add(&tracker->arena, &open, t->path);
    uint64_t time = record_after(tracker, t, &now);
    if (time > newest && time <= clock) newest = time;
  }
  qs_outwait_tick(newest);
  return open;
}

void qs_tracker_settle(qs_tracker *tracker) {
  if (!tracker->unsettled) return;
  settle(tracker, false);
  qs_journal_sync(&tracker->journal);
}

void qs_tracker_cut(qs_tracker *tracker) {
  qs_strings open = settle(tracker, true);
  for (const qs_table_entry *entry = tracker->paths.first; entry; entry = entry->next) {
    tracked *t = entry->value;
    close_change(tracker, t);
    tracker->journal.summary.files += t->changed_earlier;
  }
  qs_arena old = tracker->arena;
  tracker->arena = (qs_arena){0};
  tracker->paths = tracker->linked = (qs_table){0};
  tracker->new_versions_kept = 0;
  for (size_t i = 0; i < open.count; i++) {
    qs_state now;
    if (!qs_entry_state(open.items[i], &now))
      qs_track(tracker, open.items[i], &now, QS_WRITES_IN_PLACE);
  }
  qs_arena_free(&old);
}

void qs_tracker_finish(qs_tracker *tracker) {
  tracker->is_being_written = NULL;
  qs_tracker_cut(tracker);
  tracker->journal.summary.finished = true;
  qs_journal_sync(&tracker->journal);
  qs_journal_close(&tracker->journal);
}
