#include "undo/restore.h"

#include <assert.h>
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "policy/path.h"

/* Always the same name, so that an undo which is run again clears up after one that was killed. */
#define DRAFT ".qiming-undo"

enum { MOST_CHECKED_BYTES = 1 << 20, OWNER_RIGHTS = 0700, MOST_NEW_FOLDERS = 2048 };

/* Beside a qs_restoration, what work on one path can come to. */
enum { NOTHING_TO_DO = -1, GO_AHEAD = -2, FAILED = -3 };

typedef struct {
  qs_arena *arena;
  const qs_restore_options *options;
  qs_table *outcomes;
  qs_error *err;
  const qs_step *undone, *undone_end; /* the later steps */

  /* Of the edit at hand. */
  qs_arena scratch;
  const qs_edit *edit;
  const qs_policy *policy;
  qs_state now;
  bool is_others; /* `now` is somebody else's work, which `force` is about to replace */
} restoring;

typedef int stage(restoring *r);

static int outcome_of(const restoring *r, int error) {
  if (!error) return GO_AHEAD;
  if (error == EACCES || error == EPERM || error == EROFS || error == EBUSY) return QS_DENIED;
  if (error == ENOENT || error == EEXIST || error == ENOTEMPTY || error == ELOOP ||
      error == ENOTDIR || error == EISDIR || error == EXDEV)
    return QS_CHANGED_SINCE;
  errno = error;
  qs_fail_errno(r->err, "could not restore %.500s", r->edit->path);
  return FAILED;
}

/* Asks the guard, and keeps what is at the path. */
static int admit(restoring *r, qs_file_op op, const qs_state *now, qs_intent intent) {
  const char *rule = qs_check_file_op(&r->scratch, r->policy, &op);
  if (r->scratch.failed) return outcome_of(r, ENOMEM);
  if (rule) return QS_DENIED;
  if (!now) return GO_AHEAD;
  bool kept = qs_track(r->options->tracker, op.path, now, intent);
  return kept || !r->is_others ? GO_AHEAD : QS_WAS_NOT_KEPT;
}

static int make_parents(restoring *r, const char *path, int levels) {
  const char *folder = qs_path_parent(&r->scratch, path);
  qs_state state;
  int outcome = outcome_of(r, qs_entry_state(folder, &state));
  if (outcome != GO_AHEAD || state.type == QS_FOLDER) return outcome;
  if (state.type != QS_MISSING || levels == 0) return QS_CHANGED_SINCE;
  outcome = make_parents(r, folder, levels - 1);
  if (outcome == GO_AHEAD)
    outcome =
        admit(r, (qs_file_op){QS_FILE_OP_MKDIR, folder, NULL, NULL}, &state, QS_KEEPS_CONTENT);
  return outcome == GO_AHEAD ? outcome_of(r, qs_entry_make_folder(folder, 0777)) : outcome;
}

static int set_mode(restoring *r, qs_state like) {
  const char *path = r->edit->path;
  int outcome =
      admit(r, (qs_file_op){QS_FILE_OP_TOUCH, path, NULL, NULL}, &r->now, QS_KEEPS_CONTENT);
  return outcome == GO_AHEAD ? outcome_of(r, qs_entry_set_mode(path, &like)) : outcome;
}

/* ---- Deciding ---- */

/* In a dry run the later moves are not taken back, so an entry is still where they left it. */
static const char *present_path(restoring *r, const char *path) {
  return r->options->tracker ? path : qs_path_after(&r->scratch, path, r->undone, r->undone_end);
}

static bool needs_content(const qs_version *before) {
  return before->state.type == QS_LINK ||
         (before->state.type == QS_FILE && before->keeping != QS_UNTOUCHED);
}

static bool was_restored(const restoring *r, const char *path) {
  const qs_table_entry *entry = path ? qs_table_find(r->outcomes, path, strlen(path)) : NULL;
  return entry && *(const qs_restoration *)entry->value == QS_RESTORED;
}

/* Looks at the path, and says whether to restore it. */
static int decide(restoring *r) {
  const qs_edit *edit = r->edit;
  const qs_version *before = &edit->before;
  const char *path = present_path(r, edit->path);
  r->now = (qs_state){0};
  int error = path ? qs_entry_state(path, &r->now) : 0;
  if (error == EACCES && !r->options->tracker) return GO_AHEAD; /* its folder would be opened */
  if (error) return outcome_of(r, error);
  bool same_type = r->now.type == before->state.type;
  if (same_type && !needs_content(before)
          ? r->now.mode == before->state.mode
          : qs_same_version(before, NULL, &(qs_version){.state = r->now}, path))
    return NOTHING_TO_DO;
  if (!qs_may_write(r->policy, edit->path).allowed) return QS_DENIED;
  /* In a dry run the disk still shows what a later step would have taken back. */
  r->is_others =
      !qs_is_as_left(edit, &r->now, path) && (r->options->tracker || !was_restored(r, path));
  if ((r->is_others && !r->options->force) || qs_git_may_need(&r->options->git_use, edit))
    return QS_CHANGED_SINCE;
  bool lost = before->state.type == QS_SPECIAL || before->keeping == QS_NOT_KEPT ||
              (before->state.type == QS_FILE && before->keeping != QS_KEPT && !same_type);
  return lost ? QS_WAS_NOT_KEPT : GO_AHEAD;
}

/* ---- The stages of one step. Each returns GO_AHEAD to leave the path to the next. ---- */

static int open_folder(restoring *r) {
  if (qs_entry_state(r->edit->path, &r->now) || r->now.type != QS_FOLDER ||
      (r->now.mode & OWNER_RIGHTS) == OWNER_RIGHTS)
    return GO_AHEAD;
  qs_state open = r->now;
  open.mode |= OWNER_RIGHTS;
  return set_mode(r, open) == FAILED ? FAILED : GO_AHEAD;
}

static int remove_new(restoring *r) {
  const char *path = r->edit->path;
  qs_entry_type old = r->edit->before.state.type;
  int outcome = outcome_of(r, qs_entry_state(path, &r->now));
  if (outcome != GO_AHEAD || !r->now.type || (r->now.type == old && old != QS_LINK)) return outcome;
  outcome =
      admit(r, (qs_file_op){QS_FILE_OP_REMOVE, path, NULL, NULL}, &r->now, QS_DISCARDS_CONTENT);
  return outcome == GO_AHEAD ? outcome_of(r, qs_entry_remove(path)) : outcome;
}

/* An owner or group that the broker could not see is taken from the file that is there. A set-id
 * bit must not rest on such a guess. */
static qs_state state_to_restore(const restoring *r) {
  qs_state like = r->edit->before.state;
  if (like.owner == QS_UNKNOWN_ID || like.group == QS_UNKNOWN_ID) like.mode &= 01777;
  if (like.owner == QS_UNKNOWN_ID && r->now.type) like.owner = r->now.owner;
  if (like.group == QS_UNKNOWN_ID && r->now.type) like.group = r->now.group;
  return like;
}

/* A file that has other names is written in place, so that they get their content back too. */
static int write_file(restoring *r, const qs_content *content) {
  const char *path = r->edit->path;
  const qs_state like = state_to_restore(r);
  const char *draft = qs_path_join(&r->scratch, qs_path_parent(&r->scratch, path), DRAFT);
  qs_file file = QS_NO_FILE;
  qs_state opened;
  bool in_place = r->now.links > 1 && r->now.inode == like.inode &&
                  !qs_file_open(path, QS_OPEN_WRITE, &file) && !qs_file_state(file, &opened) &&
                  qs_same_stamp(&opened, &r->now);
  if (!in_place) qs_file_close(&file);
  int error = in_place ? 0 : qs_file_open(draft, QS_OPEN_NEW, &file);
  if (error == EEXIST && !qs_entry_remove(draft)) error = qs_file_open(draft, QS_OPEN_NEW, &file);
  if (error == EEXIST) {
    /* A command has put a folder there. */
    draft = qs_arena_format(&r->scratch, "%s-%llx", draft, (unsigned long long)qs_wall_clock_ns());
    error = qs_file_open(draft, QS_OPEN_NEW, &file);
  }
  if (error) return error;
  error = qs_content_copy(content, file, 0);
  if (!error && in_place) error = qs_file_truncate(file, content->length);
  qs_file_close(&file);
  /* Some disks have no modes to set. */
  if (!error && (error = qs_entry_set_mode(in_place ? path : draft, &like)) == EPERM) error = 0;
  if (!error && !in_place) error = qs_entry_move(draft, path, true);
  if (error && !in_place) qs_entry_remove(draft);
  return error;
}

static int write_content(restoring *r, const qs_content *content) {
  const char *path = r->edit->path;
  bool is_link = r->edit->before.state.type == QS_LINK;
  bool checked = content->length <= MOST_CHECKED_BYTES;
  qs_buffer text = {0};
  int outcome = checked && qs_content_load(content, &text) ? QS_WAS_NOT_KEPT : GO_AHEAD;
  qs_file_op op = {is_link ? QS_FILE_OP_SYMLINK : QS_FILE_OP_WRITE, path, text.data,
                   checked ? &text : NULL};
  if (outcome == GO_AHEAD) outcome = admit(r, op, &r->now, QS_DISCARDS_CONTENT);
  if (outcome == GO_AHEAD)
    outcome = outcome_of(r, is_link ? qs_entry_make_link(path, text.data) : write_file(r, content));
  qs_buffer_free(&text);
  return outcome;
}

static int put_back(restoring *r) {
  const char *path = r->edit->path;
  const qs_version *before = &r->edit->before;
  if (before->state.type == QS_MISSING) return GO_AHEAD;
  int outcome = outcome_of(r, qs_entry_state(path, &r->now));
  if (outcome == GO_AHEAD && !r->now.type) outcome = make_parents(r, path, MOST_NEW_FOLDERS);
  if (outcome != GO_AHEAD) return outcome;
  if (before->state.type == QS_FOLDER) {
    if (r->now.type == QS_FOLDER) return GO_AHEAD;
    outcome = admit(r, (qs_file_op){QS_FILE_OP_MKDIR, path, NULL, NULL}, &r->now, QS_KEEPS_CONTENT);
    uint32_t mode = (before->state.mode & 0777) | OWNER_RIGHTS;
    return outcome == GO_AHEAD ? outcome_of(r, qs_entry_make_folder(path, mode)) : outcome;
  }
  if (!needs_content(before)) return set_mode(r, before->state);
  qs_content content;
  outcome = qs_content_open(&content, before, NULL) ? QS_WAS_NOT_KEPT : write_content(r, &content);
  qs_content_close(&content);
  return outcome;
}

/* If a later step changed the moved file, and has been undone, this gives its old state. */
static const qs_state *undone_at(const restoring *r, const char *path, const qs_state *now) {
  const qs_table_entry *entry = qs_table_find(r->outcomes, path, strlen(path));
  for (const qs_step *step = r->undone; step < r->undone_end; step++) {
    for (const qs_edit *later = step->edits; later < step->edits + step->count; later++) {
      if (!qs_equal(later->path, path)) continue;
      bool undone = entry ? *(const qs_restoration *)entry->value == QS_RESTORED
                          : qs_same_stamp(&later->after.state, now);
      return undone ? &later->before.state : NULL;
    }
  }
  return NULL;
}

static int move_back(restoring *r) {
  const qs_edit *edit = r->edit;
  assert(edit->moved_to);
  const char *from = present_path(r, edit->moved_to), *to = present_path(r, edit->path);
  qs_move move = {edit->moved_to, edit->path, .covers_from = true, .covers_to = true};
  int error = from ? qs_entry_state(from, &move.moving) : 0;
  if (!error && to) error = qs_entry_state(to, &move.replaced);
  if (error) return outcome_of(r, error);
  const qs_state *undone =
      edit->before.state.type == QS_FILE ? undone_at(r, edit->moved_to, &move.moving) : NULL;
  if (undone && !r->options->tracker) move.moving = *undone;
  if (!move.moving.type && move.replaced.type == edit->before.state.type) return NOTHING_TO_DO;
  if (!qs_may_write(r->policy, move.from).allowed || !qs_may_write(r->policy, move.to).allowed)
    return QS_DENIED;
  bool edited = move.moving.type == QS_FILE &&
                !qs_same_stamp(undone ? undone : &move.moving, &edit->before.state);
  if (move.moving.type != edit->before.state.type || (edited && !r->options->force) ||
      qs_git_may_need(&r->options->git_use, edit))
    return QS_CHANGED_SINCE;
  if (!r->options->tracker) return GO_AHEAD;
  if (move.replaced.type) return QS_CHANGED_SINCE;
  int outcome = make_parents(r, move.to, MOST_NEW_FOLDERS);
  if (outcome == GO_AHEAD)
    outcome = admit(r, (qs_file_op){QS_FILE_OP_MOVE, move.from, move.to, NULL}, NULL, 0);
  if (outcome != GO_AHEAD) return outcome;
  qs_track_move(r->options->tracker, &move);
  error = qs_entry_move(move.from, move.to, false);
  qs_track_moved(r->options->tracker, &move, !error);
  return outcome_of(r, error);
}

/* ---- Steps ---- */

/* A folder on the way to a chosen path counts as chosen, unless it was new. */
static bool is_chosen(const restoring *r, const qs_edit *edit) {
  const qs_strings *only = r->options->only;
  bool is_on_the_way = edit->before.state.type == QS_FOLDER;
  for (size_t i = 0; only && i < only->count; i++)
    if (qs_path_within(edit->path, only->items[i]) ||
        (edit->moved_to ? qs_path_within(edit->moved_to, only->items[i])
                        : is_on_the_way && qs_path_within(only->items[i], edit->path)))
      return true;
  return !only;
}

static int run(restoring *r, const qs_edit *edit, stage *work) {
  const qs_restore_options *options = r->options;
  r->edit = edit;
  r->policy = options->policy_for(options->context, edit);
  if (!r->policy) return QS_DENIED;
  if (options->tracker &&
      !qs_change_lock_take(options->lock, r->policy, edit->path, edit->moved_to))
    return outcome_of(r, ENOLCK);
  int outcome = work(r);
  if (options->tracker) qs_change_lock_release(options->lock);
  qs_arena_free(&r->scratch);
  return outcome;
}

static void report(restoring *r, const char *path, int outcome) {
  static qs_restoration all[] = {QS_RESTORED, QS_CHANGED_SINCE, QS_WAS_NOT_KEPT, QS_DENIED};
  if (outcome == NOTHING_TO_DO || outcome == FAILED) return;
  qs_table_entry *entry = qs_table_find(r->outcomes, path, strlen(path));
  if (entry && !r->options->tracker) return; /* the later step has not really been undone */
  if (!entry) entry = qs_table_add(r->arena, r->outcomes, path, strlen(path));
  if (entry) entry->value = &all[outcome == GO_AHEAD ? QS_RESTORED : outcome];
}

typedef struct {
  int outcome;
  bool is_others;
  qs_state folder; /* the mode that a folder at this path is to be left with, if it is one */
} progress;

/* Top down, each folder is opened after it is decided on, so that what is in it can be seen. */
static int prepare(restoring *r, const qs_edit *edit, progress *p) {
  bool chosen = is_chosen(r, edit);
  r->is_others = false;
  r->now = (qs_state){0};
  p->outcome = chosen && qs_edit_changes(edit) ? run(r, edit, decide) : NOTHING_TO_DO;
  p->is_others = r->is_others;
  if (p->outcome == FAILED) return FAILED;
  if (!chosen || !r->options->tracker || qs_entry_state(edit->path, &p->folder) ||
      p->folder.type != QS_FOLDER || (p->folder.mode & OWNER_RIGHTS) == OWNER_RIGHTS) {
    p->folder = (qs_state){0};
    return GO_AHEAD;
  }
  return run(r, edit, open_folder);
}

static int close_folder(restoring *r, const qs_edit *edit, const progress *p) {
  bool restores = p->outcome == GO_AHEAD && edit->before.state.type == QS_FOLDER;
  qs_state like = restores ? edit->before.state : p->folder;
  r->edit = edit;
  if (like.type != QS_FOLDER || qs_entry_state(edit->path, &r->now) || r->now.type != QS_FOLDER ||
      r->now.mode == like.mode || !(r->policy = r->options->policy_for(r->options->context, edit)))
    return p->outcome;
  int outcome = set_mode(r, like);
  qs_arena_free(&r->scratch);
  return restores ? outcome : p->outcome;
}

static bool advance(restoring *r, const qs_edit *edit, progress *p, stage *work) {
  r->is_others = p->is_others;
  if (p->outcome == GO_AHEAD) p->outcome = run(r, edit, work);
  return p->outcome != FAILED;
}

typedef struct {
  restoring *r;
  const qs_step *step;
  const progress *all;
  const char *folder;
  bool stays;
} emptying;

static bool would_go(void *context, const char *name, const qs_state *state) {
  emptying *e = context;
  const char *path = qs_path_join(&e->r->scratch, e->folder, name);
  const qs_edit *edit = qs_edit_at(e->step, path);
  (void)state;
  e->stays = edit ? e->all[edit - e->step->edits].outcome != GO_AHEAD : !was_restored(e->r, path);
  return !e->stays;
}

/* For a dry run: a folder cannot be removed while something stays in it. */
static void foresee_removal(restoring *r, const qs_step *step, progress *all, size_t i) {
  emptying e = {r, step, all, step->edits[i].path, false};
  if (all[i].outcome != GO_AHEAD || step->edits[i].before.state.type == QS_FOLDER) return;
  const char *present = present_path(r, e.folder);
  if (present && qs_equal(present, e.folder)) qs_entry_list(e.folder, would_go, &e);
  if (e.stays) all[i].outcome = QS_CHANGED_SINCE;
  qs_arena_free(&r->scratch);
}

static bool undo_edits(restoring *r, const qs_step *step) {
  const qs_edit *edits = step->edits;
  progress *all = qs_arena_alloc(r->arena, step->count * sizeof *all);
  if (!all) return qs_fail_memory(r->err);
  bool good = true, acts = r->options->tracker != NULL;
  size_t count = 0;
  for (; good && count < step->count; count++)
    good = prepare(r, edits + count, all + count) != FAILED;
  for (size_t i = count; !acts && good && i-- > 0;) foresee_removal(r, step, all, i);
  for (size_t i = count; acts && good && i-- > 0;)
    good = advance(r, edits + i, all + i, remove_new);
  for (size_t i = 0; acts && good && i < count; i++) {
    /* Where letter case is ignored, the entry that has just gone may have passed for this one. */
    if (all[i].outcome == NOTHING_TO_DO && edits[i].after_known && !edits[i].after.state.type &&
        is_chosen(r, edits + i) && qs_edit_changes(edits + i))
      all[i].outcome = run(r, edits + i, decide);
    good = advance(r, edits + i, all + i, put_back);
  }
  for (size_t i = count; acts && i-- > 0;) all[i].outcome = close_folder(r, edits + i, all + i);
  for (size_t i = 0; i < count; i++) {
    report(r, edits[i].path, all[i].outcome);
    good = good && all[i].outcome != FAILED;
  }
  return good;
}

bool qs_restore(qs_arena *arena, const qs_timeline *timeline, const qs_restore_options *options,
                qs_table *outcomes, qs_error *err) {
  restoring r = {.arena = arena, .options = options, .outcomes = outcomes, .err = err};
  bool good = true;
  for (size_t i = timeline->count; good && i-- > 0;) {
    const qs_step *step = &timeline->steps[i];
    const qs_edit *move = step->edits;
    r.undone = step + 1;
    r.undone_end = timeline->steps + timeline->count;
    if (!move->moved_to) {
      good = undo_edits(&r, step);
    } else if (is_chosen(&r, move)) {
      r.is_others = false;
      int outcome = run(&r, move, move_back);
      report(&r, move->path, outcome);
      report(&r, move->moved_to, outcome);
      good = outcome != FAILED;
    }
  }
  return good;
}
