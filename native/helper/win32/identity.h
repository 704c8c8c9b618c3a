/* Who a command is to Windows: its token, its AppContainer and its desktop. */
#ifndef QS_HELPER_WIN32_IDENTITY_H
#define QS_HELPER_WIN32_IDENTITY_H

#include "os/win32/spawn.h"

/* Each session has one AppContainer, so that its commands share a localhost. Start it zeroed but
 * for `folder`. */
typedef struct {
  const char *folder;
  SRWLOCK lock; /* guards the members below */
  qs_arena arena;
  PSID package;
} qs_container;

/* Creates the AppContainer if need be. Returns its SID, which `container` owns, or NULL with `err`
 * set. */
PSID qs_container_sid(qs_container *container, qs_error *err);

/* Deletes the AppContainer of the session in `folder`, if it has one. */
void qs_delete_container(const char *folder);

/* Start it zeroed. */
typedef struct {
  HANDLE token;
  HDESK desktop;
  const char *desktop_name;
  SECURITY_CAPABILITIES container; /* its SID is NULL outside one */
  PSECURITY_DESCRIPTOR access;     /* for objects that are this command's alone */
} qs_identity;

/* Makes a restricted token and a desktop. `package` is NULL for no AppContainer. The lists hold
 * SIDs as text. Returns false with `err` set. Call qs_identity_free afterwards, also after a
 * failure. */
bool qs_identity_make(qs_identity *identity, qs_arena *arena, PSID package, qs_strings capabilities,
                      const qs_strings *restricting, qs_error *err);

/* A command that runs as an account gets its identity in two steps. The first, in the user's
 * process, makes the desktop. The second, in the account's, makes the token. `account` and `user`
 * are the other side's SID. Otherwise they work like qs_identity_make. */
bool qs_identity_for_account(qs_identity *identity, qs_arena *arena, const char *account,
                             qs_error *err);
bool qs_identity_as_account(qs_identity *identity, qs_arena *arena, const char *user,
                            qs_error *err);

/* Starts a process that has this identity. Returns its handle, which the caller closes, or NULL. */
HANDLE qs_spawn_as(const qs_identity *identity, qs_launch launch);

void qs_identity_free(qs_identity *identity);

#endif
