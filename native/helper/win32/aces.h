/* Adds one ACE to a file's ACL, and takes it out again. Nothing else about the file changes. */
#ifndef QS_HELPER_WIN32_ACES_H
#define QS_HELPER_WIN32_ACES_H

#include "os/win32/system.h"
#include "plans/win32.h"

/* The SID, as text, that stands for an effect and a group. Without `salt` it cannot be told. */
const char *qs_sid_for(qs_arena *arena, const char *salt, qs_effect effect, const char *group);

/* As a SID that the arena owns; NULL on failure. */
PSID qs_parse_sid(qs_arena *arena, const char *text);

typedef enum {
  QS_CHECK_ACE,   /* fails if it is not there */
  QS_ADD_ACE,     /* unless it is there */
  QS_REAPPLY_ACE, /* and hands it down the tree again in any case */
  QS_REMOVE_ACE
} qs_ace_action;

/* `file` is open with READ_CONTROL and FILE_READ_ATTRIBUTES, and for a change with WRITE_DAC. */
bool qs_change_acl(HANDLE file, qs_effect effect, const char *sid, qs_ace_action action);

#endif
