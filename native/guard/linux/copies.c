#include "guard/linux/copies.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

typedef struct {
  const char *folder, *later_folder; /* before and after the change */
  const char *text;
  size_t length;
  struct stat status;
  char original[QS_TEMPORARY_NAME_BYTES]; /* the name that the original has meanwhile; "" until it
                                             has one */
} copy;

int qs_copies_plan(qs_arena *arena, qs_copies *copies, const char *path, const char *destination,
                   const qs_buffer *text, const struct stat *status) {
  const qs_table_entry *known = qs_table_find(copies, path, strlen(path));
  if (known) {
    const copy *c = known->value;
    bool same =
        c->length == text->length && (!c->length || memcmp(c->text, text->data, c->length) == 0);
    return same ? 0 : EAGAIN;
  }
  const copy planned = {qs_path_parent(arena, path),
                        qs_path_parent(arena, destination),
                        qs_arena_slice(arena, text->data, text->length),
                        text->length,
                        *status,
                        ""};
  copy *kept = qs_arena_alloc(arena, sizeof *kept);
  qs_table_entry *entry = arena->failed ? NULL : qs_table_add(arena, copies, path, strlen(path));
  if (!entry) return ENOMEM;
  *kept = planned;
  entry->value = kept;
  return 0;
}

/* A second name leaves no moment without the file, but some file systems have none. */
static bool keep_original(copy *c, int folder, const char *name) {
  uint64_t unique;
  if (getentropy(&unique, sizeof unique) != 0) return false;
  qs_temporary_name(c->original, unique);
  if (linkat(folder, name, folder, c->original, 0) == 0 ||
      renameat(folder, name, folder, c->original) == 0)
    return true;
  c->original[0] = '\0';
  return false;
}

static int install(copy *c, const char *path, const qs_exemptions *exemptions) {
  const struct timespec times[] = {c->status.st_atim, c->status.st_mtim};
  const char *name = qs_path_name(path);
  bool made = qs_session_made(exemptions, path);
  int folder = qs_open_path(c->folder, O_PATH | O_DIRECTORY);
  bool done = folder >= 0 && keep_original(c, folder, name) &&
              qs_replace_file(folder, name, c->text, c->length, &c->status);
  int error = done ? 0 : errno ? errno : EIO;
  if (done) utimensat(folder, name, times, AT_SYMLINK_NOFOLLOW);
  if (done && made) qs_record_made(exemptions, folder, name);
  qs_close(&folder);
  return error;
}

int qs_copies_install(qs_copies *copies, const qs_exemptions *exemptions) {
  int error = 0;
  for (const qs_table_entry *entry = copies->first; entry && !error; entry = entry->next) {
    copy *c = entry->value;
    if (!c->original[0]) error = install(c, entry->key, exemptions);
  }
  return error;
}

void qs_copies_finish(qs_copies *copies, qs_copies_outcome outcome) {
  int cause = errno;
  for (const qs_table_entry *entry = copies->first; entry; entry = entry->next) {
    const copy *c = entry->value;
    /* The original has gone along with a folder that moved, and stayed behind a file that did. */
    const char *folders[] = {outcome == QS_COPIES_MOVED ? c->later_folder : c->folder, c->folder};
    bool gone = !c->original[0];
    for (size_t i = 0; i < 2 && !gone; i++) {
      int folder = qs_open_path(folders[i], O_PATH | O_DIRECTORY);
      if (outcome == QS_COPIES_UNDO &&
          renameat(folder, c->original, folder, qs_path_name(entry->key)) != 0) {
        qs_close(&folder);
        continue;
      }
      /* A rename between two names of one file leaves both. */
      gone = unlinkat(folder, c->original, 0) == 0 || outcome == QS_COPIES_UNDO;
      qs_close(&folder);
    }
  }
  *copies = (qs_copies){0};
  errno = cause;
}
