/* Path resolution. A "place" is a resolved path: descriptors for an entry and its folder, together
 * with the real path that they had. The path is what gets checked and the descriptors are what is
 * acted on, so a symlink that is swapped in between changes nothing.
 *
 * Unless it says otherwise, a function returns 0 or a negative errno. A place may hold descriptors
 * even after a failure, so always end with qs_place_close. */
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

/* Makes an empty place. `proc_view` must outlast it. */
void qs_place_init(qs_place *place, const qs_proc_view *proc_view);

/* Closes the descriptors and keeps the path. It may be called more than once. */
void qs_place_close(qs_place *place);

/* Resolves all of `path` but its last part, which is not looked at. `base` is the folder that a
 * relative path starts at, and may be -1 for an absolute one. The place owns `base` from now on,
 * also after a failure. */
int qs_place_find(qs_place *place, int base, const char *path);

/* Opens the entry as `object` and fills `status`, without following a symlink. It fails with
 * -ENOENT if there is no entry. */
int qs_place_open(qs_place *place);

/* Moves a place that is an opened symlink to what the link names; call qs_place_open next. It fails
 * with -ELOOP after 40 links, and with -EACCES for a link in this process's own part of /proc. */
int qs_place_follow(qs_place *place);

/* Makes the place stand for the file behind the open descriptor `fd`, which it owns from now on,
 * also after a failure. */
int qs_place_adopt(qs_place *place, int fd);

/* Returns whether the last part is "." or "..", which no call can create or remove. */
bool qs_place_is_dots(const qs_place *place);

/* Returns whether the opened place is in a /proc folder that shows this very process. */
bool qs_place_is_ours(const qs_place *place);

/* Opens `object` anew with `flags`. Returns a descriptor that the caller closes, or a negative
 * errno. */
int qs_place_reopen(const qs_place *place, int flags);

/* Fills `alias` with a path that names `object` while the place is open, and returns it. */
const char *qs_place_alias(const qs_place *place, char alias[32]);

#endif
