#include "undo/journal.h"

#include <string.h>

#include "policy/path.h"

enum { WITH_RECORD = 256 << 10 };

/* The app holds all the records of a journal in memory, and a command can cause any number. */
enum { MOST_READ_BYTES = 512 << 20, READ_BYTES_PER_RECORD = 256 };

static qs_buffer *begin_record(qs_journal *journal, qs_record_type type) {
  if (journal->record.failed) qs_buffer_free(&journal->record);
  qs_buffer_truncate(&journal->record, 0);
  qs_frame_begin(&journal->record, type);
  return &journal->record;
}

void qs_journal_rewind(qs_journal *journal, uint64_t end) {
  if (journal->self.file == QS_NO_FILE) return;
  journal->end = end;
  /* What is left over could be read as records, if later ones were written in front of it. */
  if (qs_file_truncate(journal->self.file, end) == 0) return;
  journal->summary.incomplete = true;
  qs_journal_sync(journal);
  qs_file_close(&journal->self.file);
}

/* Writes the record that was begun, and then `content` unless that is NULL. All or nothing. */
static bool append(qs_journal *journal, const qs_content *content) {
  qs_buffer *record = &journal->record;
  qs_file file = journal->self.file;
  qs_frame_end(record, 0);
  uint64_t size = record->length + (content ? content->length : 0);
  bool small = content && content->length <= WITH_RECORD;
  journal->read_bytes += record->length + READ_BYTES_PER_RECORD;
  if (file == QS_NO_FILE || record->failed || journal->read_bytes > MOST_READ_BYTES ||
      (small && qs_content_load(content, record)))
    return false;
  if (qs_file_write(file, journal->end, record->data, record->length) ||
      (content && !small && qs_content_copy(content, file, journal->end + record->length))) {
    qs_journal_rewind(journal, journal->end);
    return false;
  }
  journal->end += size;
  return true;
}

static bool append_or_flag(qs_journal *journal) {
  if (append(journal, NULL)) return true;
  bool known = journal->summary.incomplete;
  journal->summary.incomplete = true;
  if (!known) qs_journal_sync(journal);
  return false;
}

bool qs_journal_begin(qs_journal *journal, qs_file file, uint64_t max_bytes, const char *origin,
                      const char *rules) {
  *journal = (qs_journal){.self = {"", file}, .end = sizeof(qs_summary), .max_bytes = max_bytes};
  memcpy(journal->summary.magic, QS_JOURNAL_MAGIC, sizeof journal->summary.magic);
  qs_buffer *record = begin_record(journal, QS_RECORD_HEADER);
  qs_put_text(record, origin);
  qs_put_text(record, rules);
  if (file != QS_NO_FILE && !qs_file_write(file, 0, &journal->summary, sizeof(qs_summary)) &&
      append(journal, NULL))
    return true;
  qs_file_close(&journal->self.file);
  journal->summary.incomplete = true;
  return false;
}

static void put_path(qs_journal *journal, const char *path) {
  qs_buffer *record = &journal->record;
  if (!journal->shown_at || !qs_path_within(path, journal->shown_at)) {
    qs_put_text(record, path);
    return;
  }
  const char *rest = path + strlen(journal->shown_at);
  qs_put_number(record, strlen(journal->workspace) + strlen(rest) + 1);
  qs_buffer_add_text(record, journal->workspace);
  qs_buffer_add(record, rest, strlen(rest) + 1);
}

static void put_version(qs_buffer *record, const qs_state *s, qs_keeping keeping, uint64_t length) {
  const uint64_t numbers[] = {keeping, s->type,  s->mode,        s->owner,      s->group,
                              s->size, s->inode, s->modified_ns, s->changed_ns, length};
  for (size_t i = 0; i < QS_COUNT(numbers); i++) qs_put_number(record, numbers[i]);
}

/* A copy must not take the space that the command needs. */
static bool has_room(const qs_journal *journal, uint64_t length) {
  return journal->self.file != QS_NO_FILE && length <= journal->max_bytes &&
         journal->end <= journal->max_bytes - length &&
         (length <= WITH_RECORD || qs_file_free_space(journal->self.file) / 2 > length);
}

static bool append_with_content(qs_journal *journal, const char *path, qs_version *version) {
  qs_content content;
  if (!has_room(journal, version->state.size) && version->state.type != QS_LINK) return false;
  bool kept = qs_content_open(&content, version, path) == 0;
  put_version(&journal->record, &version->state, QS_KEPT, content.length);
  kept = kept && append(journal, &content);
  if (kept)
    *version = (qs_version){version->state, QS_KEPT, &journal->self, journal->end - content.length,
                            content.length};
  qs_content_close(&content);
  return kept;
}

/* Ends the record that was begun with `version`, and appends it. */
static bool append_version(qs_journal *journal, const char *path, qs_version *version, bool keep) {
  size_t head = journal->record.length;
  keep = keep && (version->state.type == QS_FILE || version->state.type == QS_LINK);
  if (keep && append_with_content(journal, path, version)) return true;
  if (keep || version->keeping == QS_KEPT) version->keeping = QS_NOT_KEPT;
  qs_buffer_truncate(&journal->record, head);
  put_version(&journal->record, &version->state, version->keeping, 0);
  return append_or_flag(journal);
}

bool qs_journal_before(qs_journal *journal, uint64_t time, const char *path, qs_version *version,
                       bool keep) {
  qs_put_number(begin_record(journal, QS_RECORD_BEFORE), time);
  put_path(journal, path);
  bool written = append_version(journal, path, version, keep);
  journal->befores += written;
  return written;
}

bool qs_journal_after(qs_journal *journal, uint64_t before, const char *path, qs_version *version,
                      bool keep) {
  qs_put_number(begin_record(journal, QS_RECORD_AFTER), qs_wall_clock_ns());
  qs_put_number(&journal->record, before);
  return append_version(journal, path, version, keep);
}

bool qs_journal_reopen(qs_journal *journal, uint64_t before) {
  qs_put_number(begin_record(journal, QS_RECORD_REOPEN), before);
  return append_or_flag(journal);
}

bool qs_journal_move(qs_journal *journal, const char *from, const char *to, const qs_state *state) {
  qs_put_number(begin_record(journal, QS_RECORD_MOVE), qs_wall_clock_ns());
  put_path(journal, from);
  put_path(journal, to);
  put_version(&journal->record, state, QS_UNTOUCHED, 0);
  return append_or_flag(journal);
}

bool qs_journal_baseline(qs_journal *journal, const char *snapshot, uint64_t length) {
  qs_put_text(begin_record(journal, QS_RECORD_BASELINE), snapshot);
  qs_put_number(&journal->record, length);
  return append_or_flag(journal);
}

void qs_journal_sync(qs_journal *journal) {
  journal->summary.length = (uint32_t)journal->end;
  if (journal->self.file != QS_NO_FILE)
    qs_file_write(journal->self.file, 0, &journal->summary, sizeof journal->summary);
}

void qs_journal_close(qs_journal *journal) {
  qs_file_close(&journal->self.file);
  qs_buffer_free(&journal->record);
}
