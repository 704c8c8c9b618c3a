/* Lets commands write git's files, and checks them afterwards.
 *
 * All commands in a workspace share one record of the files as they last passed, or one command
 * would take for the user's what another has just written. The record is a file beside the
 * sessions' folders. It goes when the last command has ended, so one that is found with no command
 * running stands for a check that is still owed. */
#ifndef QS_HELPER_DARWIN_GIT_WATCH_H
#define QS_HELPER_DARWIN_GIT_WATCH_H

#include "ipc/proxy_only_orders.h"
#include "ipc/refusals.h"

/* Start it zeroed but for the first three members, which must outlast it. */
typedef struct {
  const qs_order *order;
  const char *session_folder;
  qs_refusals *refusals;
  bool open;
  int record;
  qs_arena arena;
  const char *path;
} qs_git_watch;

/* Call it just before the command starts. Returns false if the command's changes cannot be checked
 * later, so that the profile must protect git's files by their names. */
bool qs_git_watch_begin(qs_git_watch *watch);

/* Checks git's files while the command goes on. */
void qs_git_watch_check(qs_git_watch *watch);

/* Checks them for the last time, and frees the watch. Call it once the command's processes are
 * gone. It may be called without qs_git_watch_begin, for a command whose supervisor was killed. */
void qs_git_watch_end(qs_git_watch *watch);

#endif
