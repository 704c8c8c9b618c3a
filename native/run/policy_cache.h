/* A compiled policy and its plan, kept for the session's next command with the same rules. For use
 * in a session's jobs. */
#ifndef QS_RUN_POLICY_CACHE_H
#define QS_RUN_POLICY_CACHE_H

#include "run/session.h"
#include "run/snapshot.h"

struct qs_cached_policy {
  qs_cached_policy *next;
  qs_buffer rules; /* the request's text */
  unsigned generation;
  uint64_t made_at; /* as uv_hrtime */
  qs_snapshot snapshot;
  qs_compiled compiled;
  unsigned weak;
  bool whole;
  qs_buffer plan; /* empty for a file call's */
  qs_arena arena; /* this and `json` are what `compiled` points into */
  cJSON *json;
};

/* Returns the cached policy for these rules if all that it was made from is still the same, and
 * otherwise NULL. The session owns it, and it lasts until the job ends. */
const qs_cached_policy *qs_find_cached_policy(qs_session *session, qs_bytes rules, bool with_plan);

/* Returns an empty entry, which must be given to qs_keep_cached_policy, or NULL if memory ran out.
 */
qs_cached_policy *qs_cached_policy_new(const qs_session *session, qs_bytes rules);

/* Takes over the entry, `arena` and `json`. A cached policy that is not whole is freed. */
void qs_keep_cached_policy(qs_session *session, qs_cached_policy *cached_policy, qs_arena arena,
                           cJSON *json);

/* Frees a list from `*link` on. */
void qs_forget_cached_policies(qs_cached_policy **link);

#endif
