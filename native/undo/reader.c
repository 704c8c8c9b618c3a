#include "undo/reader.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"

enum { READ_AHEAD = 4096 };

typedef struct {
  qs_arena *arena;
  qs_log *log;
  qs_file file;
  uint64_t size, window_at;
  qs_buffer window;
  size_t *befores; /* the place in `edits` of each BEFORE */
  int error;
} reading;

/* Returns `length` bytes at `at`, which last until the next call, or NULL. */
static const char *view(reading *r, uint64_t at, size_t length) {
  if (at > r->size || length > r->size - at) return NULL;
  if (at < r->window_at || at + length > r->window_at + r->window.length) {
    size_t wanted = length + READ_AHEAD;
    if (wanted > r->size - at) wanted = (size_t)(r->size - at);
    qs_buffer_truncate(&r->window, 0);
    r->error = qs_buffer_reserve(&r->window, wanted)
                   ? qs_file_read(r->file, at, r->window.data, wanted)
                   : ENOMEM;
    if (r->error) return NULL;
    r->window_at = at;
    r->window.length = wanted;
  }
  return r->window.data + (at - r->window_at);
}

/* Rules are matched against a path's text, so it must be a normalised one. */
static const char *get_path(reading *r, qs_reader *in) {
  const char *path = qs_get_text(in);
  if (path[0] != '/' || strstr(path, "//") || strstr(path, "/./") || strstr(path, "/../") ||
      qs_ends_with(path, "/.") || qs_ends_with(path, "/..") || (path[1] && qs_ends_with(path, "/")))
    in->failed = true;
  return qs_arena_copy(r->arena, path);
}

/* `*end` is where the frame ends, and is moved past the content. */
static qs_version get_version(const reading *r, qs_reader *in, uint64_t *end) {
  uint64_t n[10];
  for (size_t i = 0; i < QS_COUNT(n); i++) n[i] = qs_get_number(in);
  bool has_content = n[1] == QS_FILE ? n[9] == n[5] : n[1] == QS_LINK && n[9] < 1 << 16;
  if (n[0] > QS_AS_BEFORE || n[1] > QS_SPECIAL || n[9] > r->size - *end ||
      (n[0] == QS_KEPT ? !has_content : n[9] != 0))
    in->failed = true;
  if (in->failed) return (qs_version){0};
  qs_state state = {
      (qs_entry_type)n[1], n[2] & 07777, (uint32_t)n[3], (uint32_t)n[4], n[5], n[6], 1, n[7], n[8]};
  *end += n[9];
  return (qs_version){state, (qs_keeping)n[0], &r->log->file, *end - n[9], n[9]};
}

static void add_edit(reading *r, qs_reader *in, bool is_move, uint64_t *end) {
  qs_log *log = r->log;
  qs_edit edit = {.time = qs_get_number(in), .log = log};
  edit.path = get_path(r, in);
  edit.moved_to = is_move ? get_path(r, in) : NULL;
  edit.before = get_version(r, in, end);
  if (edit.before.keeping == QS_AS_BEFORE) in->failed = true;
  if (in->failed) return;
  qs_edit *edits = qs_arena_grow(r->arena, log->edits, log->count, sizeof edit);
  size_t *befores = qs_arena_grow(r->arena, r->befores, (size_t)log->befores, sizeof *befores);
  if (!edits || !befores) return;
  if (!is_move) (r->befores = befores)[log->befores++] = log->count;
  (log->edits = edits)[log->count++] = edit;
}

static void set_after(reading *r, qs_reader *in, bool known, uint64_t *end) {
  uint64_t time = known ? qs_get_number(in) : 0, number = qs_get_number(in);
  qs_version after = known ? get_version(r, in, end) : (qs_version){0};
  if (number >= r->log->befores) in->failed = true;
  if (in->failed) return;
  qs_edit *edit = &r->log->edits[r->befores[number]];
  edit->after = after.keeping == QS_AS_BEFORE ? edit->before : after;
  edit->after.state = after.state;
  edit->after_time = time;
  edit->after_known = known;
}

static bool read_record(reading *r, uint64_t limit) {
  qs_log *log = r->log;
  const char *frame = view(r, log->end, QS_FRAME_HEADER);
  size_t size = frame ? qs_frame_size(frame) : 0;
  uint64_t end = log->end + size;
  qs_reader in;
  if (!size || end > limit || !(frame = view(r, log->end, size))) return false;
  uint32_t type = qs_frame_open(frame, &in);
  if ((type == QS_RECORD_HEADER) != (log->origin == NULL)) return false;
  if (type == QS_RECORD_HEADER) {
    log->origin = qs_arena_copy(r->arena, qs_get_text(&in));
    log->rules = qs_arena_copy(r->arena, qs_get_text(&in));
  } else if (type == QS_RECORD_BEFORE || type == QS_RECORD_MOVE) {
    add_edit(r, &in, type == QS_RECORD_MOVE, &end);
  } else if (type == QS_RECORD_AFTER || type == QS_RECORD_REOPEN) {
    set_after(r, &in, type == QS_RECORD_AFTER, &end);
  } else if (type == QS_RECORD_BASELINE) {
    log->baseline = qs_arena_copy(r->arena, qs_get_text(&in));
    log->baseline_length = qs_get_number(&in);
  } else {
    return false;
  }
  if (in.failed || r->arena->failed) return false;
  log->end = end;
  return true;
}

int qs_read_journal(qs_arena *arena, qs_file file, uint64_t length, qs_log *log) {
  qs_state state = {0};
  int error = qs_file_state(file, &state);
  reading r = {.arena = arena, .log = log, .file = file, .size = state.size, .error = error};
  *log = (qs_log){.file = log->file, .written_ns = state.modified_ns, .end = sizeof(qs_summary)};
  const char *summary = error ? NULL : view(&r, 0, sizeof(qs_summary));
  if (summary) memcpy(&log->summary, summary, sizeof(qs_summary));
  bool is_journal = memcmp(log->summary.magic, QS_JOURNAL_MAGIC, sizeof log->summary.magic) == 0 &&
                    read_record(&r, UINT64_MAX);
  while (is_journal && log->end < length && read_record(&r, length)) continue;
  qs_buffer_free(&r.window);
  bool damaged = log->summary.length != (uint32_t)r.size || (length >= r.size && log->end < r.size);
  if (log->summary.finished && damaged) log->summary.incomplete = true;
  /* EIO is no failure if the writer has been at work, since it may have shortened the file. */
  qs_state now;
  if (r.error == EIO && !qs_file_state(file, &now) &&
      (now.size != state.size || now.modified_ns != state.modified_ns))
    r.error = 0;
  return arena->failed ? ENOMEM : r.error ? r.error : is_journal ? 0 : EINVAL;
}
