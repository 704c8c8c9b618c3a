/* Finds the files of a project that can make git start a program. */
#ifndef QS_HELPER_DARWIN_GIT_SCAN_H
#define QS_HELPER_DARWIN_GIT_SCAN_H

#include "guard/posix/git_guard.h"
#include "os/entries.h"

/* The end of a name that means nothing to git. */
#define QS_SET_ASIDE ".set-aside"

/* One with no role is a symlink in a git folder, or a folder that could not be listed. */
typedef struct {
  qs_git_role role;
  qs_entry_type type; /* QS_SPECIAL also for a file that is too large or could not be read */
  uint32_t mode;
  bool named;     /* it counts only because a repository's settings name it */
  qs_buffer text; /* a file's content, a symlink's target, or what tells a special one's changes */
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

/* Scans the workspace and its linked repository. Returns false if they have more than
 * `most_folders`, or memory ran out. Closed folders stay open until the scan is freed. */
bool qs_scan_git_files(const qs_policy *policy, size_t most_folders, qs_git_scan *scan);

/* Frees the scan, and leaves it zeroed. */
void qs_git_scan_free(qs_git_scan *scan);

#endif
