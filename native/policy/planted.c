#include "policy/planted.h"

#include <string.h>

#include "base/text.h"
#include "policy/git_places.h"
#include "policy/path.h"

/* The real folders of allowWrite that do not depend on the workspace. */
static qs_strings fixed_folders(qs_compiler *c, const qs_config *config) {
  const qs_strings *entries = &config->values[QS_ALLOW_WRITE_LIST].list;
  qs_strings folders = {0};
  for (size_t i = 0; i < entries->count; i++) {
    const char *entry = qs_inner_path(c->resolver, entries->items[i]);
    if (entry[0] == '~' && (!entry[1] || entry[1] == '/'))
      entry = qs_arena_format(c->arena, "%s%s", c->facts->home, entry + 1);
    if (entry[0] == '/') qs_strings_add(c->arena, &folders, qs_resolve(c->resolver, entry).path);
  }
  return folders;
}

/* The real folders in which any symlink counts as planted. The sandbox's own hold each TMPDIR. */
static qs_strings open_folders(qs_compiler *c, const qs_config *config) {
  const qs_strings *entries = &config->values[QS_ALLOW_WRITE_LIST].list;
  const qs_strings *roots = &c->facts->state_roots;
  qs_strings folders = fixed_folders(c, config);
  for (size_t i = 0; i < roots->count; i++)
    qs_strings_add(c->arena, &folders, qs_resolve(c->resolver, roots->items[i]).path);
  for (size_t i = 0; i < entries->count; i++) {
    const char *entry = qs_inner_path(c->resolver, entries->items[i]);
    if (entry[0] == '/') continue;
    entry = qs_resolve(c->resolver, qs_path_absolute(c->arena, c->facts->workspace, entry)).path;
    if (!qs_path_within(entry, c->policy->workspace)) qs_strings_add(c->arena, &folders, entry);
  }
  return folders;
}

/* When `link`, which is below `folder`, may last have got a new meaning. A relative symlink gets
 * one, and no new time of its own, when a folder above it is moved. */
static uint64_t last_changed_ns(qs_compiler *c, const char *folder, const char *link) {
  const qs_entry made = qs_look(c->resolver, link);
  uint64_t last = made.changed_ns;
  for (const char *at = qs_path_parent(c->arena, link);
       made.type == QS_LINK && made.target[0] != '/' && strlen(at) > strlen(folder);
       at = qs_path_parent(c->arena, at)) {
    uint64_t changed = qs_look(c->resolver, at).changed_ns;
    if (changed > last) last = changed;
  }
  return last;
}

/* Whether a command has had `folder` as its workspace since `link` came to be. */
static bool was_workspace_since(qs_compiler *c, const char *folder, const char *link) {
  const qs_strings *roots = &c->facts->state_roots;
  const char *name = qs_layer_name(c->arena, folder);
  for (size_t i = 0; i < roots->count * 2; i++) {
    const char *layer =
        qs_arena_format(c->arena, "%s/%s%s", roots->items[i / 2], i % 2 ? "caches/" : "", name);
    if (qs_look(c->resolver, layer).type != QS_FOLDER) continue;
    qs_entry birth = qs_look(c->resolver, qs_path_join(c->arena, layer, QS_LAYER_BIRTH_FILE));
    if (c->resolver->disk->windows) return true; /* it keeps no such file */
    if (birth.type == QS_FILE && last_changed_ns(c, folder, link) > birth.changed_ns) return true;
  }
  /* With no layer, there is no record of earlier commands. */
  return !c->facts->layer && qs_equal(folder, c->policy->workspace);
}

bool qs_is_temporary_folder(qs_compiler *c, const char *folder) {
  const char *above = qs_path_parent(c->arena, folder);
  return qs_may_be_planted(qs_path_join(c->arena, folder, "any"), "/dev/null") &&
         !qs_may_be_planted(qs_path_join(c->arena, above, "any"), "/dev/null");
}

const char *qs_find_planted_link(qs_compiler *c, const qs_config *config, const qs_resolved *place,
                                 bool escaping) {
  if (place->links.count == 0) return NULL;
  const qs_strings writable = open_folders(c, config);
  const qs_strings to_home = qs_resolve(c->resolver, c->facts->home).links;
  for (size_t i = 0; i < place->links.count; i++) {
    const char *link = place->links.items[i];
    if (qs_strings_has(&to_home, link)) continue; /* no command can replace these */
    for (const char *folder = qs_path_parent(c->arena, link);
         folder[0] && folder[1] && !c->arena->failed; folder = qs_path_parent(c->arena, folder)) {
      if (escaping && qs_path_within(place->path, folder)) break;
      if (qs_strings_has(&writable, folder) || qs_is_temporary_folder(c, folder) ||
          was_workspace_since(c, folder, link))
        return link;
    }
  }
  return NULL;
}

bool qs_is_planted(qs_compiler *c, const qs_config *config, const char *path) {
  qs_resolved place = {.path = path};
  qs_strings_add(c->arena, &place.links, path);
  return qs_find_planted_link(c, config, &place, false) != NULL;
}

bool qs_fail_planted(qs_compiler *c, const char *what, const char *path, const char *link,
                     qs_error *err) {
  return qs_fail(err, QS_PERMISSION_DENIED,
                 "%s %.250s leads through the symlink %.250s, which a command may have made. If "
                 "its target is meant, name that instead: %.250s",
                 what, qs_outer_path(c->resolver, path), qs_outer_path(c->resolver, link),
                 qs_outer_path(c->resolver, qs_resolve(c->resolver, path).path));
}

bool qs_check_workspace_links(qs_compiler *c, const qs_config *config, qs_error *err) {
  const qs_resolved place = qs_resolve(c->resolver, c->facts->workspace);
  if (place.links.count == 0) return true;
  /* A workspace inside a denied folder would win over that rule, being the deeper one. */
  bool denied = false;
  for (size_t i = 0; i < c->policy->rule_count; i++) {
    const qs_rule *rule = &c->policy->rules[i];
    denied |= (rule->kind == QS_DENY_READ || rule->kind == QS_DENY_WRITE) && !rule->pattern[0] &&
              qs_path_below(place.path, rule->path, c->policy->ignore_case);
  }
  const qs_strings writable = fixed_folders(c, config);
  for (size_t i = 0; !denied && i < writable.count; i++)
    if (qs_path_within(place.path, writable.items[i]) && !qs_equal(place.path, writable.items[i]))
      return true;
  const char *link = qs_find_planted_link(c, config, &place, !denied);
  return !link || qs_fail_planted(c, "the workspace", c->facts->workspace, link, err);
}
