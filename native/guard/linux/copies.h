/* A file that gains a git role is replaced by a copy of the text that was checked, since a command
 * may still hold the original open, or have another name for it. The copies are planned during the
 * check and put in place once it has passed. The originals are kept until the change is made, so
 * that a change which fails leaves them as they were. */
#ifndef QS_GUARD_LINUX_COPIES_H
#define QS_GUARD_LINUX_COPIES_H

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/table.h"
#include "guard/linux/exemptions.h"

/* A zeroed one is empty. All that it holds lives in the arena given to qs_copies_plan. */
typedef qs_table qs_copies;

/* Plans to replace the file at `path`, which has `status` and will be at `destination` after the
 * change. Returns 0 or an errno. A second plan for one path must have the same text. */
int qs_copies_plan(qs_arena *arena, qs_copies *copies, const char *path, const char *destination,
                   const qs_buffer *text, const struct stat *status);

/* Puts the copies in place that are not there yet. Returns 0 or an errno. Either way,
 * qs_copies_finish must follow. */
int qs_copies_install(qs_copies *copies, const qs_exemptions *exemptions);

typedef enum {
  QS_COPIES_UNDO, /* put the originals back */
  QS_COPIES_KEEP, /* remove the originals; nothing has moved */
  QS_COPIES_MOVED /* remove the originals; each file is now at its destination */
} qs_copies_outcome;

/* Leaves no file of the sandbox's own, and empties `copies`. It keeps errno. */
void qs_copies_finish(qs_copies *copies, qs_copies_outcome outcome);

#endif
