#include "run/undo_rules.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"

typedef struct qs_rule_pair {
  qs_compiled then, now;
  bool good;
  const qs_edit *edit; /* that is being undone */
} rule_pair;

/* An edit at a path that its own rules deny was let through by the user's yes or by an exemption.
 * That holds for undoing it too, unless a rule that was stored since denies the path. */
static bool was_let_through(void *context, const char *path) {
  const rule_pair *pair = context;
  const qs_edit *edit = pair->edit;
  qs_policy now = pair->now.policy;
  now.approved = NULL;
  bool is_edited = edit->moved_to
                       ? qs_path_within(path, edit->path) || qs_path_within(path, edit->moved_to)
                       : qs_equal(path, edit->path);
  qs_verdict then = qs_may_write(&pair->then.policy, path);
  return is_edited && !then.allowed && qs_equal(then.rule, qs_may_write(&now, path).rule);
}

static bool compile(qs_request *request, const cJSON *json, bool with_stored, qs_compiled *out) {
  qs_config config = request->config;
  qs_host_facts facts = request->facts;
  qs_error ignored;
  qs_set_file_options(&request->arena, &config, json, with_stored ? config.stored : NULL);
  config.values[QS_NETWORK_ENABLED].number = 0;
  facts.workspace = qs_json_text(json, "workspace");
  facts.shown_at = qs_json_text(json, "shownAt");
  facts.git_by_name = cJSON_IsTrue(qs_json_at(json, "gitByName"));
  facts.linked_repository = qs_json_text(json, "linkedRepository");
  return facts.workspace[0] == '/' &&
         qs_compile(&request->resolver, &config, &facts, out, &ignored);
}

static rule_pair *pair_for(qs_undo_rules *rules, const qs_checkpoint *checkpoint) {
  qs_arena *arena = &rules->request->arena;
  const char *text = checkpoint->log->rules;
  qs_table_entry *entry = qs_table_find(&rules->compiled, text, strlen(text));
  rule_pair *pair = entry ? entry->value : qs_arena_alloc(arena, sizeof *pair);
  if (!entry && pair && (entry = qs_table_add(arena, &rules->compiled, text, strlen(text)))) {
    entry->value = pair;
    pair->good = compile(rules->request, checkpoint->rules, false, &pair->then) &&
                 compile(rules->request, checkpoint->rules, true, &pair->now);
    pair->now.policy.approved = was_let_through;
    pair->now.policy.answers = pair;
  }
  return pair && pair->good ? pair : NULL;
}

const qs_compiled *qs_rules_then(qs_undo_rules *rules, const qs_checkpoint *checkpoint) {
  const rule_pair *pair = pair_for(rules, checkpoint);
  return pair ? &pair->then : NULL;
}

const qs_policy *qs_policy_for_edit(void *context, const qs_edit *edit) {
  qs_undo_rules *rules = context;
  if (rules->last_log != edit->log)
    rules->last = pair_for(rules, qs_checkpoint_of(rules->history, edit->log));
  rules->last_log = edit->log;
  if (!rules->last) return NULL;
  rules->last->edit = edit;
  return &rules->last->now.policy;
}

bool qs_may_show_edit(qs_undo_rules *rules, const qs_edit *edit) {
  const qs_policy *policy = qs_policy_for_edit(rules, edit);
  return policy && qs_may_read(policy, edit->path).allowed;
}
