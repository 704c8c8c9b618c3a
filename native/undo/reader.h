/* Reads a journal, whose writer may still be at work or may have been killed. */
#ifndef QS_UNDO_READER_H
#define QS_UNDO_READER_H

#include "undo/journal.h"

typedef struct qs_log qs_log;

/* What happened at one path. */
typedef struct {
  const char *path;
  const char *moved_to; /* set if the entry went there whole; `before` then has no content */
  uint64_t time, after_time;
  qs_version before, after;
  bool after_known;
  bool interrupted; /* for a merged edit: someone else changed the path in between */
  const qs_log *log;
} qs_edit;

/* A journal in memory. It must not be moved, since its versions point at `file`. */
struct qs_log {
  qs_journal_file file;
  qs_summary summary;
  const char *origin, *rules;
  uint64_t written_ns; /* when it was last written to */
  uint64_t end;        /* of the last whole record that was read */
  uint64_t befores;
  const char *baseline; /* or NULL */
  uint64_t baseline_length;
  qs_edit *edits; /* in the order of their records */
  size_t count;
};

/* Reads the header of the journal `file`, and the records that end within `length` bytes, into
 * `log`, whose own `file` it leaves alone. It stops at the first record that is damaged. Returns 0,
 * EINVAL if this is no journal of this format, or another errno. */
int qs_read_journal(qs_arena *arena, qs_file file, uint64_t length, qs_log *log);

#endif
