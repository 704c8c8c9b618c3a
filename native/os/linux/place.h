/* Resolves a path to descriptors and a real path that agree, so that what was checked is what is
 * acted on however the names change meanwhile. Functions return 0 or a negative errno. */
#ifndef QS_OS_LINUX_PLACE_H
#define QS_OS_LINUX_PLACE_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <sys/types.h>

enum { QS_LONGEST_PATH = 32768 };

/* Whose view of /proc a path is resolved in. */
typedef struct {
  int own_fds; /* this process's /proc/self/fd */
  pid_t task;  /* 0 for nobody: symlinks in /proc are then refused */
} qs_proc_view;

typedef struct {
  const qs_proc_view *proc_view;
  int folder;         /* holds `name`; -1 where the place was reached through a descriptor */
  int object;         /* the entry itself, once qs_place_open found it; else -1 */
  struct stat status; /* of `object` */
  bool slash;         /* the path ended in a slash */
  bool through_proc;  /* it passed a symlink that means something else to another process */
  int links;
  char name[NAME_MAX + 1];
  char path[QS_LONGEST_PATH]; /* after -ENOENT, where the path would have led; else "" on failure */
} qs_place;

/* As openat with O_CLOEXEC, and so -1 with errno set on failure, which is ELOOP if any part of
 * `path` is a symlink. */
int qs_open_without_links(int folder, const char *path, int flags);

void qs_place_init(qs_place *place, const qs_proc_view *proc_view);
void qs_place_close(qs_place *place);

/* Finds the folder of the last part of `path`, which is not looked at. Takes over `base`, the
 * folder that a relative path starts at; it may be -1 for an absolute one. */
int qs_place_find(qs_place *place, int base, const char *path);

/* Opens the entry, without following it. -ENOENT if there is none. */
int qs_place_open(qs_place *place);

/* Moves an opened place that is a symlink to what that names. `object` stays open only if the link
 * was one of /proc's, which lead to a file and not to a name. */
int qs_place_follow(qs_place *place);

/* Makes the place stand for the file behind `fd`, which it takes over. */
int qs_place_adopt(qs_place *place, int fd);

/* Whether the last part is "." or "..", which no call can create or remove. */
bool qs_place_is_dots(const qs_place *place);

/* Whether the place is in a /proc folder that shows this very process. */
bool qs_place_is_ours(const qs_place *place);

/* Opens `object` anew with `flags`. Returns a descriptor or a negative errno. */
int qs_place_reopen(const qs_place *place, int flags);

/* A path that names `object` for as long as the place is open. */
const char *qs_place_alias(const qs_place *place, char alias[32]);

#endif
