/* The folders that the sandbox keeps: one for each session, and a cache for each workspace. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/text.h"
#include "os/linux/folders.h"
#include "os/linux/plan.h"
#include "os/linux/shared/disk.h"
#include "os/linux/shared/io.h"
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
static bool choose_state_root(qs_os_session *session, const cJSON *host_env, qs_error *err) {
  const char *bases[] = {"/var/tmp", qs_json_text(host_env, "XDG_RUNTIME_DIR"),
                         qs_json_text(host_env, "TMPDIR"), "/tmp"};
  for (size_t i = 0; i < QS_COUNT(bases); i++) {
    char real[PATH_MAX];
    if (!bases[i] || bases[i][0] != '/' || !realpath(bases[i], real) || strlen(real) > 1024)
      continue;
    snprintf(session->state_root, sizeof session->state_root, "%.1024s/qiming-%u", real, geteuid());
    if (make_private(session->state_root) && access(session->state_root, W_OK) == 0) return true;
  }
  return qs_fail_errno(err, "could not make a folder of this user's own in /var/tmp or /tmp");
}

static bool write_new(int folder, const char *name, const char *text) {
  int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  bool wrote = fd >= 0 && qs_write_all(fd, text, strlen(text));
  qs_close(&fd);
  return wrote;
}

/* Inside, every name but these is asked of the session's own DNS server. */
static bool write_stand_ins(int folder) {
  char name[HOST_NAME_MAX + 1] = "", hosts[256];
  gethostname(name, sizeof name - 1);
  snprintf(hosts, sizeof hosts, "127.0.0.1 localhost %s\n::1 localhost ip6-localhost\n", name);
  return write_new(folder, QS_HOSTS_FILE, hosts) &&
         write_new(folder, QS_RESOLVER_FILE, "nameserver 127.0.0.1\n");
}

bool qs_make_session_folder(qs_os_session *session, const cJSON *host_env, qs_error *err) {
  if (!choose_state_root(session, host_env, err)) return false;
  snprintf(session->folder, sizeof session->folder, "%s/" QS_SESSION_PREFIX "XXXXXX",
           session->state_root);
  if (mkdtemp(session->folder)) {
    int *lock = &session->folder_lock;
    *lock = open(session->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*lock >= 0 && flock(*lock, LOCK_SH) == 0 && write_stand_ins(*lock)) return true;
    qs_close(lock);
  }
  qs_fail_errno(err, "could not make the session's folder in %s", session->state_root);
  session->folder[0] = '\0';
  return false;
}

/* The real path of the user's folder of caches; NULL if there can be none. */
static const char *user_caches(qs_resolver *resolver, const qs_surroundings *around) {
  qs_arena *arena = resolver->arena;
  const char *base = qs_json_text(around->host_env, "XDG_CACHE_HOME");
  if (!base || base[0] != '/') base = qs_path_join(arena, around->home, ".cache");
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

static bool make_cache(qs_arena *arena, const char *root, const char *cache) {
  if (make_private(root) && make_private(cache)) return true;
  return mkdir(qs_path_parent(arena, root), 0700) == 0 && make_private(root) && make_private(cache);
}

bool qs_make_command_folders(qs_os_session *session, qs_resolver *resolver, qs_surroundings *around,
                             qs_error *err) {
  qs_arena *arena = resolver->arena;
  const char *workspace = qs_resolve(resolver, around->workspace).path;
  const char *name = qs_cache_name(arena, workspace), *root = user_caches(resolver, around);
  around->temp = qs_path_join(arena, session->folder, "tmp");
  if (!make_private(around->temp)) return qs_fail_errno(err, "could not make %s", around->temp);
  qs_strings_add(arena, &around->state_roots, qs_arena_copy(arena, session->state_root));
  if (root) qs_strings_add(arena, &around->state_roots, root);
  /* The sandbox leaves nothing in a workspace, even one that is the home folder. */
  if (!root || qs_path_within(root, workspace) ||
      !make_cache(arena, root, qs_path_join(arena, root, name))) {
    root = qs_path_join(arena, session->state_root, "caches");
    if (!make_cache(arena, root, qs_path_join(arena, root, name)))
      return qs_fail_errno(err, "could not make a cache folder in %s", root);
  }
  around->cache = qs_path_join(arena, root, name);
  return true;
}

/* Commands write in the cache, so no name in it is followed. A file that cannot be written costs
 * the command its mirror, and no rule. */
static void write_cache_file(qs_arena *arena, const char *cache, const qs_cache_file *file) {
  const int flags = O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC;
  const char *path = qs_path_join(arena, cache, file->name), *parent = qs_path_parent(arena, path);
  const char *present = qs_real_disk.read(&qs_real_disk, arena, path);
  if (qs_equal(present ? present : "", file->text)) return;
  mkdir(parent, 0700);
  int folder = open(parent, flags);
  if (folder >= 0)
    qs_replace_file(folder, qs_path_name(path), file->text, strlen(file->text), NULL);
  qs_close(&folder);
}

void qs_write_cache_files(qs_arena *arena, const qs_compiled *compiled) {
  for (size_t i = 0; i < compiled->cache_file_count; i++)
    write_cache_file(arena, compiled->cache, &compiled->cache_files[i]);
}
