/* A policy on its way to the helper. */
#ifndef QS_IPC_POLICY_CODEC_H
#define QS_IPC_POLICY_CODEC_H

#include "ipc/wire.h"
#include "policy/undo_scope.h"

/* Appends the policy, without its callbacks and `protected_elsewhere`. A failure shows only in
 * `out->failed`. */
void qs_policy_put(qs_buffer *out, const qs_policy *policy);

/* Reads a policy, which then points into the reader's bytes and the arena. It must not be used if
 * either has failed. */
void qs_policy_get(qs_reader *in, qs_arena *arena, qs_policy *policy);

/* These do the same for `network` and the lists of domains alone, which can change while a command
 * runs. What is read lives wholly in the arena. After a failure the network is off. */
void qs_network_rules_put(qs_buffer *out, const qs_policy *policy);
void qs_network_rules_get(qs_reader *in, qs_arena *arena, qs_policy *policy);

/* These do the same for an undo scope. */
void qs_undo_scope_put(qs_buffer *out, const qs_undo_scope *scope);
void qs_undo_scope_get(qs_reader *in, qs_arena *arena, qs_undo_scope *scope);

#endif
