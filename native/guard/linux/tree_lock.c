#include "guard/linux/tree_lock.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/fs.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum {
  SLOTS = 2048, /* so many commands can write at once */
  DEEPEST = 15, /* folders that are alike this far down count as one */
  PATIENCE_MS = 30000,
  PRIORITY_US = 20000, /* how long an exclusive waiter keeps new shared holders out */
  SHORTEST_PAUSE_US = 20,
  LONGEST_PAUSE_US = 2000
};

enum { FREE, SHARED, EXCLUSIVE };

/* `hashes[n]` stands for the folder's first n + 1 names. */
typedef struct {
  uint32_t depth, hashes[DEEPEST];
} published_folder;

typedef struct {
  uint32_t count;
  published_folder folders[QS_SCOPE_FOLDERS];
} published_scope;

/* The lock file. A slot belongs to whoever has the record lock on the byte with its number. */
struct qs_lock_table {
  _Atomic uint64_t edition;
  atomic_uint slots_used;
  atomic_uchar modes[SLOTS];
  published_scope scopes[SLOTS];
};

/* ---- Scopes ---- */

static const char *project_folder(const qs_policy *policy) {
  return policy->alias && policy->alias[0] ? policy->alias : policy->workspace;
}

const char *qs_folder_to_lock(const qs_policy *policy, const char *path) {
  const qs_rule *nearest = NULL, *end;
  for (const qs_rule *rule = qs_rules_for(policy, path, &end); rule < end; rule++)
    if (rule->kind == QS_ALLOW_WRITE && qs_path_within(path, rule->path) &&
        (!nearest || qs_path_within(rule->path, nearest->path)))
      nearest = rule;
  if (!nearest) return NULL;
  /* The layer and a private /tmp are at the same paths in sandboxes that do not share them, and a
   * workspace that is shown elsewhere is known to others by the host's path. */
  bool is_own = nearest->flags & QS_RULE_SCRATCH && !qs_equal(nearest->label, QS_SESSION_TEMP_RULE);
  bool is_shown = project_folder(policy) != policy->workspace &&
                  qs_path_within(nearest->path, policy->workspace);
  return is_own || is_shown ? project_folder(policy) : nearest->path;
}

bool qs_scope_covers(const qs_lock_scope *scope, const char *folder) {
  for (size_t i = 0; folder && i < scope->count; i++)
    if (qs_path_within(folder, scope->folders[i])) return true;
  return !folder;
}

void qs_scope_add(qs_lock_scope *scope, const char *folder) {
  if (qs_scope_covers(scope, folder)) return;
  if (scope->count == QS_SCOPE_FOLDERS)
    *scope = (qs_lock_scope){{"/"}, 1};
  else
    scope->folders[scope->count++] = folder;
}

void qs_scope_add_project(qs_lock_scope *scope, const qs_policy *policy) {
  qs_scope_add(scope, project_folder(policy));
  if (policy->linked_repository[0]) qs_scope_add(scope, policy->linked_repository);
}

/* Letter case is ignored, which at worst makes two holders wait for each other. */
static published_folder publish_folder(const char *path) {
  published_folder folder = {0};
  uint32_t hash = 2166136261U; /* FNV-1a */
  for (const char *at = path + 1; *at && folder.depth < DEEPEST; at++) {
    hash = (hash ^ (unsigned char)qs_lower(*at)) * 16777619U;
    if (!at[1] || at[1] == '/') folder.hashes[folder.depth++] = hash;
  }
  return folder;
}

/* The other's may be changing, or be rubbish. It then looks at ours afterwards. */
static bool overlap(const published_scope *ours, const published_scope *other) {
  for (const published_folder *a = ours->folders; a < ours->folders + ours->count; a++) {
    for (size_t i = 0; i < other->count && i < QS_SCOPE_FOLDERS; i++) {
      uint32_t theirs = other->folders[i].depth, depth = theirs < a->depth ? theirs : a->depth;
      if (depth == 0 || a->hashes[depth - 1] == other->folders[i].hashes[depth - 1]) return true;
    }
  }
  return false;
}

/* ---- The file ---- */

/* A write through a mapping cannot report a full disk, and kills the process instead. So the file
 * gets all its blocks now, and btrfs is told not to copy them when they are written. */
static bool allocate(int fd, off_t size) {
  int flags;
  if (ioctl(fd, FS_IOC_GETFLAGS, &flags) == 0)
    ioctl(fd, FS_IOC_SETFLAGS, &(int){flags | FS_NOCOW_FL});
  return (errno = posix_fallocate(fd, 0, size)) == 0;
}

int qs_tree_lock_open(const char *state_root) {
  const off_t size = sizeof(struct qs_lock_table);
  char path[PATH_MAX];
  struct stat status;
  snprintf(path, sizeof path, "%s/folders.lock", state_root);
  int fd = open(path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
  if (fd >= 0 && (fstat(fd, &status) != 0 || (status.st_size < size && !allocate(fd, size))))
    qs_close(&fd);
  return fd;
}

void qs_tree_lock_init(qs_tree_lock *lock, int fd) {
  *lock = (qs_tree_lock){.fd = fd,
                         .patience_ms = PATIENCE_MS,
                         .threads = PTHREAD_RWLOCK_INITIALIZER,
                         .mutex = PTHREAD_MUTEX_INITIALIZER};
}

void qs_tree_lock_free(qs_tree_lock *lock) {
  assert(lock->holders == 0);
  if (lock->table) munmap(lock->table, sizeof *lock->table);
  lock->table = NULL;
}

static struct flock record_of(unsigned slot) {
  return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = slot, .l_len = 1};
}

static bool claim_slot(qs_tree_lock *lock) {
  for (lock->slot = 0;; lock->slot++) {
    struct flock record = record_of(lock->slot);
    errno = ENOLCK;
    if (lock->slot < SLOTS && fcntl(lock->fd, F_OFD_SETLK, &record) == 0) break;
    if (errno != EAGAIN && errno != EACCES) return false;
  }
  struct qs_lock_table *table =
      mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, lock->fd, 0);
  if (table == MAP_FAILED) return false;
  table->modes[lock->slot] = FREE;
  unsigned used = table->slots_used;
  while (used <= lock->slot &&
         !atomic_compare_exchange_weak(&table->slots_used, &used, lock->slot + 1))
    continue;
  lock->table = table;
  return true;
}

static bool is_alive(const qs_tree_lock *lock, unsigned slot) {
  struct flock record = record_of(slot);
  return fcntl(lock->fd, F_OFD_GETLK, &record) != 0 || record.l_type != F_UNLCK;
}

/* The strongest mode in which another process holds, or wants, what is in the way; or FREE. */
static unsigned strongest_rival(const qs_tree_lock *lock, unsigned mode) {
  struct qs_lock_table *table = lock->table;
  unsigned strongest = FREE, used = table->slots_used;
  for (unsigned slot = 0; slot < used && slot < SLOTS; slot++) {
    unsigned theirs = table->modes[slot];
    if (slot != lock->slot && theirs > strongest && (mode == EXCLUSIVE || theirs == EXCLUSIVE) &&
        overlap(&table->scopes[lock->slot], &table->scopes[slot]) && is_alive(lock, slot))
      strongest = theirs;
  }
  return strongest;
}

/* Each side sets its mode before it looks, so of two that come at once at least one sees the other.
 * The holder may be a process that was stopped, so the wait has a limit. */
static bool take_among_processes(qs_tree_lock *lock, const qs_lock_scope *scope, unsigned mode) {
  if (!lock->table && !claim_slot(lock)) return false;
  atomic_uchar *our_mode = &lock->table->modes[lock->slot];
  published_scope *ours = &lock->table->scopes[lock->slot];
  ours->count = (uint32_t)scope->count;
  for (size_t i = 0; i < scope->count; i++) ours->folders[i] = publish_folder(scope->folders[i]);
  uint64_t began = 0;
  for (unsigned pause = SHORTEST_PAUSE_US;; pause += pause < LONGEST_PAUSE_US ? pause / 4 : 0) {
    *our_mode = (unsigned char)mode;
    unsigned rival = strongest_rival(lock, mode);
    if (rival == FREE) break;
    uint64_t now = qs_now_us(), waited = now - (began = began ? began : now);
    bool gives_up = lock->cancelled || waited >= lock->patience_ms * UINT64_C(1000);
    if (gives_up || rival == EXCLUSIVE || waited > PRIORITY_US) *our_mode = FREE;
    errno = ENOLCK;
    if (gives_up) return false;
    usleep(pause + (unsigned)(now % pause)); /* unevenly, or two could give way in step for ever */
  }
  lock->scope = *scope;
  lock->edition = lock->table->edition;
  return true;
}

/* ---- Threads ---- */

static bool holds_all(const qs_tree_lock *lock, const qs_lock_scope *scope) {
  for (size_t i = 0; i < scope->count; i++)
    if (!qs_scope_covers(&lock->scope, scope->folders[i])) return false;
  return true;
}

/* The process has one slot, so a thread joins the others only if their scope covers its own.
 * Otherwise it waits until it is alone. */
static bool take(qs_tree_lock *lock, const qs_lock_scope *scope, bool exclusive, bool alone) {
  if ((alone ? pthread_rwlock_wrlock : pthread_rwlock_rdlock)(&lock->threads) != 0) return false;
  pthread_mutex_lock(&lock->mutex);
  bool has_company = lock->holders > 0;
  errno = ENOLCK;
  bool held = !lock->cancelled &&
              (has_company ? holds_all(lock, scope)
                           : take_among_processes(lock, scope, exclusive ? EXCLUSIVE : SHARED));
  lock->holders += held;
  pthread_mutex_unlock(&lock->mutex);
  if (held) return true;
  pthread_rwlock_unlock(&lock->threads);
  return has_company && take(lock, scope, exclusive, true);
}

bool qs_tree_lock_take(qs_tree_lock *lock, const qs_lock_scope *scope, bool exclusive) {
  return take(lock, scope, exclusive, exclusive);
}

void qs_tree_lock_release(qs_tree_lock *lock) {
  pthread_mutex_lock(&lock->mutex);
  assert(lock->holders > 0);
  if (--lock->holders == 0) lock->table->modes[lock->slot] = FREE;
  pthread_mutex_unlock(&lock->mutex);
  pthread_rwlock_unlock(&lock->threads);
}

void qs_tree_lock_cancel(qs_tree_lock *lock) {
  lock->cancelled = true;
  if (pthread_rwlock_wrlock(&lock->threads) == 0) pthread_rwlock_unlock(&lock->threads);
}

/* If somebody with another scope has announced meanwhile, the two numbers stay apart. */
void qs_tree_lock_announce(qs_tree_lock *lock) {
  assert(lock->holders > 0);
  lock->edition++;
  lock->table->edition++;
}
