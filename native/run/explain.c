#include "run/explain.h"

#include "policy/path.h"
#include "policy/windows_path.h"
#include "run/outcome.h"

/* ".." is left for the disk to resolve, since it means something else after a symlink. */
const char *qs_locate(qs_request *request, const char *given) {
  const char *path =
      qs_host_path(&request->arena, &request->around, qs_inner_path(&request->resolver, given));
  if (!path) return "";
  if (path[0] == '/')
    return request->resolver.disk->windows
               ? qs_on_volume_of(&request->arena, request->around.workspace, path)
               : path;
  if (path[0] == '~' && (!path[1] || path[1] == '/'))
    return qs_arena_format(&request->arena, "%s%s", request->around.home, path + 1);
  return qs_path_join(&request->arena, request->around.workspace, path);
}

void qs_explain(qs_request *request, const char *path, qs_buffer *out) {
  const qs_policy *policy = &request->compiled.policy;
  qs_resolved place = qs_resolve(&request->resolver, path);
  qs_os_session *os = request->session ? request->session->os : NULL;
  qs_verdict read = qs_may_read(policy, place.path);
  qs_verdict write = request->around.foreign
                         ? qs_may_write(policy, place.path)
                         : qs_os_explain_write(os, &request->arena, policy, &place);
  for (size_t i = 0; i < place.links.count; i++) {
    qs_verdict link = qs_may_read(policy, place.links.items[i]);
    if (link.by_pattern) read = link;
    link = qs_may_write(policy, place.links.items[i]);
    if (link.by_pattern) write = link;
  }
  qs_buffer_add_text(out, "{\"path\":");
  qs_write_text(out, qs_outer_path(&request->resolver, place.path));
  qs_buffer_add_text(out, ",\"read\":");
  qs_write_verdict(out, &read);
  qs_buffer_add_text(out, ",\"write\":");
  qs_write_verdict(out, &write);
  qs_buffer_add_text(out, "}");
  if (request->arena.failed) out->failed = true;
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
