#include "policy/agent_config.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/pattern.h"

#define AGENT_CONFIG_RULE                                                                          \
  QS_PROTECTED("agent-config", "an agent or editor would start programs from this outside the "    \
                               "sandbox; ask the user to change it")

/* Symlinks are looked for nearest first, and only so far: the start must not grow with the
 * workspace. */
enum { MOST_SEARCHED_FOLDERS = 1000 };

typedef struct {
  qs_compiler *c;
  size_t folders_left;
} search;

static qs_strings list(search *s, const char *folder, qs_listing wanted) {
  const qs_disk *disk = s->c->resolver->disk;
  if (s->folders_left == 0) return (qs_strings){0};
  s->folders_left--;
  return disk->list(disk, s->c->arena, folder, wanted);
}

static void protect(qs_compiler *c, const char *path, const char *rest) {
  qs_rule rule = {.kind = QS_PROTECT, .path = path, .label = AGENT_CONFIG_RULE};
  if (qs_is_pattern(rest))
    rule.pattern = rest;
  else if (rest[0])
    rule.path = qs_path_join(c->arena, path, rest);
  qs_add_path_rule(c, rule);
}

/* `path` matches the parts of a pattern that come before `rest`. */
static void protect_link_targets(search *s, const char *path, const char *rest) {
  qs_compiler *c = s->c;
  qs_resolved place = qs_resolve(c->resolver, path);
  if (place.links.count > 0) protect(c, path, rest);
  if (place.entry.type != QS_FOLDER) return;
  if (rest[0] && !qs_is_pattern(rest)) {
    const char *name = qs_arena_slice(c->arena, rest, strcspn(rest, "/"));
    protect_link_targets(s, qs_path_join(c->arena, place.path, name), qs_next_part(rest));
    return;
  }
  qs_strings names = list(s, place.path, rest[0] ? QS_ALL_NAMES : QS_LINKS);
  for (size_t i = 0; i < names.count; i++) {
    const char *entry = qs_path_join(c->arena, place.path, names.items[i]);
    if (!rest[0])
      protect(c, entry, ""); /* a hook is often a symlink to a script in the project */
    else if (qs_pattern_matches_name(rest, names.items[i], c->policy->ignore_case))
      protect_link_targets(s, entry, qs_next_part(rest));
  }
}

static void search_links(qs_compiler *c, const qs_strings *patterns) {
  search s = {c, MOST_SEARCHED_FOLDERS};
  qs_strings folders = {0};
  qs_strings_add(c->arena, &folders, c->policy->workspace);
  for (size_t next = 0, seen = 0; next < folders.count && seen < QS_MOST_LISTED; next++) {
    qs_strings names = list(&s, folders.items[next], QS_MARKED_NAMES);
    seen += names.count;
    for (size_t i = 0; i < names.count; i++) {
      const char *mark = strchr(names.items[i], '/');
      if (!mark) continue;
      const char *name = qs_arena_slice(c->arena, names.items[i], (size_t)(mark - names.items[i]));
      const char *path = qs_path_join(c->arena, folders.items[next], name);
      for (size_t n = 0; n < patterns->count; n++)
        if (qs_pattern_matches_name(patterns->items[n], name, c->policy->ignore_case))
          protect_link_targets(&s, path, qs_next_part(patterns->items[n]));
      if (!mark[1] && !qs_equal(name, ".git") &&
          !qs_strings_has(&c->policy->dependency_folders, name))
        qs_strings_add(c->arena, &folders, path);
    }
  }
}

void qs_protect_agent_config(qs_compiler *c) {
  const cJSON *table = qs_json_at(c->facts->tables, "protected");
  qs_strings patterns = qs_json_strings(c->arena, table, "agentConfig"), ways = {0};
  qs_rule rule = {QS_PROTECT, QS_RULE_SKIPS_DEPENDENCIES, c->policy->workspace, "",
                  AGENT_CONFIG_RULE};
  for (size_t i = 0; i < patterns.count; i++) {
    rule.pattern = patterns.items[i];
    qs_add_rule(c, rule);
    for (const char *end = strchr(rule.pattern, '/'); end; end = strchr(end + 1, '/')) {
      const char *way = qs_arena_slice(c->arena, rule.pattern, (size_t)(end - rule.pattern));
      if (!qs_strings_has(&ways, way)) qs_strings_add(c->arena, &ways, way);
    }
  }
  rule.kind = QS_NO_LINK;
  for (size_t i = 0; i < ways.count; i++) {
    rule.pattern = ways.items[i];
    qs_add_rule(c, rule);
  }
  search_links(c, &patterns);
}
