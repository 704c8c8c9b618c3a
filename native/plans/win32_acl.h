/* Puts one ACE into an ACL, or takes it out, and leaves every other ACE as it is. ACLs and SIDs are
 * in Windows' binary form. A function returns `acl` itself if nothing changes, else a new ACL in
 * `arena`. It returns NULL if an ACL is malformed or full, or memory ran out. */
#ifndef QS_PLANS_WIN32_ACL_H
#define QS_PLANS_WIN32_ACL_H

#include "plans/win32.h"

typedef struct {
  qs_effect effect;
  const void *sid;
} qs_acl_entry;

typedef enum {
  QS_ACL_OF_FOLDER,
  QS_ACL_OF_FILE,
  QS_ACL_OF_LINKED_FILE /* it has several names, which share the ACL */
} qs_acl_kind;

/* Returns the ACL with or without `entry` as an explicit ACE. */
const void *qs_acl_with(qs_arena *arena, const void *acl, qs_acl_entry entry, qs_acl_kind kind,
                        bool wanted);

/* Returns the ACL with `entry` as an inherited ACE if `above`, the ACL of its folder, hands that
 * down, and otherwise without it. `above` is NULL where nothing is inherited. A linked file does
 * not inherit the right to be written, since its other names may be in pnpm's or uv's store. */
const void *qs_acl_below(qs_arena *arena, const void *acl, qs_acl_entry entry, qs_acl_kind kind,
                         const void *above);

#endif
