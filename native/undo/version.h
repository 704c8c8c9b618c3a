/* A version: what was at a path at one moment, and where its content is now. The content of a
 * symlink is its text. A function that returns a number returns 0 or an errno. */
#ifndef QS_UNDO_VERSION_H
#define QS_UNDO_VERSION_H

#include "os/entries.h"

/* These numbers are stored. */
typedef enum {
  QS_UNTOUCHED, /* the change leaves the content alone, or there is none */
  QS_NOT_KEPT,  /* of a folder: what is in it is unknown */
  QS_KEPT,      /* in `journal` */
  QS_AS_BEFORE  /* only in a journal: the content is that of the version before the change */
} qs_keeping;

/* A journal to read from. `file` is QS_NO_FILE if it is to be opened for each use. */
typedef struct {
  const char *path;
  qs_file file;
} qs_journal_file;

typedef struct {
  qs_state state;
  qs_keeping keeping;
  const qs_journal_file *journal;
  uint64_t offset, length;
} qs_version;

/* Returns whether two states are of one file that was not written to in between. */
bool qs_same_stamp(const qs_state *a, const qs_state *b);

/* Returns whether undo sees no difference between two versions. Content that is not kept is read at
 * `a_path` or `b_path`. If that is NULL, the version can be told only by its stamp. */
bool qs_same_version(const qs_version *a, const char *a_path, const qs_version *b,
                     const char *b_path);

/* A version's content, open for reading. */
typedef struct {
  qs_file file;
  bool borrowed;
  uint64_t offset, length;
  qs_buffer text; /* in place of `file`, for a symlink on the disk */
} qs_content;

/* Opens the kept content, or else what is at `path`, which may be NULL. Call qs_content_close also
 * after a failure. */
int qs_content_open(qs_content *content, const qs_version *version, const char *path);
void qs_content_close(qs_content *content);

/* These copy all of it: to the end of `out`, or into `file` at `offset`. */
int qs_content_load(const qs_content *content, qs_buffer *out);
int qs_content_copy(const qs_content *content, qs_file file, uint64_t offset);

#endif
