/* All of them are in %LOCALAPPDATA%\qiming-sandbox, which is the user's alone by inheritance. */
#include "backends/folders.h"

#include <stdio.h>
#include <string.h>

#include "backends/proxy_only/system.h"
#include "base/text.h"
#include "ipc/protocol.h"
#include "os/win32/system.h"
#include "policy/path.h"
#include "policy/windows_path.h"

static bool make_folder(qs_arena *arena, const char *path, qs_error *err) {
  return CreateDirectoryW(qs_long_path(arena, path), NULL) ||
         GetLastError() == ERROR_ALREADY_EXISTS ||
         qs_fail_win32(err, "could not make %s", qs_to_windows(arena, path));
}

static bool make_root(qs_arena *arena, const cJSON *host_env, const char **real, qs_error *err) {
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = arena};
  const char *base = qs_inner_path(&resolver, qs_json_text(host_env, "LOCALAPPDATA"));
  if (!base || !qs_volume_length(base) || strlen(base) > 1000)
    return qs_fail(err, QS_EXECUTION_FAILED, "LOCALAPPDATA is not an absolute path. Set it.");
  const char *root = qs_path_join(arena, qs_path_absolute(arena, "/", base), "qiming-sandbox");
  if (!make_folder(arena, root, err)) return false;
  *real = qs_resolve(&resolver, root).path;
  return true;
}

bool qs_find_state_roots(qs_resolver *resolver, qs_host_facts *facts, qs_error *err) {
  const char *root = "";
  if (!make_root(resolver->arena, facts->host_env, &root, err)) return false;
  qs_strings_add(resolver->arena, &facts->state_roots, root);
  return !resolver->arena->failed || qs_fail_memory(err);
}

static bool make_own(qs_arena *arena, qs_folders *folders, const cJSON *host_env, qs_error *err) {
  const char *root = "";
  if (!make_root(arena, host_env, &root, err)) return false;
  const char *own =
      qs_arena_format(arena, "%s/" QS_SESSION_PREFIX "%s", root, qs_random_name(arena));
  if (arena->failed || strlen(root) >= sizeof folders->state_root) return qs_fail_memory(err);
  if (!make_folder(arena, own, err)) return false;
  HANDLE lock = qs_open_entry(qs_path_join(arena, own, "lock"), GENERIC_READ, 0, CREATE_NEW);
  if (!lock) return qs_fail_win32(err, "could not write in %s", qs_to_windows(arena, own));
  folders->lock = (intptr_t)lock;
  snprintf(folders->state_root, sizeof folders->state_root, "%s", root);
  snprintf(folders->own, sizeof folders->own, "%s", own);
  return true;
}

bool qs_make_session_folder(qs_folders *folders, const cJSON *host_env, qs_error *err) {
  qs_arena arena = {0};
  bool made = make_own(&arena, folders, host_env, err);
  qs_arena_free(&arena);
  return made;
}

void qs_leave_session_folder(qs_folders *folders) {
  if (folders->own[0]) CloseHandle((HANDLE)folders->lock);
  folders->own[0] = '\0';
}

bool qs_make_command_folders(const qs_folders *folders, qs_resolver *resolver, qs_host_facts *facts,
                             qs_error *err) {
  qs_arena *arena = resolver->arena;
  const char *caches = qs_path_join(arena, folders->state_root, "caches");
  qs_strings_add(arena, &facts->state_roots, qs_arena_copy(arena, folders->state_root));
  if (facts->ephemeral) return true;
  facts->temp = qs_path_join(arena, folders->own, "tmp");
  const char *workspace = qs_resolve(resolver, facts->workspace).path;
  const char *name = qs_layer_name(arena, workspace), *shown = qs_to_windows(arena, workspace);
  facts->layer = qs_path_join(arena, caches, name);
  /* For the pruning of layers: see docs/caches.md. */
  qs_write_real_file(qs_arena_format(arena, "%s/" QS_LAYER_MARKER "%s", folders->own, name), "", 0,
                     0);
  if (!make_folder(arena, facts->temp, err) || !make_folder(arena, caches, err) ||
      !make_folder(arena, facts->layer, err))
    return false;
  qs_write_real_file(qs_path_join(arena, facts->layer, QS_LAYER_WORKSPACE_FILE), shown,
                     strlen(shown), 0);
  return true;
}

bool qs_prepare_layer(qs_resolver *resolver, const qs_compiled *compiled, qs_error *err) {
  const qs_layer *layer = &compiled->layer;
  qs_arena *arena = resolver->arena;
  if (!layer->root) return true;
  if (!make_folder(arena, layer->tree, err)) return false;
  for (const qs_layer_entry *e = layer->entries; e < layer->entries + layer->entry_count; e++) {
    const char *path = qs_path_join(arena, layer->tree, e->name);
    const char *present = resolver->disk->read(resolver->disk, arena, path);
    if (arena->failed || (present && qs_equal(present, e->text))) continue;
    for (const char *end = strchr(e->name, '/'); end; end = strchr(end + 1, '/'))
      qs_make_real_folder(qs_path_join(arena, layer->tree,
                                       qs_arena_slice(arena, e->name, (size_t)(end - e->name))));
    qs_write_real_file(path, e->text, strlen(e->text), 0);
  }
  return true;
}
