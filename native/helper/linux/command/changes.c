#include "helper/linux/command/changes.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/text.h"
#include "ipc/protocol.h"
#include "ipc/wire.h"
#include "os/linux/place.h"
#include "os/linux/tree_walk.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_TOUCHED = 200000, MOST_TOUCHED_BYTES = 32 << 20, MOST_OPEN_FOLDERS = 48 };

/* A folder as it was when the command changed something below it. */
typedef struct {
  const char *path;
  size_t since;   /* on the clock that departures advance */
  uint64_t inode; /* 0 if it was not there */
  int fd;         /* follows it when it moves; -1 for all but the first few */
  enum { UNEXAMINED, IN_PLACE, TAKEN_ALONG, ELSEWHERE } fate; /* found out at the end */
} holder;

typedef struct {
  size_t when;
  bool unlisted; /* what was or is below this path is not all remembered */
} departure;

typedef struct {
  uint64_t inode, size, modified_ns;
  uint32_t mode, owner, group;
  bool marked;
  bool reported; /* and not touched since, so it counts as not remembered */
  holder *folder;
} state;

void qs_changes_init(qs_changes *changes) {
  *changes = (qs_changes){.mutex = PTHREAD_MUTEX_INITIALIZER};
}

static uint64_t nanoseconds(struct timespec time) {
  return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

/* Of a folder only the type, mode and owner count: the rest follows from what is in it. */
static state state_of(const struct stat *status) {
  state s = {.mode = status->st_mode, .owner = status->st_uid, .group = status->st_gid};
  if (S_ISDIR(status->st_mode)) return s;
  s.inode = status->st_ino;
  s.size = (uint64_t)status->st_size;
  s.modified_ns = nanoseconds(status->st_mtim);
  return s;
}

/* Returns the value for a key, which is zeroed if it is new. Returns NULL if there is no room. */
static void *value_at(qs_changes *changes, qs_table *table, const char *path, size_t length,
                      size_t size) {
  qs_table_entry *entry = qs_table_find(table, path, length);
  if (entry) return entry->value;
  bool room = table->count < MOST_TOUCHED && changes->path_bytes < MOST_TOUCHED_BYTES;
  void *value = room ? qs_arena_alloc(&changes->arena, size) : NULL;
  entry = value ? qs_table_add(&changes->arena, table, path, length) : NULL;
  if (!entry) {
    changes->truncated = true;
    return NULL;
  }
  changes->path_bytes += length;
  return entry->value = value;
}

/* ---- Folders ---- */

/* Sums up the departures of the folder that is the first `length` bytes of `path`, and of those
 * above it. */
static departure departures_of(const qs_changes *changes, const char *path, size_t length) {
  departure all = {0};
  while (length > 0 && changes->departures.count > 0) {
    const qs_table_entry *entry = qs_table_find(&changes->departures, path, length);
    const departure *one = entry ? entry->value : &all;
    if (one->when > all.when) all.when = one->when;
    all.unlisted |= one->unlisted;
    while (length > 0 && path[--length] != '/') continue;
  }
  return all;
}

static void release(qs_changes *changes, holder *folder) {
  if (folder->fd >= 0) changes->open_folders--;
  qs_close(&folder->fd);
}

static void identify(qs_changes *changes, holder *folder) {
  struct stat status;
  release(changes, folder);
  folder->since = changes->clock;
  folder->inode = qs_stat_path(folder->path, &status) == 0 ? status.st_ino : 0;
  if (folder->inode && changes->open_folders < MOST_OPEN_FOLDERS)
    folder->fd = qs_open_path(folder->path, O_PATH | O_DIRECTORY | O_NOFOLLOW);
  if (folder->fd >= 0) changes->open_folders++;
}

/* The folder that is the first `length` bytes of `path`, which last departed at `departed`. */
static holder *holder_at(qs_changes *changes, const char *path, size_t length, size_t departed) {
  holder *folder =
      length ? value_at(changes, &changes->folders, path, length, sizeof *folder) : NULL;
  if (!folder) return NULL;
  bool is_new = !folder->path;
  if (is_new) *folder = (holder){.path = changes->folders.last->key, .fd = -1};
  if (is_new || folder->since < departed) identify(changes, folder);
  return folder;
}

static void depart(qs_changes *changes, const char *path, bool unlisted) {
  size_t length = strlen(path);
  departure *latest = value_at(changes, &changes->departures, path, length, sizeof *latest);
  if (latest) *latest = (departure){++changes->clock, latest->unlisted || unlisted};
  const qs_table_entry *folder = qs_table_find(&changes->folders, path, length);
  if (folder) release(changes, folder->value);
}

/* ---- While the command runs ---- */

/* Remembers a path that is not remembered yet. The first `held` bytes name the folder to follow. */
static void remember(qs_changes *changes, const char *path, size_t held, const struct stat *now) {
  departure above = departures_of(changes, path, held);
  if (above.unlisted) return; /* `now` may not be what was there when the command began */
  state *before = value_at(changes, &changes->touched, path, strlen(path), sizeof *before);
  if (!before) return;
  *before = now ? state_of(now) : (state){0};
  before->folder = holder_at(changes, path, held, above.when);
}

static bool is_remembered(const qs_changes *changes, const char *path) {
  const qs_table_entry *entry = qs_table_find(&changes->touched, path, strlen(path));
  return entry && !((const state *)entry->value)->reported;
}

void qs_changes_before(qs_changes *changes, const char *path, const struct stat *now) {
  size_t held = (size_t)(qs_path_name(path) - path);
  pthread_mutex_lock(&changes->mutex);
  bool first = !is_remembered(changes, path);
  if (first) remember(changes, path, held ? held - 1 : 0, now);
  pthread_mutex_unlock(&changes->mutex);
  if (first && now && !S_ISDIR(now->st_mode)) qs_outwait_tick(nanoseconds(now->st_mtim));
}

typedef struct {
  qs_changes *changes;
  size_t from_length, to_length;
  bool lists_from, lists_to, to_exists;
  qs_buffer to;       /* the path that the entry at hand will have */
  uint64_t newest_ns; /* the latest time of change that is not in the future */
  uint64_t now_ns;
} tree_move;

/* `folder` and `name` lead to the entry at `path`, or `name` is NULL if there is none. */
static bool remember_moved(tree_move *move, const char *path, size_t held, int folder,
                           const char *name) {
  struct stat status;
  if (is_remembered(move->changes, path)) return true;
  if (move->changes->moved_paths == QS_MOST_CHANGES) return false;
  move->changes->moved_paths++;
  bool exists = name && (folder < 0 ? qs_stat_path(path, &status)
                                    : fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW)) == 0;
  uint64_t modified_ns = exists ? nanoseconds(status.st_mtim) : 0;
  if (modified_ns > move->newest_ns && modified_ns <= move->now_ns) move->newest_ns = modified_ns;
  remember(move->changes, path, held, exists ? &status : NULL);
  return true;
}

static bool visit_moved(void *context, const qs_tree_entry *entry) {
  tree_move *move = context;
  qs_buffer_truncate(&move->to, move->to_length);
  qs_buffer_add_text(&move->to, entry->path + move->from_length);
  return !move->to.failed &&
         (!move->lists_from ||
          remember_moved(move, entry->path, move->from_length, entry->folder, entry->name)) &&
         (!move->lists_to || remember_moved(move, move->to.data, move->to_length, -1,
                                            move->to_exists ? entry->name : NULL));
}

bool qs_changes_before_move(qs_changes *changes, const char *from, const char *to, bool lists_from,
                            bool lists_to) {
  struct stat status;
  struct timespec now;
  if (!lists_from && !lists_to) return true;
  clock_gettime(CLOCK_REALTIME, &now);
  tree_move move = {changes,
                    strlen(from),
                    strlen(to),
                    lists_from,
                    lists_to,
                    qs_stat_path(to, &status) == 0,
                    {0},
                    0,
                    nanoseconds(now)};
  qs_buffer_add_text(&move.to, to);
  pthread_mutex_lock(&changes->mutex);
  bool whole = !move.to.failed && qs_walk_tree(from, visit_moved, &move) == 0;
  pthread_mutex_unlock(&changes->mutex);
  qs_buffer_free(&move.to);
  qs_outwait_tick(move.newest_ns);
  return whole;
}

void qs_changes_after_move(qs_changes *changes, const char *from, const char *to, bool whole) {
  pthread_mutex_lock(&changes->mutex);
  changes->truncated |= !whole;
  depart(changes, from, !whole);
  depart(changes, to, !whole);
  const qs_table_entry *arrived = qs_table_find(&changes->folders, to, strlen(to));
  if (arrived) identify(changes, arrived->value);
  pthread_mutex_unlock(&changes->mutex);
}

void qs_changes_after_rmdir(qs_changes *changes, const char *path) {
  pthread_mutex_lock(&changes->mutex);
  if (qs_table_find(&changes->folders, path, strlen(path))) depart(changes, path, false);
  pthread_mutex_unlock(&changes->mutex);
}

void qs_changes_mark_modified(qs_changes *changes, const char *path) {
  pthread_mutex_lock(&changes->mutex);
  qs_table_entry *entry = qs_table_find(&changes->touched, path, strlen(path));
  if (entry) ((state *)entry->value)->marked = true;
  pthread_mutex_unlock(&changes->mutex);
}

/* ---- At the end ---- */

/* As qs_stat_path, but an entry that is reached only through a symlink is not there. */
static int stat_real(qs_changes *changes, const char *path, struct stat *status) {
  if (qs_stat_path(path, status) != 0) return -1;
  /* Most entries are in the same folder as the one before. */
  size_t folder_length = (size_t)(qs_path_name(path) - path);
  if (changes->last_real && strncmp(changes->last_real, path, folder_length) == 0) return 0;
  int fd = qs_open_without_links(AT_FDCWD, path, O_PATH | O_NOFOLLOW);
  bool linked = fd < 0 && errno == ELOOP;
  qs_close(&fd);
  if (linked)
    errno = ENOENT;
  else
    changes->last_real = path;
  return linked ? -1 : 0;
}

static qs_change compare(const state *before, const struct stat *status) {
  if (!before->mode) return QS_CREATED;
  state after = state_of(status);
  bool same = !before->marked && before->inode == after.inode && before->size == after.size &&
              before->modified_ns == after.modified_ns && before->mode == after.mode &&
              before->owner == after.owner && before->group == after.group;
  return same ? QS_NO_MORE_CHANGES : QS_MODIFIED;
}

static void examine(qs_changes *changes, holder *folder) {
  struct stat status;
  if (!folder->inode ||
      departures_of(changes, folder->path, strlen(folder->path)).when > folder->since)
    folder->fate = TAKEN_ALONG;
  else if ((stat_real(changes, folder->path, &status) == 0 && status.st_ino == folder->inode) ||
           (fstat(folder->fd, &status) == 0 && status.st_nlink == 0))
    folder->fate = IN_PLACE; /* or removed, with all that was in it */
  else
    folder->fate = ELSEWHERE;
}

/* Looks for the entry that was at `path` in its folder, wherever that is now. Returns its present
 * path, or NULL. */
static const char *follow(qs_changes *changes, const holder *folder, const char *path,
                          struct stat *status) {
  char alias[32], place[PATH_MAX];
  const char *rest = path + strlen(folder->path) + 1;
  if (folder->fd < 0 || fstatat(folder->fd, rest, status, AT_SYMLINK_NOFOLLOW) != 0) return NULL;
  snprintf(alias, sizeof alias, "/proc/self/fd/%d", folder->fd);
  ssize_t length = readlink(alias, place, sizeof place - 1);
  if (length <= 0 || place[0] != '/') return NULL;
  place[length] = '\0';
  const char *found = qs_path_join(&changes->arena, place, rest);
  return changes->arena.failed ? NULL : found;
}

/* Sets `*path` to where the entry is now, if someone else has moved its folder. */
static qs_change change_of(qs_changes *changes, const char **path, const state *before) {
  struct stat status;
  holder *folder = before->folder;
  if (stat_real(changes, *path, &status) == 0) return compare(before, &status);
  /* Behind a folder that was closed afterwards, the change that was allowed is taken as made. */
  if (errno == EACCES) return before->mode ? QS_MODIFIED : QS_CREATED;
  if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) {
    changes->truncated = true;
    return QS_NO_MORE_CHANGES;
  }
  if (folder && folder->fate == UNEXAMINED) examine(changes, folder);
  const char *found =
      folder && folder->fate != TAKEN_ALONG ? follow(changes, folder, *path, &status) : NULL;
  /* A folder that had two names while the command ran has its entries listed once. */
  if (found && !qs_equal(found, *path) && is_remembered(changes, found)) return QS_NO_MORE_CHANGES;
  if (found) {
    *path = found;
    return compare(before, &status);
  }
  if (folder && folder->fate == ELSEWHERE) changes->truncated = true;
  return before->mode ? QS_DELETED : QS_NO_MORE_CHANGES;
}

/* Starts a path afresh once its change has been listed. */
static void forget(qs_changes *changes, const char *path, state *before,
                   bool (*is_open)(const char *path)) {
  struct stat status;
  holder *folder = before->folder;
  bool open = stat_real(changes, path, &status) == 0 && S_ISREG(status.st_mode) && is_open(path);
  *before = open ? state_of(&status) : (state){.reported = true};
  before->folder = folder;
}

static void list_changes(qs_changes *changes, bool (*is_open)(const char *path), qs_buffer *frame) {
  size_t listed = 0;
  for (const qs_table_entry *entry = changes->touched.first; entry; entry = entry->next) {
    const char *path = entry->key;
    state *before = entry->value;
    qs_change change = before->reported ? QS_NO_MORE_CHANGES : change_of(changes, &path, before);
    if (change == QS_NO_MORE_CHANGES) continue;
    if (listed++ == QS_MOST_CHANGES) {
      changes->truncated = true;
      break;
    }
    qs_put_number(frame, change);
    qs_put_text(frame, path);
    if (is_open) forget(changes, entry->key, before, is_open);
  }
  qs_put_number(frame, QS_NO_MORE_CHANGES);
  qs_put_number(frame, changes->truncated);
}

void qs_changes_finish(qs_changes *changes, qs_buffer *frame) {
  pthread_mutex_lock(&changes->mutex);
  list_changes(changes, NULL, frame);
}

void qs_changes_report(qs_changes *changes, bool (*is_open)(const char *path), qs_buffer *frame) {
  pthread_mutex_lock(&changes->mutex);
  list_changes(changes, is_open, frame);
  for (const qs_table_entry *entry = changes->folders.first; entry; entry = entry->next)
    ((holder *)entry->value)->fate = UNEXAMINED;
  changes->last_real = NULL;
  pthread_mutex_unlock(&changes->mutex);
}
