/* Finds the files of a project that can make git start a program. */
#ifndef QS_HELPER_DARWIN_GIT_SCAN_H
#define QS_HELPER_DARWIN_GIT_SCAN_H

#include "guard/posix/git_guard.h"
#include "os/entries.h"

/* The end of a name that means nothing to git. */
#define QS_SET_ASIDE ".set-aside"

/* Why a file counts, in the order in which files are judged. */
typedef enum {
  QS_BY_PLACE,       /* git finds it by itself */
  QS_BY_SETTINGS,    /* a repository's settings or pointers name it */
  QS_BEHIND_NEW_LINK /* they name it through a symlink that has yet to pass */
} qs_git_origin;

/* One with no role is a symlink in a git folder or on the way to one, or a folder that could not be
 * listed. Every git folder has one for "hooks", even if that is missing. */
typedef struct {
  qs_git_role role;
  qs_entry_type type; /* QS_SPECIAL also for a file that is too large or could not be read */
  uint32_t mode;
  qs_git_origin origin;
  qs_buffer text;   /* a file's content, a symlink's target, or what tells another's changes */
  const char *bare; /* its git folder, if that is in no other and is not named ".git"; or NULL */
} qs_git_file;

/* A folder that its owner had closed. */
typedef struct qs_opened_folder {
  const char *path;
  qs_state was;
  const struct qs_opened_folder *earlier;
} qs_opened_folder;

/* Start it zeroed. */
typedef struct {
  qs_arena arena;
  qs_table files; /* from a path to its qs_git_file, all in `arena` */
  const qs_opened_folder *opened;
} qs_git_scan;

/* Adds a copy of `file`, unless the path has one. A failure shows in the scan's arena. */
void qs_git_scan_add(qs_git_scan *scan, const char *path, qs_git_file file);

/* Returns the scan's file at `path`, or NULL. */
const qs_git_file *qs_git_scan_at(const qs_git_scan *scan, const char *path);

/* Returns whether both scans have the same thing at `path`. */
bool qs_git_unchanged(const qs_git_scan *before, const qs_git_scan *now, const char *path);

/* Scans the workspace and its linked repository. Returns false if they have more than
 * `most_folders`, or memory ran out. Closed folders stay open until the scan is freed. A symlink is
 * new unless `before` has it. */
bool qs_scan_git_files(const qs_policy *policy, size_t most_folders, const qs_git_scan *before,
                       qs_git_scan *scan);

/* Frees the scan, and leaves it zeroed. */
void qs_git_scan_free(qs_git_scan *scan);

#endif
