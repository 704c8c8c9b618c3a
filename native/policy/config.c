#include "policy/config.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/values.h"

typedef struct {
  const char *flat;   /* NULL where there is only the nested form */
  const char *nested; /* with dots; NULL where there is only the flat form */
  qs_value_parser *parse;
} option_form;

static const option_form forms[QS_OPTION_COUNT] = {
    [QS_NETWORK_ENABLED] = {"networkEnabled", "network.enabled", qs_parse_flag},
    [QS_ALLOWED_DOMAINS] = {"allowedDomains", "network.allowedDomains", qs_parse_domains},
    [QS_DENIED_DOMAINS] = {"deniedDomains", "network.deniedDomains", qs_parse_domains},
    [QS_ALLOW_UNIX_SOCKETS] = {"allowUnixSockets", "network.allowUnixSockets", qs_parse_paths},
    [QS_UPSTREAM_PROXY] = {"upstreamProxy", NULL, qs_parse_upstream_proxy},
    [QS_NO_PROXY] = {"noProxy", NULL, qs_parse_domains},
    [QS_ALLOW_READ_LIST] = {"allowRead", "filesystem.allowRead", qs_parse_paths},
    [QS_DENY_READ_LIST] = {"denyRead", "filesystem.denyRead", qs_parse_patterns},
    [QS_ALLOW_WRITE_LIST] = {"allowWrite", "filesystem.allowWrite", qs_parse_paths},
    [QS_DENY_WRITE_LIST] = {"denyWrite", "filesystem.denyWrite", qs_parse_patterns},
    [QS_ALLOW_GIT_CONFIG] = {"allowGitConfig", "filesystem.allowGitConfig", qs_parse_flag},
    [QS_PROTECT_AGENT_CONFIG] = {"protectAgentConfig", "filesystem.protectAgentConfig",
                                 qs_parse_flag},
    [QS_CACHES] = {"caches", "filesystem.caches", qs_parse_caches},
    [QS_SSH_AGENT] = {"sshAgent", NULL, qs_parse_flag},
    [QS_MEMORY_LIMIT] = {"memoryLimit", "resources.memory", qs_parse_size},
    [QS_CPU_LIMIT] = {"cpuLimit", "resources.cpu", qs_parse_cores},
    [QS_TIMEOUT_MS] = {"timeout", "resources.timeout", qs_parse_seconds},
    [QS_PROCESS_LIMIT] = {"processLimit", "resources.processes", qs_parse_count},
    [QS_PROGRAM_MODE] = {NULL, "commandPolicy.mode", qs_parse_program_mode},
    [QS_PROGRAM_LIST] = {NULL, "commandPolicy.list", qs_parse_programs},
    [QS_UNENFORCED] = {"unenforced", NULL, qs_parse_unenforced},
    [QS_MODE] = {"mode", NULL, qs_parse_mode},
    [QS_ON_DARWIN] = {NULL, "platform.darwin.enabled", qs_parse_flag},
    [QS_ON_LINUX] = {NULL, "platform.linux.enabled", qs_parse_flag},
    [QS_ON_WIN32] = {NULL, "platform.win32.enabled", qs_parse_flag},
    [QS_SHOW_NOTIFICATIONS] = {NULL, "preferences.showNotifications", qs_parse_flag},
    [QS_ASK_FOR_DANGEROUS_OPS] = {NULL, "preferences.askForDangerousOps", qs_parse_flag},
    [QS_AUDIT_LOGGING] = {NULL, "preferences.auditLogging", qs_parse_flag},
    [QS_UNDO_ENABLED] = {NULL, "undo.enabled", qs_parse_flag},
    [QS_UNDO_BYTES] = {NULL, "undo.maxBytes", qs_parse_size},
    [QS_UNDO_MS] = {NULL, "undo.maxDays", qs_parse_days},
    [QS_GRANT_READ] = {NULL, "grant.read", qs_parse_literal_paths},
    [QS_GRANT_WRITE] = {NULL, "grant.write", qs_parse_literal_paths},
    [QS_GRANT_DOMAINS] = {NULL, "grant.domains", qs_parse_domains},
};

const char *qs_option_key(qs_option option) {
  return forms[option].nested ? forms[option].nested : forms[option].flat;
}

/* One object being read: the options it may set, and those it has set so far. */
typedef struct {
  qs_arena *arena;
  size_t first, end;
  qs_config found;
  qs_error *err;
} reading;

static bool same_value(const qs_value *a, const qs_value *b) {
  if (a->number != b->number || a->list.count != b->list.count) return false;
  for (size_t i = 0; i < a->list.count; i++)
    if (!qs_strings_has(&b->list, a->list.items[i]) || !qs_strings_has(&a->list, b->list.items[i]))
      return false;
  return true;
}

static bool set_option(reading *r, size_t option, const char *field, const cJSON *json) {
  qs_value value = {.field = field, .given = json}, *earlier = &r->found.values[option];
  if (!forms[option].parse(r->arena, json, &value, r->err)) return false;
  if (earlier->field && !same_value(earlier, &value))
    return qs_fail_field(r->err, field, "disagrees with %s, which is the same setting. Give one.",
                         earlier->field);
  *earlier = value;
  return true;
}

/* Whether the two differ in letter case alone, or only in their last two letters. */
static bool resembles(const char *typed, const char *known) {
  size_t a = strlen(typed), b = strlen(known), longer = a > b ? a : b;
  return longer > 4 && qs_same_start(typed, known, longer - 2, true);
}

static bool fail_unknown(reading *r, const char *field) {
  for (size_t i = r->first; i < r->end; i++) {
    const char *names[] = {forms[i].flat, forms[i].nested};
    for (size_t n = 0; n < QS_COUNT(names); n++)
      if (names[n] && resembles(field, names[n]))
        return qs_fail_field(r->err, field, "unknown option. Did you mean %s?", names[n]);
  }
  return qs_fail_field(r->err, field, "unknown option. Check its spelling, or remove it.");
}

static bool read_object(reading *r, const char *prefix, const cJSON *object);

static bool read_member(reading *r, const char *prefix, const cJSON *member) {
  const char *field = member->string;
  if (prefix[0]) field = qs_arena_format(r->arena, "%s.%s", prefix, field);
  if (r->arena->failed) return qs_fail_memory(r->err);
  size_t length = strlen(field);
  for (size_t i = r->first; i < r->end && !strchr(member->string, '.'); i++) {
    const option_form *form = &forms[i];
    if (form->flat && qs_equal(field, form->flat)) return set_option(r, i, field, member);
    if (!form->nested || strncmp(form->nested, field, length) != 0) continue;
    if (form->nested[length] == '\0') return set_option(r, i, field, member);
    if (form->nested[length] == '.') return read_object(r, field, member);
  }
  return fail_unknown(r, field);
}

static bool read_object(reading *r, const char *prefix, const cJSON *object) {
  const cJSON *member;
  if (!cJSON_IsObject(object))
    return qs_fail_field(r->err, prefix[0] ? prefix : "config", "must be an object.");
  cJSON_ArrayForEach(member, object) {
    if (!read_member(r, prefix, member)) return false;
  }
  return true;
}

static bool apply(reading *r, qs_config *config, const char *prefix, const cJSON *object) {
  if (!read_object(r, prefix, object)) return false;
  if (r->arena->failed) return qs_fail_memory(r->err);
  for (size_t i = r->first; i < r->end; i++)
    if (r->found.values[i].field) config->values[i] = r->found.values[i];
  return true;
}

/* A new list, since `own` may share its items with another. */
static qs_strings united(qs_arena *arena, qs_strings own, const qs_strings *added) {
  qs_strings all = {0};
  if (own.items == added->items) return own;
  for (size_t i = 0; i < own.count; i++) qs_strings_add(arena, &all, own.items[i]);
  for (size_t i = 0; i < added->count; i++)
    if (!qs_strings_has(&own, added->items[i])) qs_strings_add(arena, &all, added->items[i]);
  return all;
}

static bool has_exceptions(const qs_strings *list) {
  for (size_t i = 0; i < list->count; i++)
    if (list->items[i][0] == '!') return true;
  return false;
}

/* With exceptions an entry's place counts, so both lists are kept whole. */
static qs_strings united_denials(qs_arena *arena, qs_strings own, const qs_strings *stored) {
  qs_strings all = {0};
  if (!has_exceptions(&own) && !has_exceptions(stored)) return united(arena, own, stored);
  for (size_t i = 0; i < own.count; i++) qs_strings_add(arena, &all, own.items[i]);
  qs_strings_add(arena, &all, QS_LAYER_BREAK);
  for (size_t i = 0; i < stored->count; i++) qs_strings_add(arena, &all, stored->items[i]);
  return all;
}

static qs_strings without_programs(qs_arena *arena, qs_strings own, const qs_strings *denied) {
  qs_strings rest = {0};
  for (size_t i = 0; i < own.count; i++) {
    bool kept = true;
    for (size_t n = 0; kept && n < denied->count; n++)
      kept = !qs_equal(qs_path_name(own.items[i]), qs_path_name(denied->items[n]));
    if (kept) qs_strings_add(arena, &rest, own.items[i]);
  }
  return rest;
}

static void keep_stored_denials(qs_arena *arena, qs_config *config, const qs_config *layer) {
  static const qs_option lists[] = {QS_DENIED_DOMAINS, QS_DENY_READ_LIST, QS_DENY_WRITE_LIST};
  qs_value *values = config->values;
  const qs_value *stored = config->stored;
  for (size_t i = 0; i < QS_COUNT(lists); i++)
    if (layer->values[lists[i]].field)
      values[lists[i]].list = united_denials(arena, values[lists[i]].list, &stored[lists[i]].list);
  if (stored[QS_PROGRAM_MODE].number != QS_BLACKLIST) return;
  qs_strings *programs = &values[QS_PROGRAM_LIST].list;
  *programs = values[QS_PROGRAM_MODE].number == QS_BLACKLIST
                  ? united(arena, *programs, &stored[QS_PROGRAM_LIST].list)
                  : without_programs(arena, *programs, &stored[QS_PROGRAM_LIST].list);
}

bool qs_config_apply(qs_arena *arena, qs_config *config, const cJSON *layer, qs_error *err) {
  reading r = {.arena = arena, .first = 0, .end = QS_GRANT_READ, .err = err};
  bool is_stored = cJSON_IsArray(layer);
  if (!apply(&r, config, "", is_stored ? layer->child : layer)) return false;
  if (config->stored) keep_stored_denials(arena, config, &r.found);
  qs_value *copy = is_stored ? qs_arena_alloc(arena, sizeof config->values) : NULL;
  if (copy) config->stored = memcpy(copy, config->values, sizeof config->values);
  return !arena->failed || qs_fail_memory(err);
}

bool qs_config_grant(qs_arena *arena, qs_config *config, const cJSON *grant, qs_error *err) {
  reading r = {.arena = arena, .first = QS_GRANT_READ, .end = QS_OPTION_COUNT, .err = err};
  return apply(&r, config, "grant", grant);
}
