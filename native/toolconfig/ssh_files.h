/* Makes copies of OpenSSH's files that hold no secret and start no program. Each function keeps
 * only what it recognises, so a file of another kind, such as a private key, gives nothing. */
#ifndef QS_TOOLCONFIG_SSH_FILES_H
#define QS_TOOLCONFIG_SSH_FILES_H

#include "base/arena.h"

/* Returns the first line of `text` if that is a public key or a certificate, and otherwise NULL. */
const char *qs_ssh_public_key(qs_arena *arena, const char *text);

/* Returns the lines of a known_hosts file that give a host's key. */
const char *qs_ssh_known_hosts(qs_arena *arena, const char *text);

typedef enum { QS_SSH_IDENTITY, QS_SSH_KNOWN_HOSTS, QS_SSH_INCLUDE } qs_ssh_file_kind;

/* Is told of each path that a config names, as it is written there. For QS_SSH_INCLUDE it returns
 * the paths to include in its place. */
typedef qs_strings qs_ssh_file_handler(void *context, qs_ssh_file_kind kind, const char *path);

/* Returns the harmless options of an ssh_config. A Match block with "exec", or with any condition
 * that is not known here, is left out whole. */
const char *qs_ssh_config(qs_arena *arena, const char *text, qs_ssh_file_handler *handler,
                          void *context);

#endif
