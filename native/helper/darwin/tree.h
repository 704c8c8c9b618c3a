/* A command's processes. macOS has no subreaper, so they are known by their sandbox's mark, by
 * their session, or by their parent. */
#ifndef QS_HELPER_DARWIN_TREE_H
#define QS_HELPER_DARWIN_TREE_H

#include "helper/darwin/apple.h"

/* Start it zeroed but for `mark`, which is NULL outside the sandbox, and `root`, which may be 0. */
typedef struct {
  const char *mark;
  pid_t root;
  pid_t *members; /* parents mostly before their children */
  size_t count;
  qs_process total; /* of the members at the last look */
  bool unsure;      /* a new process was gone before it could be looked at */

  pid_t *listed;
  uint8_t *known; /* by pid */
  size_t listed_count;
} qs_tree;

/* Records every running process except the root as not the command's, which saves checking each
 * later. Call it before the root can have a child. Returns false if the processes cannot be listed.
 */
bool qs_tree_begin(qs_tree *tree);

/* Updates `members` and `total`. Returns false if the processes cannot be listed. */
bool qs_tree_look(qs_tree *tree);

/* Signals the members that the last qs_tree_look found. */
void qs_tree_signal(const qs_tree *tree, int signal, bool children_first);

/* Waits a moment for members to exit, and returns whether any but the root still runs. */
bool qs_tree_has_jobs(qs_tree *tree);

/* Kills all members, and repeats that until none is found. */
void qs_tree_kill(qs_tree *tree);
void qs_tree_free(qs_tree *tree);

#endif
