#include "ipc/policy_codec.h"

void qs_network_rules_put(qs_buffer *out, const qs_policy *policy) {
  qs_put_number(out, policy->network);
  qs_put_strings(out, &policy->allowed_domains);
  qs_put_strings(out, &policy->denied_domains);
}

void qs_network_rules_get(qs_reader *in, qs_arena *arena, qs_policy *policy) {
  policy->network = qs_get_number(in);
  policy->allowed_domains = qs_get_copies(in, arena);
  policy->denied_domains = qs_get_copies(in, arena);
  if (in->failed || arena->failed) policy->network = false;
}

void qs_policy_put(qs_buffer *out, const qs_policy *policy) {
  qs_put_text(out, policy->workspace);
  qs_put_text(out, policy->home);
  qs_put_text(out, policy->alias ? policy->alias : "");
  qs_put_number(out, policy->rule_count);
  for (size_t i = 0; i < policy->rule_count; i++) {
    const qs_rule *rule = &policy->rules[i];
    qs_put_number(out, rule->kind);
    qs_put_number(out, rule->flags);
    qs_put_text(out, rule->path);
    qs_put_text(out, rule->pattern);
    qs_put_text(out, rule->label);
  }
  qs_put_number(out, policy->exception_count);
  for (size_t i = 0; i < policy->exception_count; i++) {
    const qs_exception *exception = &policy->exceptions[i];
    qs_put_text(out, exception->path);
    qs_put_text(out, exception->pattern);
    qs_put_number(out, exception->first);
    qs_put_number(out, exception->last);
  }
  qs_put_strings(out, &policy->dependency_folders);
  qs_put_number(out, policy->ignore_case);
  qs_put_number(out, policy->guard_git);
  qs_put_strings(out, &policy->harmless_git_keys);
  qs_put_strings(out, &policy->harmless_git_keys_elsewhere);
  qs_put_text(out, policy->linked_repository);
  qs_network_rules_put(out, policy);
  qs_put_strings(out, &policy->unix_sockets);
  qs_put_text(out, policy->ssh_agent ? policy->ssh_agent : "");
  qs_put_number(out, policy->whitelist);
  qs_put_strings(out, &policy->programs);
  qs_put_strings(out, &policy->program_files);
  qs_put_number(out, policy->limits.memory_bytes);
  qs_put_number(out, policy->limits.cpu_thousandths);
  qs_put_number(out, policy->limits.processes);
}

void qs_policy_get(qs_reader *in, qs_arena *arena, qs_policy *policy) {
  policy->protected_elsewhere = (qs_strings){0};
  policy->approved = NULL;
  policy->exempt = NULL;
  policy->nearby.of = NULL;
  policy->workspace = qs_get_text(in);
  policy->home = qs_get_text(in);
  policy->alias = qs_get_text(in);
  policy->rule_count = qs_get_count(in);
  policy->rules = qs_arena_alloc(arena, policy->rule_count * sizeof *policy->rules);
  if (!policy->rules) policy->rule_count = 0;
  for (size_t i = 0; i < policy->rule_count; i++) {
    qs_rule *rule = &policy->rules[i];
    rule->kind = (qs_rule_kind)qs_get_number(in);
    rule->flags = (unsigned)qs_get_number(in);
    rule->path = qs_get_text(in);
    rule->pattern = qs_get_text(in);
    rule->label = qs_get_text(in);
  }
  policy->exception_count = qs_get_count(in);
  policy->exceptions = qs_arena_alloc(arena, policy->exception_count * sizeof *policy->exceptions);
  if (!policy->exceptions) policy->exception_count = 0;
  for (size_t i = 0; i < policy->exception_count; i++) {
    qs_exception *exception = &policy->exceptions[i];
    exception->path = qs_get_text(in);
    exception->pattern = qs_get_text(in);
    exception->first = (unsigned)qs_get_number(in);
    exception->last = (unsigned)qs_get_number(in);
  }
  policy->dependency_folders = qs_get_strings(in, arena);
  policy->ignore_case = qs_get_number(in);
  policy->guard_git = qs_get_number(in);
  policy->harmless_git_keys = qs_get_strings(in, arena);
  policy->harmless_git_keys_elsewhere = qs_get_strings(in, arena);
  policy->linked_repository = qs_get_text(in);
  qs_network_rules_get(in, arena, policy);
  policy->unix_sockets = qs_get_strings(in, arena);
  policy->ssh_agent = qs_get_text(in);
  policy->whitelist = qs_get_number(in);
  policy->programs = qs_get_strings(in, arena);
  policy->program_files = qs_get_strings(in, arena);
  policy->limits.memory_bytes = qs_get_number(in);
  policy->limits.cpu_thousandths = qs_get_number(in);
  policy->limits.processes = qs_get_number(in);
  if (arena->failed || policy->programs.count != policy->program_files.count) in->failed = true;
}

void qs_undo_scope_put(qs_buffer *out, const qs_undo_scope *scope) {
  qs_put_number(out, scope->enabled);
  if (!scope->enabled) return;
  qs_put_strings(out, &scope->stores);
  qs_put_strings(out, &scope->temporary);
  qs_put_number(out, scope->max_bytes);
  qs_put_number(out, scope->max_ms);
  qs_put_text(out, scope->rules);
}

void qs_undo_scope_get(qs_reader *in, qs_arena *arena, qs_undo_scope *scope) {
  *scope = (qs_undo_scope){.enabled = qs_get_number(in) != 0};
  if (!scope->enabled) return;
  scope->stores = qs_get_strings(in, arena);
  scope->temporary = qs_get_strings(in, arena);
  scope->max_bytes = qs_get_number(in);
  scope->max_ms = qs_get_number(in);
  scope->rules = qs_get_text(in);
}
