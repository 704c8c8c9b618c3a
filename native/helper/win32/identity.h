/* Who a command is to Windows: its token, its AppContainer and its desktop. */
#ifndef QS_HELPER_WIN32_IDENTITY_H
#define QS_HELPER_WIN32_IDENTITY_H

#include "os/win32/spawn.h"

/* One for each session, whose commands so share a localhost. Start it zeroed but for `folder`. */
typedef struct {
  const char *folder;
  SRWLOCK lock; /* over the rest */
  qs_arena arena;
  PSID package;
} qs_container;

/* Makes the container if need be. NULL on failure. */
PSID qs_container_sid(qs_container *container, qs_error *err);

/* Of the session in `folder`, if it has one. */
void qs_delete_container(const char *folder);

/* Start it zeroed. */
typedef struct {
  HANDLE token;
  HDESK desktop;
  const char *desktop_name;
  SECURITY_CAPABILITIES container; /* its SID is NULL outside one */
  PSECURITY_DESCRIPTOR access;     /* for objects that are this command's alone */
} qs_identity;

/* `package` may be NULL. The lists hold SIDs as text. Call qs_identity_free whatever it returns. */
bool qs_identity_make(qs_identity *identity, qs_arena *arena, PSID package, qs_strings capabilities,
                      const qs_strings *restricting, qs_error *err);

/* Starts a process that has this identity. The caller closes the handle; NULL on failure. */
HANDLE qs_spawn_as(const qs_identity *identity, qs_launch launch);

void qs_identity_free(qs_identity *identity);

#endif
