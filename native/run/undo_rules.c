#include "run/undo_rules.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"

typedef struct qs_rule_pair {
  qs_compiled then, now;
  bool good;
  const qs_edit *edit; /* that is being undone */
} rule_pair;

/* Whether the entry at `path`, or the one that would be moved back to it, went along in the move. A
 * later command may have added others, at paths that are denied only once they are moved back. */
static bool went_along(const qs_edit *move, const char *path) {
  const char *rest = qs_path_below(path, move->moved_to, false);
  if (!rest && !(rest = qs_path_below(path, move->path, false))) return false;
  qs_arena arena = {0};
  qs_state state;
  bool went = true;
  const char *at = rest[0] ? qs_path_join(&arena, move->moved_to, rest) : move->moved_to;
  for (; went && strlen(at) > strlen(move->moved_to); at = qs_path_parent(&arena, at))
    went = !qs_entry_state(at, &state) && state.changed_ns <= move->time;
  went = went && !arena.failed;
  qs_arena_free(&arena);
  return went;
}

static bool has_rule(const qs_policy *policy, const char *label) {
  for (size_t i = 0; i < policy->rule_count; i++)
    if (qs_equal(policy->rules[i].label, label)) return true;
  return false;
}

static bool is_newly_denied(const rule_pair *pair, const char *path) {
  const qs_policy *then = &pair->then.policy, *now = &pair->now.policy;
  for (const qs_rule *rule = now->rules; rule < now->rules + now->rule_count; rule++) {
    bool covers = rule->pattern[0] ? qs_rule_overrides(now, rule, path)
                                   : qs_path_below(path, rule->path, now->ignore_case) &&
                                         !qs_is_excepted(now, rule, path);
    if (covers && !has_rule(then, rule->label)) return true;
  }
  return false;
}

/* An edit at a path that its own rules deny was let through by the user's yes or by an exemption.
 * That holds for undoing it too, unless a rule that was stored since denies the path. */
static bool was_let_through(void *context, const char *path, const char *rule) {
  (void)rule;
  const rule_pair *pair = context;
  const qs_edit *edit = pair->edit;
  return edit && (edit->moved_to ? went_along(edit, path) : qs_equal(path, edit->path)) &&
         !qs_may_write(&pair->then.policy, path).allowed && !is_newly_denied(pair, path);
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
