#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/folders.h"
#include "base/text.h"
#include "ipc/protocol.h"
#include "os/posix/io.h"
#include "policy/path.h"

/* In a folder that all users share, somebody else may have taken the name. */
static bool make_private(const char *path) {
  struct stat status;
  if (lstat(path, &status) != 0 &&
      ((mkdir(path, 0700) != 0 && errno != EEXIST) || lstat(path, &status) != 0))
    return false;
  errno = EACCES;
  if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid()) return false;
  return (status.st_mode & 0777) == 0700 || chmod(path, 0700) == 0;
}

/* Not /tmp if it can be helped: commands share that, and none may reach another session's files. */
static bool choose_state_root(qs_folders *folders, const cJSON *host_env, qs_error *err) {
  const char *bases[] = {"/var/tmp", qs_json_text(host_env, "XDG_RUNTIME_DIR"),
                         qs_json_text(host_env, "TMPDIR"), "/tmp"};
  for (size_t i = 0; i < QS_COUNT(bases); i++) {
    char real[PATH_MAX];
    if (!bases[i] || bases[i][0] != '/' || !realpath(bases[i], real) || strlen(real) > 1024)
      continue;
    snprintf(folders->state_root, sizeof folders->state_root, "%.1024s/qiming-%u", real, geteuid());
    if (make_private(folders->state_root) && access(folders->state_root, W_OK) == 0) return true;
  }
  return qs_fail_errno(err, "could not make a folder of this user's own in /var/tmp or /tmp");
}

bool qs_make_session_folder(qs_folders *folders, const cJSON *host_env, qs_error *err) {
  if (!choose_state_root(folders, host_env, err)) return false;
  snprintf(folders->own, sizeof folders->own, "%s/" QS_SESSION_PREFIX "XXXXXX",
           folders->state_root);
  if (mkdtemp(folders->own)) {
    int lock = open(folders->own, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    folders->lock = lock;
    if (lock >= 0 && flock(lock, LOCK_SH) == 0) return true;
    qs_close(&lock);
  }
  qs_fail_errno(err, "could not make the session's folder in %s", folders->state_root);
  rmdir(folders->own);
  folders->own[0] = '\0';
  return false;
}

void qs_leave_session_folder(qs_folders *folders) {
  if (folders->own[0]) close((int)folders->lock);
  folders->own[0] = '\0';
}

static const char *user_caches(qs_arena *arena, const qs_host_facts *facts) {
  const char *base = qs_json_text(facts->host_env, "XDG_CACHE_HOME");
  return base && base[0] == '/'
             ? base
             : qs_path_join(arena, facts->home, qs_json_text(facts->system, "userCaches"));
}

/* The real path of the sandbox's folder in `base`; NULL if there can be none. */
static const char *own_folder_in(qs_arena *arena, const char *base) {
  /* Not through the resolver, which would remember the folders that are about to be made. */
  char real[PATH_MAX];
  if (!realpath(base, real)) {
    const char *parent = realpath(qs_path_parent(arena, base), real);
    return parent ? qs_path_join(arena, qs_arena_copy(arena, parent),
                                 qs_path_join(arena, qs_path_name(base), "qiming-sandbox"))
                  : NULL;
  }
  return qs_path_join(arena, real, "qiming-sandbox");
}

static bool make_layer(qs_arena *arena, const char *root, const char *layer) {
  if (make_private(root) && make_private(layer)) return true;
  mkdir(qs_path_parent(arena, root), 0700); /* another session may just have made it */
  return make_private(root) && make_private(layer);
}

/* Keeps the layer from being pruned. Returns whether the session had not used it before. */
static bool mark_in_use(qs_arena *arena, const qs_folders *folders, const char *layer_name) {
  const char *marker = qs_arena_format(arena, QS_LAYER_MARKER "%s", layer_name);
  int fd = openat((int)folders->lock, marker, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  bool made = fd >= 0;
  qs_close(&fd);
  return made;
}

static void record_use(qs_arena *arena, const char *layer, const char *workspace) {
  const char *path = qs_path_join(arena, layer, QS_LAYER_WORKSPACE_FILE);
  int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
  if (fd >= 0) qs_write_all(fd, workspace, strlen(workspace));
  qs_close(&fd);
}

/* Returns the one among the user's caches, or NULL. */
static const char *add_state_roots(const qs_folders *folders, qs_resolver *resolver,
                                   qs_host_facts *facts) {
  qs_arena *arena = resolver->arena;
  const char *base = user_caches(arena, facts), *root = own_folder_in(arena, base);
  /* Undo trusts what it finds by this name, so no command may make it lead elsewhere. */
  const char *named = qs_path_absolute(arena, "/", qs_path_join(arena, base, "qiming-sandbox"));
  if (!root || !qs_equal(root, named)) qs_strings_add(arena, &facts->hidden_paths, named);
  qs_strings_add(arena, &facts->state_roots, qs_arena_copy(arena, folders->state_root));
  if (root) qs_strings_add(arena, &facts->state_roots, root);
  return root;
}

bool qs_find_state_roots(qs_resolver *resolver, qs_host_facts *facts, qs_error *err) {
  qs_folders folders;
  if (!choose_state_root(&folders, facts->host_env, err)) return false;
  add_state_roots(&folders, resolver, facts);
  return !resolver->arena->failed || qs_fail_memory(err);
}

bool qs_make_command_folders(const qs_folders *folders, qs_resolver *resolver, qs_host_facts *facts,
                             qs_error *err) {
  qs_arena *arena = resolver->arena;
  const char *workspace = qs_resolve(resolver, facts->workspace).path;
  const char *name = qs_layer_name(arena, workspace),
             *root = add_state_roots(folders, resolver, facts);
  if (arena->failed) return qs_fail_memory(err);
  if (facts->ephemeral) return true;
  facts->temp = qs_path_join(arena, folders->own, "tmp");
  if (!make_private(facts->temp)) return qs_fail_errno(err, "could not make %s", facts->temp);
  bool first_use = mark_in_use(arena, folders, name);
  /* The sandbox leaves nothing in a workspace, even one that is the home folder. */
  if (!root || qs_path_within(root, workspace) ||
      !make_layer(arena, root, qs_path_join(arena, root, name))) {
    root = qs_path_join(arena, folders->state_root, "caches");
    if (!make_layer(arena, root, qs_path_join(arena, root, name)))
      return qs_fail_errno(err, "could not make a layer in %s", root);
  }
  facts->layer = qs_path_join(arena, root, name);
  if (first_use) record_use(arena, facts->layer, workspace);
  return true;
}
