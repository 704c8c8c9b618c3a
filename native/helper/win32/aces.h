/* Adds one ACE to a file's ACL, and takes it out again. Nothing else about the file changes,
 * unless one of the accounts owns it: see account/reclaim.h. */
#ifndef QS_HELPER_WIN32_ACES_H
#define QS_HELPER_WIN32_ACES_H

#include "os/win32/users.h"
#include "plans/win32.h"

/* Returns, as text in `arena`, the SID that stands for an effect and a group. It cannot be guessed
 * without `salt`. */
const char *qs_sid_for(qs_arena *arena, const char *salt, qs_effect effect, const char *group);

typedef enum {
  QS_CHECK_ACE,   /* fails if it is not there */
  QS_ADD_ACE,     /* unless it is there */
  QS_REAPPLY_ACE, /* adds it, and propagates it to children even if it was there */
  QS_REMOVE_ACE
} qs_ace_action;

/* Checks, adds or removes the ACE at a real path, and below it if it is inherited. Returns false
 * with the cause in GetLastError. */
bool qs_change_acl(const char *path, qs_effect effect, const char *sid, qs_ace_action action);

#endif
