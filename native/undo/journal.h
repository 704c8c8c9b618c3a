/* A journal is the file that holds one checkpoint, or one snapshot. This is its format and its
 * writer. docs/undo.md describes the format, which later releases must go on reading.
 *
 * Records are only appended, each before the change that it tells of, so a journal that was cut off
 * anywhere is good up to there. Its writer holds its lock. */
#ifndef QS_UNDO_JOURNAL_H
#define QS_UNDO_JOURNAL_H

#include "ipc/wire.h"
#include "undo/version.h"

#define QS_JOURNAL_MAGIC "QSUNDO1\n"

/* The start of the file, and the only part that is written again. */
typedef struct {
  char magic[8];
  uint32_t files;      /* how many paths were changed, once it is finished */
  uint32_t length;     /* the low bits of the file's, which show that a finished one was cut off */
  uint32_t finished;   /* nothing more will be written */
  uint32_t incomplete; /* an old version or a record is missing */
} qs_summary;

/* Frames of ipc/wire.h follow. A version is its qs_keeping, its state and the length of its
 * content, and that content comes straight after the frame. */
typedef enum {
  QS_RECORD_HEADER,  /* text origin, text rules: both JSON. It comes first. */
  QS_RECORD_BEFORE,  /* number time; text path; version. These are numbered from 0. */
  QS_RECORD_AFTER,   /* number time, number of a BEFORE; version. The last one counts. */
  QS_RECORD_REOPEN,  /* number of a BEFORE, whose AFTER is out of date */
  QS_RECORD_MOVE,    /* number time; text from, to; version, with no content */
  QS_RECORD_BASELINE /* text name of a snapshot; number of its bytes that count */
} qs_record_type;

typedef struct {
  qs_journal_file self;
  uint64_t end, befores;
  uint64_t max_bytes;  /* past which no content is kept */
  uint64_t read_bytes; /* about what its records will take in a reader's memory */
  qs_summary summary;
  const char *shown_at, *workspace; /* if set, a path below the first is written below the second */
  qs_buffer record;
} qs_journal;

/* Takes over `file`, which is empty and locked, or QS_NO_FILE. If the header cannot be written it
 * closes the file and returns false. A journal with no file takes every call and keeps nothing. End
 * with qs_journal_close in either case. */
bool qs_journal_begin(qs_journal *journal, qs_file file, uint64_t max_bytes, const char *origin,
                      const char *rules);

/* These append a record, and return false, with `incomplete` set, if they cannot. With `keep`, the
 * version's content is copied: its kept one, or else what is at `path`. `*version` then tells where
 * the copy is, or has become QS_NOT_KEPT. */
bool qs_journal_before(qs_journal *journal, uint64_t time, const char *path, qs_version *version,
                       bool keep);
bool qs_journal_after(qs_journal *journal, uint64_t before, const char *path, qs_version *version,
                      bool keep);
bool qs_journal_reopen(qs_journal *journal, uint64_t before);
bool qs_journal_move(qs_journal *journal, const char *from, const char *to, const qs_state *state);
bool qs_journal_baseline(qs_journal *journal, const char *snapshot, uint64_t length);

/* Takes back the records from the offset `end` on, none of which may be a BEFORE. */
void qs_journal_rewind(qs_journal *journal, uint64_t end);

/* Writes the summary, which also shows that the writer was alive at this time. */
void qs_journal_sync(qs_journal *journal);
void qs_journal_close(qs_journal *journal);

#endif
