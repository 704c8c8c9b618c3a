#include "run/explain.h"

#include <string.h>

#include "base/text.h"
#include "policy/domains.h"
#include "policy/path.h"
#include "policy/windows_path.h"
#include "run/outcome.h"

/* ".." is left for the disk to resolve, since it means something else after a symlink. */
const char *qs_locate(qs_request *request, const char *given) {
  const char *path =
      qs_host_path(&request->arena, &request->facts, qs_inner_path(&request->resolver, given));
  if (!path) return "";
  if (path[0] == '/')
    return request->resolver.disk->windows
               ? qs_on_volume_of(&request->arena, request->facts.workspace, path)
               : path;
  if (path[0] == '~' && (!path[1] || path[1] == '/'))
    return qs_arena_format(&request->arena, "%s%s", request->facts.home, path + 1);
  return qs_path_join(&request->arena, request->facts.workspace, path);
}

static void add_verdicts(qs_request *request, const qs_resolved *place, qs_buffer *out) {
  const qs_policy *policy = &request->compiled.policy;
  qs_backend_session *os = request->session ? request->session->os : NULL;
  qs_verdict read = qs_may_read(policy, place->path);
  qs_verdict write = request->facts.foreign
                         ? qs_may_write(policy, place->path)
                         : qs_backend_explain_write(os, &request->arena, policy, place);
  for (size_t i = 0; i < place->links.count; i++) {
    qs_verdict link = qs_may_read(policy, place->links.items[i]);
    if (link.by_pattern) read = link;
    link = qs_may_write(policy, place->links.items[i]);
    if (link.by_pattern) write = link;
  }
  qs_buffer_add_text(out, "\"path\":");
  qs_write_text(out, qs_outer_path(&request->resolver, place->path));
  qs_buffer_add_text(out, ",\"read\":");
  qs_write_verdict(out, &read);
  qs_buffer_add_text(out, ",\"write\":");
  qs_write_verdict(out, &write);
  if (request->arena.failed) out->failed = true;
}

void qs_explain(qs_request *request, const char *path, qs_buffer *out) {
  qs_resolved place = qs_resolve(&request->resolver, path);
  qs_buffer_add_text(out, "{");
  add_verdicts(request, &place, out);
  qs_buffer_add_text(out, "}");
}

void qs_explain_all(qs_request *request, qs_buffer *out) {
  qs_strings paths = qs_json_strings(&request->arena, request->command, "paths");
  qs_buffer_add_text(out, "[");
  for (size_t i = 0; i < paths.count; i++) {
    qs_buffer_add_text(out, i ? "," : "");
    qs_explain(request, qs_locate(request, paths.items[i]), out);
  }
  qs_buffer_add_text(out, "]");
}

/* A command sees what it may read, and the folders and links that lead there. */
static bool is_visible(const qs_compiled *compiled, const char *path) {
  if (qs_may_read(&compiled->policy, path).allowed) return true;
  for (size_t i = 0; i < compiled->root_count; i++) {
    const qs_resolved *root = &compiled->roots[i].place;
    if (qs_path_within(root->path, path)) return true;
    for (size_t n = 0; n < root->links.count; n++)
      if (qs_path_within(root->links.items[n], path)) return true;
  }
  return false;
}

/* The file tools also follow a symlink that is only outside the allowed folders. */
static bool is_not_denied(const qs_compiled *compiled, const char *path) {
  return is_visible(compiled, path) || qs_may_approve(&compiled->policy, path);
}

/* The disk, less the entries that `shows` leaves out. */
typedef struct {
  qs_disk disk;
  const qs_compiled *compiled;
  bool (*shows)(const qs_compiled *compiled, const char *path);
} view;

static qs_entry look_in_view(const qs_disk *disk, qs_arena *arena, const char *path) {
  const view *v = (const view *)disk;
  return v->shows(v->compiled, path) ? qs_os_disk()->look(qs_os_disk(), arena, path)
                                     : (qs_entry){.type = QS_MISSING};
}

/* No ".." leads back out of an entry that is not shown, since that may be a symlink. */
static qs_resolved resolve_in_view(qs_resolver *resolver, const char *path) {
  const view *v = (const view *)resolver->disk;
  qs_resolved place = qs_resolve(resolver, path);
  if (place.missing && !qs_path_within(place.path, place.missing) &&
      !v->shows(v->compiled, place.missing))
    place.path = place.missing;
  return place;
}

/* Whether following `path` would tell more than a command can find out at `place`. */
static bool is_hidden(const qs_compiled *compiled, qs_resolver *undenied, const char *path,
                      const qs_resolved *place) {
  if (qs_may_read(&compiled->policy, place->path).allowed) return false;
  const char *real = resolve_in_view(undenied, path).path;
  if (qs_may_read(&compiled->policy, real).allowed) return false;
  return !qs_equal(real, place->path) || !qs_may_approve(&compiled->policy, real);
}

static bool passes_denied_link(const qs_compiled *compiled, const qs_resolved *place) {
  for (size_t i = 0; i < place->links.count; i++)
    if (!is_not_denied(compiled, place->links.items[i])) return true;
  return false;
}

/* A grant is a deeper rule than a denied folder, and follows symlinks that the command cannot see.
 * So this goes by where the path really leads. */
static bool may_be_granted(qs_request *request, const char *path) {
  const qs_policy *policy = &request->compiled.policy;
  const qs_resolved place = qs_resolve(&request->resolver, path);
  const char *real = place.path;
  qs_verdict write = qs_folder_verdict(policy, real, true);
  return !request->facts.ephemeral && !qs_path_below(policy->home, real, policy->ignore_case) &&
         !passes_denied_link(&request->compiled, &place) && qs_may_approve(policy, real) &&
         (write.allowed || qs_equal(write.rule, QS_OUTSIDE_WRITE));
}

/* In a container, "~" and the system's folders are the container's own. */
static bool is_the_hosts(const qs_request *request, const char *given, const char *path) {
  const qs_policy *policy = &request->compiled.policy;
  if (!request->facts.shown_at) return true;
  return given[0] != '~' &&
         (qs_path_within(path, policy->workspace) || qs_path_within(path, policy->home));
}

/* Whether commands find a file of the layer's at `path`, such as the log that npm names when it
 * fails. A symlink that a command left there is not followed, since that would tell what exists. */
static bool is_the_layers(qs_request *request, const char *path) {
  const qs_layer *layer = &request->compiled.layer;
  qs_arena *arena = &request->arena;
  for (size_t i = 0; layer->kind == QS_LAYER_MOUNTED && i < layer->folder_count; i++) {
    const char *rest = qs_path_below(path, layer->folders[i].path, false);
    if (!rest) continue;
    const char *folder = qs_path_join(arena, layer->tree, layer->folders[i].name);
    qs_resolved own = qs_resolve(&request->resolver, qs_path_join(arena, folder, rest));
    if (own.entry.type == QS_FILE && own.links.count == 0) return true;
  }
  return false;
}

static void diagnose_path(qs_request *request, qs_resolver *inside, qs_resolver *undenied,
                          const char *given, qs_buffer *out) {
  const char *path = qs_locate(request, given);
  qs_resolved place = resolve_in_view(inside, path);
  bool outside = qs_equal(qs_may_read(&request->compiled.policy, place.path).rule, QS_OUTSIDE_READ);
  if (!is_the_hosts(request, given, place.path) ||
      (outside && is_the_layers(request, place.path))) {
    qs_buffer_add_text(out, "null");
    return;
  }
  /* A folder that the path only passes through is too much to offer. */
  bool grantable = qs_equal(place.path, qs_resolve(inside, path).path) &&
                   !qs_may_write(&request->compiled.policy, place.path).allowed &&
                   may_be_granted(request, place.path);
  qs_buffer_add_text(out, "{");
  qs_add_flag(out, "grantable", grantable);
  qs_add_flag(out, "hidden", is_hidden(&request->compiled, undenied, path, &place));
  qs_buffer_add_text(out, ",");
  add_verdicts(request, &place, out);
  qs_buffer_add_text(out, "}");
}

/* `target` is "host:port". A link-local address never counts, since a cloud's keys are there. */
static bool may_connect(qs_request *request, const char *target) {
  qs_destination to = {0};
  return qs_set_authority(&to, target, strlen(target)) &&
         (to.name[0] || !qs_ip_is_link_local(&to.ip)) &&
         !qs_destination_refusal(&request->arena, &request->compiled.policy, &to);
}

void qs_diagnose(qs_request *request, qs_buffer *out) {
  qs_strings paths = qs_json_strings(&request->arena, request->command, "paths");
  qs_strings destinations = qs_json_strings(&request->arena, request->command, "destinations");
  qs_disk disk = *qs_os_disk();
  disk.look = look_in_view;
  view views[] = {{disk, &request->compiled, is_visible},
                  {disk, &request->compiled, is_not_denied}};
  qs_resolver inside = {.disk = &views[0].disk, .arena = &request->arena};
  qs_resolver undenied = {.disk = &views[1].disk, .arena = &request->arena};
  qs_buffer_add_text(out, "{\"paths\":[");
  for (size_t i = 0; i < paths.count; i++) {
    qs_buffer_add_text(out, i ? "," : "");
    diagnose_path(request, &inside, &undenied, paths.items[i], out);
  }
  qs_buffer_add_text(out, "],\"destinations\":[");
  for (size_t i = 0; i < destinations.count; i++) {
    qs_buffer_add_text(out, i ? "," : "");
    qs_buffer_add_text(out, may_connect(request, destinations.items[i]) ? "true" : "false");
  }
  qs_buffer_add_text(out, "]}");
  if (request->arena.failed) out->failed = true;
}

/* ---- Requests for access ---- */

typedef enum { ALREADY_OPEN, NEEDS_YES, NEVER } prospect;

static bool lifts_outside(void *answers, const char *path, const char *rule) {
  (void)answers;
  (void)path;
  return qs_equal(rule, QS_OUTSIDE_WRITE);
}

static bool may_change(qs_request *request, const qs_policy *policy, const qs_resolved *place) {
  return qs_backend_explain_write(request->session->os, &request->arena, policy, place).allowed;
}

static prospect prospect_of_path(qs_request *request, const qs_resolved *place, bool write) {
  const qs_policy *policy = &request->compiled.policy;
  qs_policy granted = *policy;
  granted.approved = lifts_outside;
  /* A folder, such as that of a repository's hooks, may be writable while nothing in it is. */
  const qs_resolved inside =
      place->entry.type == QS_FOLDER
          ? qs_resolve(&request->resolver, qs_path_join(&request->arena, place->path, "any"))
          : *place;
  if (write && !(may_change(request, &granted, place) && may_change(request, &granted, &inside)))
    return NEVER;
  if (passes_denied_link(&request->compiled, place)) return NEVER;
  bool open = (write ? qs_may_write : qs_may_read)(policy, place->path).allowed;
  for (size_t i = 0; i < place->links.count; i++)
    open = open && is_visible(&request->compiled, place->links.items[i]);
  if (open) return ALREADY_OPEN;
  return request->facts.ephemeral || qs_path_below(policy->home, place->path, true) ||
                 !qs_may_approve(policy, place->path)
             ? NEVER
             : NEEDS_YES;
}

/* A range is never asked for, since nobody can tell what is in one. */
static prospect prospect_of_domain(qs_request *request, const char *entry) {
  const qs_policy *policy = &request->compiled.policy;
  qs_destination to = {0};
  bool single = qs_set_authority(&to, entry, strlen(entry));
  if (strchr(entry, '/') || qs_strings_has(&policy->denied_domains, entry) ||
      (single && (qs_find_domain(&policy->denied_domains, &to) ||
                  (!to.name[0] && qs_ip_is_link_local(&to.ip)))))
    return NEVER;
  bool open = qs_strings_has(&policy->allowed_domains, entry) ||
              (single && !qs_equal(to.name, "localhost") &&
               !qs_destination_refusal(&request->arena, policy, &to));
  return open ? ALREADY_OPEN : NEEDS_YES;
}

void qs_review_grant(qs_request *request, qs_buffer *out, qs_error *err) {
  static const qs_option lists[] = {QS_GRANT_READ, QS_GRANT_WRITE, QS_GRANT_DOMAINS};
  static const char *const names[] = {"read", "write", "domains"};
  qs_config wanted = {0};
  if (!qs_config_grant(&request->arena, &wanted, qs_json_at(request->command, "wanted"), err))
    return;
  qs_buffer_add_text(out, "[");
  for (size_t list = 0; list < QS_COUNT(lists); list++) {
    const qs_strings *entries = &wanted.values[lists[list]].list;
    for (size_t i = 0; i < entries->count; i++) {
      const char *entry = entries->items[i], *real = entry;
      prospect found;
      if (lists[list] == QS_GRANT_DOMAINS) {
        found = prospect_of_domain(request, entry);
      } else {
        const char *path = qs_locate(request, entry);
        qs_resolved place = qs_resolve(&request->resolver, path);
        found = path[0] ? prospect_of_path(request, &place, lists[list] == QS_GRANT_WRITE) : NEVER;
        real = qs_outer_path(&request->resolver, place.path);
        entry = place.links.count > 0 ? qs_outer_path(&request->resolver, path) : real;
      }
      if (found == ALREADY_OPEN) continue;
      qs_begin_value(out, NULL, "{");
      qs_add_text(out, "list", names[list]);
      qs_add_text(out, "entry", entry);
      qs_add_text(out, "real", real);
      qs_add_flag(out, "possible", found == NEEDS_YES);
      qs_buffer_add_text(out, "}");
    }
  }
  qs_buffer_add_text(out, "]");
}
