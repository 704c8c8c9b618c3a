#include "run/policy_cache.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_KEPT = 8, LINKS_LAST_NS = 1000000000 };

/* A layer of symlinks shows what the user has downloaded only once it is prepared again. */
static bool has_old_links(const qs_cached_policy *cached) {
  const qs_layer *layer = &cached->compiled.layer;
  return layer->kind == QS_LAYER_LINKED && layer->folder_count > 0 &&
         uv_hrtime() - cached->made_at > LINKS_LAST_NS;
}

static void forget(qs_cached_policy **link) {
  qs_cached_policy *cached_policy = *link;
  *link = cached_policy->next;
  qs_buffer_free(&cached_policy->rules);
  qs_buffer_free(&cached_policy->plan);
  qs_snapshot_free(&cached_policy->snapshot);
  qs_arena_free(&cached_policy->arena);
  cJSON_Delete(cached_policy->json);
  free(cached_policy);
}

void qs_forget_cached_policies(qs_cached_policy **link) {
  while (*link) forget(link);
}

const qs_cached_policy *qs_find_cached_policy(qs_session *session, qs_bytes rules, bool with_plan) {
  for (qs_cached_policy **link = &session->policy_cache; *link; link = &(*link)->next) {
    qs_cached_policy *cached_policy = *link;
    if (cached_policy->rules.length != rules.length ||
        with_plan != (cached_policy->plan.length > 0) ||
        memcmp(cached_policy->rules.data, rules.data, rules.length) != 0)
      continue;
    if (cached_policy->generation == qs_backend_session_generation(session->os) &&
        !has_old_links(cached_policy) && qs_snapshot_is_current(&cached_policy->snapshot))
      return cached_policy;
    forget(link);
    break;
  }
  return NULL;
}

qs_cached_policy *qs_cached_policy_new(const qs_session *session, qs_bytes rules) {
  qs_cached_policy *cached_policy = calloc(1, sizeof *cached_policy);
  if (!cached_policy) return NULL;
  qs_buffer_add(&cached_policy->rules, rules.data, rules.length);
  cached_policy->made_at = uv_hrtime();
  cached_policy->generation = qs_backend_session_generation(session->os);
  qs_snapshot_init(&cached_policy->snapshot, qs_os_disk());
  return cached_policy;
}

void qs_keep_cached_policy(qs_session *session, qs_cached_policy *cached_policy, qs_arena arena,
                           cJSON *json) {
  qs_cached_policy **link = &session->policy_cache;
  cached_policy->arena = arena;
  cached_policy->json = json;
  cached_policy->next = *link;
  *link = cached_policy;
  if (!cached_policy->whole || cached_policy->plan.failed || cached_policy->rules.failed ||
      arena.failed)
    forget(link);
  for (size_t kept = 0; *link && kept < MOST_KEPT; kept++) link = &(*link)->next;
  qs_forget_cached_policies(link);
}
