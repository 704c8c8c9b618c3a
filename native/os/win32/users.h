/* Tokens, SIDs and security descriptors. */
#ifndef QS_OS_WIN32_USERS_H
#define QS_OS_WIN32_USERS_H

#include "os/win32/system.h"

/* Returns one class of a token's information in `arena`, or NULL. */
void *qs_token_part(qs_arena *arena, HANDLE token, TOKEN_INFORMATION_CLASS part);

/* These return a SID as text in `arena`, which is empty after a failure. */
const char *qs_sid_text(qs_arena *arena, PSID sid);
const char *qs_own_sid(qs_arena *arena);

/* Returns the SID that `text` spells, in `arena`. A failure gives NULL, and fails the arena. */
PSID qs_parse_sid(qs_arena *arena, const char *text);

/* Returns the security descriptor that `sddl` spells, in `arena`, or NULL. */
PSECURITY_DESCRIPTOR qs_parse_access(qs_arena *arena, const char *sddl);

/* Whether this process can read a value in a key below HKEY_LOCAL_MACHINE. */
bool qs_has_machine_value(const char *key, const char *name);

#endif
