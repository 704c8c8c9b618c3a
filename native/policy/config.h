/* Reads SandboxConfig, in its flat and nested forms. Several configs are applied in turn, such as
 * the defaults, the stored settings and a call's options. Each is called a layer here. */
#ifndef QS_POLICY_CONFIG_H
#define QS_POLICY_CONFIG_H

#include <stdint.h>

#include "policy/json.h"

typedef enum { QS_UNENFORCED_STRICT, QS_UNENFORCED_REFUSE, QS_UNENFORCED_REPORT } qs_unenforced;
typedef enum { QS_CACHES_SHARED, QS_CACHES_PRIVATE } qs_cache_sharing;
typedef enum { QS_BLACKLIST, QS_WHITELIST } qs_program_mode;

typedef enum {
  QS_NETWORK_ENABLED,
  QS_ALLOWED_DOMAINS,
  QS_DENIED_DOMAINS,
  QS_ALLOW_UNIX_SOCKETS,
  QS_UPSTREAM_PROXY, /* a list of one URL, which is "" for no proxy */
  QS_NO_PROXY,
  QS_ALLOW_READ_LIST,
  QS_DENY_READ_LIST,
  QS_ALLOW_WRITE_LIST,
  QS_DENY_WRITE_LIST,
  QS_ALLOW_GIT_CONFIG,
  QS_PROTECT_AGENT_CONFIG,
  QS_CACHES,
  QS_SSH_AGENT,
  QS_MEMORY_LIMIT, /* bytes */
  QS_CPU_LIMIT,    /* thousandths of a core */
  QS_TIMEOUT_MS,
  QS_PROCESS_LIMIT,
  QS_PROGRAM_MODE,
  QS_PROGRAM_LIST,
  QS_UNENFORCED,
  QS_MODE,
  QS_ON_DARWIN,
  QS_ON_LINUX,
  QS_ON_WIN32,
  QS_SHOW_NOTIFICATIONS,
  QS_ASK_FOR_DANGEROUS_OPS,
  QS_AUDIT_LOGGING,
  QS_UNDO_ENABLED,
  QS_UNDO_BYTES,
  QS_UNDO_MS, /* how long a checkpoint is kept */
  QS_GRANT_READ,
  QS_GRANT_WRITE,
  QS_GRANT_DOMAINS,
  QS_OPTION_COUNT
} qs_option;

/* In denyRead and denyWrite, this stands between the entries of two layers. An exception reaches
 * back no further. No caller can give it, since an empty entry is refused. */
#define QS_LAYER_BREAK ""

typedef struct {
  const char *field;  /* as the caller spelt it; NULL while unset */
  const cJSON *given; /* the part of the layer that it was read from */
  uint64_t number;    /* a flag, a choice, or an amount with 0 for no limit */
  qs_strings list;
} qs_value;

typedef struct {
  qs_value values[QS_OPTION_COUNT];
  const qs_value *stored; /* the values as the stored settings left them, or NULL */
} qs_config;

/* Returns the option's static key in SandboxSettings, such as "network.enabled". */
const char *qs_option_key(qs_option option);

/* Applies one SandboxConfig on top of `config`, which then points into `arena` and `layer`. A
 * config wrapped in an array is the stored settings, whose deny lists no later layer can take away.
 * For a bad value it returns false with `err` set, and `config` is unchanged. */
bool qs_config_apply(qs_arena *arena, qs_config *config, const cJSON *layer, qs_error *err);

/* Sets the QS_GRANT_ options from a call's `grant`. Returns false, with `err` set, for a bad value.
 */
bool qs_config_grant(qs_arena *arena, qs_config *config, const cJSON *grant, qs_error *err);

#endif
