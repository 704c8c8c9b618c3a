#include "undo/history.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/path.h"

/* A writer that is alive settles, or shows that it is, more often than this. */
#define SILENCE_NS UINT64_C(3000000000)

void qs_history_open(qs_store_history *history, const qs_strings *stores) {
  qs_stored_list list = qs_list_store(history->arena, stores);
  history->items = qs_arena_alloc(history->arena, (list.count + 1) * sizeof *history->items);
  for (size_t i = 0; history->items && i < list.count; i++)
    if (qs_kind_of(list.items[i].name) != QS_SNAPSHOT)
      history->items[history->count++].stored = list.items[i];
}

void qs_history_close(qs_store_history *history) {
  for (size_t i = 0; i < history->count; i++) {
    cJSON_Delete(history->items[i].origin);
    cJSON_Delete(history->items[i].rules);
  }
}

bool qs_read_checkpoint(qs_store_history *history, qs_checkpoint *c, bool whole) {
  if (c->read == QS_WHOLLY_READ || (c->read && !whole)) return c->log != NULL;
  c->read = whole ? QS_WHOLLY_READ : QS_HEADER_READ;
  qs_log *log = qs_arena_alloc(history->arena, sizeof *log);
  int error =
      log ? qs_load_journal(history->arena, c->stored.path, whole ? UINT64_MAX : 0, log) : ENOMEM;
  if (error && error != ENOENT && error != EINVAL && error != EACCES) history->arena->failed = true;
  errno = 0; /* which alone tells damaged JSON from a lack of memory */
  if (!error && !c->origin) c->origin = cJSON_Parse(log->origin);
  if (c->origin && !error && !c->rules) c->rules = cJSON_Parse(log->rules);
  if (!error && !c->rules && errno == ENOMEM) history->arena->failed = true;
  bool good = !error && qs_json_text(c->origin, "instance") &&
              qs_json_text(c->origin, "sessionId") && qs_json_text(c->rules, "workspace");
  c->log = good ? log : NULL;
  /* See qs_comparison_recover. */
  if (good && log->baseline && !log->baseline[0]) log->written_ns = log->baseline_length;
  return good;
}

const qs_checkpoint *qs_checkpoint_of(const qs_store_history *history, const qs_log *log) {
  const qs_checkpoint *c = history->items;
  while (c->log != log) c++;
  return c;
}

/* ---- Merging ---- */

typedef struct {
  const qs_edit *edit;
  size_t order;
} pending;

static int earliest_first(const void *a, const void *b) {
  const pending *x = a, *y = b;
  if (x->edit->time != y->edit->time) return x->edit->time < y->edit->time ? -1 : 1;
  return x->order < y->order ? -1 : 1;
}

static int by_path(const void *a, const void *b) {
  return strcmp(((const qs_edit *)a)->path, ((const qs_edit *)b)->path);
}

const qs_edit *qs_edit_at(const qs_step *step, const char *path) {
  return bsearch(&(qs_edit){.path = path}, step->edits, step->count, sizeof *step->edits, by_path);
}

const char *qs_path_added_by(const qs_edit *edit) {
  if (edit->moved_to) return edit->moved_to;
  return edit->before.state.type == QS_MISSING ? edit->path : NULL;
}

const char *qs_follow_move(qs_arena *arena, const char *path, const char *from, const char *to) {
  if (qs_path_within(path, to)) return NULL;
  return qs_path_within(path, from) ? qs_arena_format(arena, "%s%s", to, path + strlen(from))
                                    : path;
}

const char *qs_path_after(qs_arena *arena, const char *path, const qs_step *first,
                          const qs_step *end) {
  for (const qs_step *step = first; path && step < end; step++)
    if (step->edits->moved_to)
      path = qs_follow_move(arena, path, step->edits->path, step->edits->moved_to);
  return path;
}

static void merge(qs_edit *all, const qs_edit *next) {
  qs_version *before = &all->before;
  /* Commands that ran at the same time saw each other's changes as their own. */
  if (all->after_known && all->after_time <= next->time &&
      !qs_same_version(&all->after, NULL, &next->before, NULL))
    all->interrupted = true;
  if (before->state.type == QS_FILE && before->keeping != QS_KEPT &&
      (qs_same_stamp(&before->state, &next->before.state) ||
       (before->keeping == QS_UNTOUCHED && !all->interrupted &&
        next->before.state.type == QS_FILE))) {
    qs_state state = before->state;
    *before = next->before;
    before->state.mode = state.mode;
  }
  if (all->after_known && next->after_known && next->after_time < all->after_time) return;
  all->after = next->after;
  all->after_time = next->after_time;
  all->after_known = next->after_known;
  if (!next->after_known) all->log = next->log;
}

bool qs_edit_changes(const qs_edit *edit) {
  const qs_version *before = &edit->before, *after = &edit->after;
  if (edit->moved_to || !edit->after_known) return true;
  if (before->state.type == QS_SPECIAL && after->state.type == QS_MISSING) return false;
  if (before->keeping == QS_UNTOUCHED && before->state.type == after->state.type)
    return before->state.mode != after->state.mode;
  return !qs_same_version(before, NULL, after, NULL);
}

static void add_step(qs_arena *arena, qs_timeline *timeline, qs_step step) {
  qs_step *steps =
      step.count ? qs_arena_grow(arena, timeline->steps, timeline->count, sizeof step) : NULL;
  if (!steps) return;
  qsort(step.edits, step.count, sizeof *step.edits, by_path);
  (timeline->steps = steps)[timeline->count++] = step;
  for (const qs_edit *edit = step.edits; edit < step.edits + step.count; edit++) {
    if (!qs_edit_changes(edit)) continue;
    timeline->files += edit->moved_to ? 2 : 1;
    if (edit->before.keeping == QS_NOT_KEPT) timeline->complete = false;
  }
}

static void add_steps(qs_arena *arena, qs_timeline *timeline, pending *all, size_t count) {
  qs_edit *merged = count ? qs_arena_alloc(arena, count * sizeof *merged) : NULL;
  qs_step step = {merged, 0};
  qs_table paths = {0};
  if (!merged) return;
  qsort(all, count, sizeof *all, earliest_first);
  for (size_t i = 0; i < count; i++) {
    const qs_edit *edit = all[i].edit;
    size_t length = strlen(edit->path);
    qs_table_entry *entry = qs_table_find(&paths, edit->path, length);
    if (edit->moved_to) {
      add_step(arena, timeline, step);
      step.edits[step.count] = *edit;
      add_step(arena, timeline, (qs_step){step.edits + step.count, 1});
      step = (qs_step){step.edits + step.count + 1, 0};
      paths = (qs_table){0};
    } else if (entry) {
      merge(entry->value, edit);
    } else if ((entry = qs_table_add(arena, &paths, edit->path, length)) != NULL) {
      entry->value = &step.edits[step.count];
      step.edits[step.count++] = *edit;
    }
  }
  add_step(arena, timeline, step);
}

static bool is_same_session(const qs_checkpoint *a, const qs_checkpoint *b) {
  return qs_equal(qs_json_text(a->origin, "instance"), qs_json_text(b->origin, "instance")) &&
         qs_equal(qs_json_text(a->origin, "sessionId"), qs_json_text(b->origin, "sessionId"));
}

/* File times are coarse, so this errs towards yes. */
static bool was_written_since(const qs_checkpoint *c, uint64_t time) {
  return qs_kind_of(c->stored.name) == QS_CHECKPOINT && c->stored.written_ns + SILENCE_NS >= time;
}

qs_timeline qs_timeline_of(qs_store_history *history, qs_checkpoint *wanted) {
  qs_timeline timeline = {.complete = true};
  bool is_mark = qs_kind_of(wanted->stored.name) == QS_MARK;
  uint64_t since = is_mark ? qs_time_of(wanted->stored.name) : 0;
  pending *all = NULL;
  size_t count = 0;
  for (size_t i = history->count; i-- > 0;) {
    qs_checkpoint *c = &history->items[i];
    bool belongs = is_mark ? was_written_since(c, since) && qs_read_checkpoint(history, c, false) &&
                                 is_same_session(c, wanted)
                           : c == wanted;
    if (!belongs || !qs_read_checkpoint(history, c, true)) continue;
    size_t earlier = count;
    for (const qs_edit *edit = c->log->edits; edit < c->log->edits + c->log->count; edit++) {
      if (edit->time < since) continue;
      if (!(all = qs_arena_grow(history->arena, all, count, sizeof *all))) return timeline;
      all[count] = (pending){edit, count};
      count++;
    }
    if (count == earlier && qs_time_of(c->stored.name) < since) continue;
    if (!timeline.source) timeline.source = c;
    if (c->log->summary.incomplete) timeline.complete = false;
  }
  add_steps(history->arena, &timeline, all, count);
  return timeline;
}

/* ---- What is on the disk now ---- */

bool qs_is_as_left(const qs_edit *edit, const qs_state *now, const char *live_path) {
  if (edit->interrupted) return false;
  if (edit->after_known)
    return qs_same_version(&edit->after, NULL, &(qs_version){.state = *now}, live_path);
  /* A folder's time moves with what is in it, and what others put there is never removed. */
  return now->type == QS_FOLDER || now->changed_ns <= edit->log->written_ns + SILENCE_NS;
}

bool qs_had_content_at(qs_store_history *history, const char *path, const qs_state *now,
                       uint64_t time_ns) {
  for (size_t i = 0; i < history->count; i++) {
    qs_checkpoint *c = &history->items[i];
    if (!was_written_since(c, time_ns) || !qs_read_checkpoint(history, c, true)) continue;
    for (const qs_edit *edit = c->log->edits; edit < c->log->edits + c->log->count; edit++)
      if (edit->before.state.modified_ns <= time_ns && qs_equal(edit->path, path) &&
          qs_same_version(&edit->before, NULL, &(qs_version){.state = *now}, path))
        return true;
  }
  return false;
}

void qs_find_later_copies(qs_store_history *history, const qs_timeline *timeline) {
  qs_table wanted = {0};
  uint64_t earliest = UINT64_MAX;
  for (const qs_step *step = timeline->steps; step < timeline->steps + timeline->count; step++) {
    for (qs_edit *edit = step->edits; edit < step->edits + step->count; edit++) {
      qs_state now;
      if (edit->after.state.type != QS_FILE || edit->after.keeping == QS_KEPT ||
          qs_entry_state(edit->path, &now) || qs_same_stamp(&now, &edit->after.state))
        continue;
      size_t length = strlen(edit->path);
      qs_table_entry *entry = qs_table_find(&wanted, edit->path, length);
      if (!entry) entry = qs_table_add(history->arena, &wanted, edit->path, length);
      if (entry) entry->value = edit;
      if (edit->after_time < earliest) earliest = edit->after_time;
    }
  }
  for (size_t i = 0; wanted.count > 0 && i < history->count; i++) {
    qs_checkpoint *c = &history->items[i];
    if (!was_written_since(c, earliest) || !qs_read_checkpoint(history, c, true)) continue;
    for (const qs_edit *later = c->log->edits; later < c->log->edits + c->log->count; later++) {
      const qs_table_entry *entry = qs_table_find(&wanted, later->path, strlen(later->path));
      qs_edit *edit = entry ? entry->value : NULL;
      if (!edit || later->before.keeping != QS_KEPT || later->time < edit->after_time ||
          !qs_same_stamp(&later->before.state, &edit->after.state))
        continue;
      qs_state state = edit->after.state;
      edit->after = later->before;
      edit->after.state = state;
    }
  }
}
