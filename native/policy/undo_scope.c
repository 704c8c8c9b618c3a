#include "policy/undo_scope.h"

#include "policy/path.h"

static const qs_option lists[] = {QS_ALLOW_READ_LIST, QS_DENY_READ_LIST, QS_ALLOW_WRITE_LIST,
                                  QS_DENY_WRITE_LIST, QS_GRANT_READ,     QS_GRANT_WRITE};
static const qs_option flags[] = {QS_ALLOW_GIT_CONFIG, QS_PROTECT_AGENT_CONFIG};

qs_undo_scope qs_undo_limits(const qs_config *config) {
  uint64_t bytes = config->values[QS_UNDO_BYTES].number, ms = config->values[QS_UNDO_MS].number;
  return (qs_undo_scope){.enabled = config->values[QS_UNDO_ENABLED].number != 0,
                         .max_bytes = bytes ? bytes : UINT64_MAX,
                         .max_ms = ms ? ms : UINT64_MAX,
                         .rules = ""};
}

qs_strings qs_undo_stores(qs_arena *arena, const qs_strings *state_roots, const char *workspace) {
  qs_strings stores = {0};
  for (size_t i = state_roots->count; i-- > 0;)
    if (!workspace || !qs_path_within(state_roots->items[i], workspace) || (!i && !stores.count))
      qs_strings_add(arena, &stores, qs_path_join(arena, state_roots->items[i], QS_UNDO_FOLDER));
  return stores;
}

bool qs_undo_covers(const qs_undo_scope *scope, const qs_policy *policy, const char *path) {
  if (qs_folder_verdict(policy, path, true).flags & (QS_RULE_SCRATCH | QS_RULE_PROVIDED))
    return false;
  if (qs_path_within(path, policy->workspace)) return true;
  return !qs_path_within_any(path, &scope->temporary) && !qs_path_within(path, "/dev");
}

const char *qs_file_options_text(qs_arena *arena, const qs_config *config, cJSON *extra) {
  bool whole = extra != NULL;
  for (size_t i = 0; i < QS_COUNT(lists); i++) {
    const char *key = qs_option_key(lists[i]);
    const qs_strings *list = &config->values[lists[i]].list;
    qs_json_add_strings(extra, key, list);
    whole = whole && (size_t)cJSON_GetArraySize(qs_json_at(extra, key)) == list->count;
  }
  for (size_t i = 0; i < QS_COUNT(flags); i++)
    whole = whole && cJSON_AddBoolToObject(extra, qs_option_key(flags[i]),
                                           config->values[flags[i]].number != 0);
  char *text = whole ? cJSON_PrintUnformatted(extra) : NULL;
  if (!text) arena->failed = true;
  const char *copy = qs_arena_copy(arena, text ? text : "");
  cJSON_free(text);
  cJSON_Delete(extra);
  return copy;
}

void qs_set_file_options(qs_arena *arena, qs_config *config, const cJSON *json,
                         const qs_value *stored) {
  for (size_t i = 0; i < QS_COUNT(lists); i++) {
    const char *key = qs_option_key(lists[i]);
    qs_value *value = &config->values[lists[i]];
    *value = (qs_value){.field = key, .list = qs_json_strings(arena, json, key)};
    if (!stored || (lists[i] != QS_DENY_READ_LIST && lists[i] != QS_DENY_WRITE_LIST)) continue;
    qs_strings_add(arena, &value->list, QS_LAYER_BREAK);
    for (size_t n = 0; n < stored[lists[i]].list.count; n++)
      qs_strings_add(arena, &value->list, stored[lists[i]].list.items[n]);
  }
  for (size_t i = 0; i < QS_COUNT(flags); i++)
    config->values[flags[i]].number = cJSON_IsTrue(qs_json_at(json, qs_option_key(flags[i]))) != 0;
}
