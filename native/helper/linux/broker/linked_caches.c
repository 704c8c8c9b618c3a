#include "helper/linux/broker/linked_caches.h"

#include <stdio.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/paths.h"
#include "os/posix/io.h"
#include "os/posix/layer_tree.h"
#include "policy/path.h"

enum { COPY_STEP = 1 << 30 };

/* The layer's folder for the cache that holds `path`, or NULL. */
static const qs_path_pair *cache_holding(const qs_spec *spec, const char *path) {
  for (size_t i = 0; i < spec->linked_caches.count; i++)
    if (qs_path_within(path, spec->linked_caches.items[i].users))
      return &spec->linked_caches.items[i];
  return NULL;
}

bool qs_is_cache_link(const qs_call *call, const qs_place *place) {
  char text[PATH_MAX] = "";
  return S_ISLNK(place->status.st_mode) &&
         readlinkat(place->object, "", text, sizeof text - 1) > 0 &&
         cache_holding(call->broker->setup.spec, text);
}

static bool draft_folder(int folder, const char *draft, const char *original) {
  int made = mkdirat(folder, draft, 0700) == 0
                 ? qs_open_without_links(folder, draft, O_RDONLY | O_DIRECTORY)
                 : -1;
  bool whole = made >= 0 && qs_link_cache_entries(made, original);
  qs_close(&made);
  return whole;
}

static bool draft_file(int folder, const char *draft, int original, const struct stat *status) {
  const struct timespec times[] = {status->st_atim, status->st_mtim};
  int made = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  ssize_t sent = -1;
  while (made >= 0 && (sent = sendfile(made, original, NULL, COPY_STEP)) > 0) continue;
  bool whole = sent == 0 && fchmod(made, status->st_mode & 0777) == 0 && futimens(made, times) == 0;
  qs_close(&made);
  return whole;
}

/* The new entry is made beside the symlink, and swapped in whole: others are reading meanwhile. */
static void replace_link(qs_call *call, int folder, const char *name, const char *original,
                         bool also_folder) {
  char draft[QS_TEMPORARY_NAME_BYTES];
  struct stat status;
  qs_temporary_name(draft, qs_now_us());
  int fd = qs_open_without_links(AT_FDCWD, original, O_RDONLY | O_NONBLOCK);
  if (fd < 0) return;
  if (!call->check.arena.failed && fstat(fd, &status) == 0 &&
      (S_ISDIR(status.st_mode) ? also_folder && draft_folder(folder, draft, original)
                               : S_ISREG(status.st_mode) && draft_file(folder, draft, fd, &status)))
    renameat2(folder, draft, folder, name, RENAME_EXCHANGE);
  unlinkat(folder, draft, 0);
  qs_close(&fd);
}

static void unfold(qs_call *call, const qs_path_pair *cache, const char *path, bool last_folder) {
  int folder = qs_open_without_links(AT_FDCWD, cache->ours, O_RDONLY | O_DIRECTORY);
  for (const char *end = path + strlen(cache->users); *end && folder >= 0;) {
    end += 1 + strcspn(end + 1, "/");
    const char *original = qs_arena_slice(&call->check.arena, path, (size_t)(end - path));
    const char *name = qs_path_name(original);
    if (qs_links_to(folder, name, original))
      replace_link(call, folder, name, original, *end || last_folder);
    int next = qs_open_without_links(folder, name, O_RDONLY | O_DIRECTORY);
    qs_close(&folder);
    folder = next;
  }
  qs_close(&folder);
}

int qs_redirect_write(qs_call *call, qs_place *place, int found, bool changes_entry, bool *moved) {
  const qs_path_pair *cache = cache_holding(call->broker->setup.spec, place->path);
  *moved = cache && qs_may_read(call->broker->policy, place->path).allowed;
  if (!*moved) return found;
  const char *path = qs_arena_copy(&call->check.arena, place->path);
  const char *ours = qs_path_join(&call->check.arena, cache->ours,
                                  qs_path_below(place->path, cache->users, false));
  if (call->check.arena.failed) return -ENOMEM;
  /* No command may move a folder out of the layer while it is being filled. */
  int locked = call->exclusive ? 0 : qs_lock(call, true);
  if (locked != 0) return locked;
  unfold(call, cache, path, changes_entry);
  return qs_place_find(place, -1, ours);
}

/* A folder that the user has too is left to the user's, where its entries are no symlinks. */
static bool redirect_to_layer(qs_call *call, char path[PATH_MAX]) {
  const qs_spec *spec = call->broker->setup.spec;
  const qs_path_pair *cache = spec->redirects_lookups ? cache_holding(spec, path) : NULL;
  if (!cache || strstr(path, "/..")) return false;
  const char *ours =
      qs_path_join(&call->check.arena, cache->ours, qs_path_below(path, cache->users, false));
  struct stat status;
  int fd = qs_open_without_links(AT_FDCWD, ours, O_PATH);
  bool redirected = fd >= 0 && fstat(fd, &status) == 0 && strlen(ours) < PATH_MAX &&
                    !(S_ISDIR(status.st_mode) && access(path, F_OK) == 0);
  qs_close(&fd);
  if (redirected) snprintf(path, PATH_MAX, "%s", ours);
  return redirected;
}

bool qs_redirect_read(qs_call *call, int folder, char path[PATH_MAX]) {
  const qs_path_pairs *stand_ins = &call->broker->setup.spec->stand_ins;
  for (const qs_path_pair *it = stand_ins->items; it < stand_ins->items + stand_ins->count; it++) {
    /* By the text first, since the folder that it names need not exist. */
    if (!qs_equal(path, it->users) &&
        (!qs_equal(qs_path_name(path), qs_path_name(it->users)) ||
         qs_find(call, &call->place, folder, path) != 0 || !qs_equal(call->place.path, it->users)))
      continue;
    snprintf(path, PATH_MAX, "%s", it->ours);
    return true;
  }
  return redirect_to_layer(call, path);
}

/* The calls below come here only under `redirects_lookups`. */

long qs_on_access(qs_call *call) {
  if (qs_read_paths(call) != 0 || !redirect_to_layer(call, call->path)) return QS_CONTINUE;
  return qs_result(access(call->path, (int)qs_rest(call, 0)));
}

long qs_on_stat(qs_call *call) {
  struct stat status;
  if (qs_read_paths(call) != 0 || !redirect_to_layer(call, call->path)) return QS_CONTINUE;
  if (lstat(call->path, &status) != 0) return -errno;
  return qs_write_caller(call, qs_rest(call, 0), &status, sizeof status);
}

long qs_on_statx(qs_call *call) {
  struct statx status;
  if (qs_read_paths(call) != 0 || !redirect_to_layer(call, call->path)) return QS_CONTINUE;
  if (statx(AT_FDCWD, call->path, AT_SYMLINK_NOFOLLOW, (unsigned)qs_rest(call, 0), &status) != 0)
    return -errno;
  return qs_write_caller(call, qs_rest(call, 1), &status, sizeof status);
}
