#include "helper/linux/broker/open.h"

#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/checked_files.h"
#include "helper/linux/broker/devices.h"
#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/hooks.h"
#include "helper/linux/broker/linked_caches.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/refusals.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_ATTEMPTS = 64, LARGE_FILE = 16 << 20, AGAIN = -20000 };

typedef struct {
  const qs_place *place;
  int flags;
} reopening;

static long reopen(void *context) {
  const reopening *r = context;
  return qs_place_reopen(r->place, r->flags);
}

static long give(qs_call *call, long fd, int flags, mode_t mode) {
  bool runnable = S_ISREG(mode) && mode & 0111 && (flags & O_ACCMODE) != O_RDONLY;
  return fd < 0 ? fd : qs_give_descriptor(call, (int)fd, -1, flags & O_CLOEXEC, runnable);
}

/* The place holds the file itself, so this needs no lock, and may be slow. */
static long open_found(qs_call *call, int flags) {
  const struct stat *status = &call->place.status;
  reopening r = {&call->place, flags & ~O_EXCL};
  qs_unlock(call);
  if (flags & O_TRUNC && status->st_size > LARGE_FILE) qs_may_block(call);
  bool waits = S_ISFIFO(status->st_mode) && !(flags & O_NONBLOCK) && !qs_is_nameless(&call->place);
  return give(call, waits ? qs_wait_for(call, reopen, &r) : reopen(&r), flags, status->st_mode);
}

/* Through the broker, /proc would show the supervisor's memory and descriptors to the command. */
static bool reveals_supervisor(const qs_place *place) {
  static const char *const harmless[] = {"stat", "statm", "status", "cmdline", "comm"};
  if (S_ISDIR(place->status.st_mode) || !qs_place_is_ours(place)) return false;
  for (size_t i = 0; i < QS_COUNT(harmless); i++)
    if (qs_equal(qs_path_name(place->path), harmless[i])) return false;
  return true;
}

static long allow_read(qs_call *call) {
  const qs_broker *broker = call->broker;
  const qs_place *place = &call->place;
  if (qs_is_nameless(place)) return 0;
  if (reveals_supervisor(place)) return -EACCES;
  /* The folders on the way to the mounts are the sandbox's own, and hold nothing else. */
  if (broker->setup.spec->own_root && S_ISDIR(place->status.st_mode) &&
      place->status.st_dev == broker->root_device)
    return 0;
  qs_verdict verdict = qs_may_read(broker->policy, place->path);
  const char *rule = verdict.allowed ? NULL : verdict.rule;
  if (!rule && S_ISREG(place->status.st_mode) && qs_path_within(place->path, "/dev/shm"))
    rule = qs_host_entry_refusal(call, place->path, true);
  return rule ? qs_refuse(call, QS_OP_READ, place->path, rule) : 0;
}

static long read_not_found(qs_call *call, long error) {
  const qs_spec *spec = call->broker->setup.spec;
  const char *path = call->place.path;
  if (error == -ENOENT && spec->report_reads && spec->features.isolated && path[0] == '/' &&
      !qs_folder_verdict(&spec->policy, path, false).allowed && !call->outside)
    qs_recorder_add_violation(call->broker->setup.recorder, QS_OP_READ, path,
                              qs_may_read(&spec->policy, path).rule, true);
  return error;
}

static long create_masked(qs_call *call, int folder, const char *name, int flags, mode_t mode) {
  long result = qs_umask_begin(call);
  if (result != 0) return result;
  result = qs_result(openat(folder, name, flags | O_CLOEXEC | O_NOCTTY, mode));
  qs_umask_end(call);
  return result;
}

static long open_new(qs_call *call, int flags, mode_t mode) {
  qs_place *place = &call->place;
  qs_git_role role;
  if (place->slash) return -EISDIR;
  long result = qs_allow_create(call, place, S_IFREG, &role);
  if (result == QS_AT_HOOK) return qs_open_new_hook(call, flags);
  if (result != 0) return result;
  if (role) return qs_open_checked(call, role, false, flags, mode);
  /* O_EXCL: whatever has appeared since we looked has not been checked. */
  result = create_masked(call, place->folder, place->name, flags | O_EXCL, mode);
  qs_note_made(call, place, result);
  size_t size = strlen(place->path) + 1;
  if (result >= 0 && size <= PATH_MAX && fstat((int)result, &call->newest.status) == 0)
    memcpy(call->newest.path, place->path, size);
  return result == -EEXIST && !(flags & O_EXCL) ? AGAIN : give(call, result, flags, S_IFREG | mode);
}

/* A file with no name can get one only through link, which is checked. */
static long open_unnamed(qs_call *call, int flags, mode_t mode) {
  const qs_place *place = &call->place;
  if (!S_ISDIR(place->status.st_mode)) return -ENOTDIR;
  qs_verdict verdict = qs_may_write(call->broker->policy, place->path);
  if (!verdict.allowed) return qs_refuse(call, QS_OP_WRITE, place->path, verdict.rule);
  long fd = create_masked(call, place->object, ".", flags & ~O_NOFOLLOW, mode);
  if (fd >= 0) qs_record_made(&call->broker->guard.exemptions, (int)fd, "");
  return give(call, fd, flags, S_IFREG | mode);
}

/* The kernel's protected_regular, which a reopening would pass by. */
static bool is_planted(const qs_place *place) {
  struct stat folder;
  return place->folder >= 0 && place->status.st_uid != geteuid() &&
         fstat(place->folder, &folder) == 0 && folder.st_mode & S_ISVTX &&
         folder.st_mode & S_IWOTH && folder.st_uid != place->status.st_uid;
}

static long open_existing(qs_call *call, int flags, bool writes) {
  qs_place *place = &call->place;
  mode_t type = place->status.st_mode;
  qs_git_role role = QS_GIT_NOTHING;
  if (flags & O_DIRECTORY && !S_ISDIR(type)) return -ENOTDIR;
  if (S_ISLNK(type)) return -ELOOP;
  if (S_ISDIR(type) && (writes || flags & O_CREAT)) return -EISDIR;
  if (S_ISCHR(type) || S_ISBLK(type)) return qs_open_device(call, place, flags);
  if (flags & O_CREAT && is_planted(place)) return -EACCES;
  qs_intent intent = flags & O_TRUNC ? QS_DISCARDS_CONTENT : QS_WRITES_IN_PLACE;
  long result = writes ? qs_allow_change(call, place, intent, &role) : allow_read(call);
  if (result == QS_AT_HOOK) return qs_open_hook(call, flags);
  if (result != 0) return result;
  return role ? qs_open_checked(call, role, true, flags, 0) : open_found(call, flags);
}

static long attempt(qs_call *call, int flags, mode_t mode, bool exclusive) {
  qs_place *place = &call->place;
  bool writes = (flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC, creates = flags & O_CREAT;
  bool only_new = creates && flags & O_EXCL;
  long result = writes || creates ? qs_lock(call, exclusive) : 0;
  if (result != 0) return result;
  result =
      qs_find_object(call, place, qs_folder_argument(call, false), call->path,
                     only_new || flags & O_NOFOLLOW ? AT_SYMLINK_NOFOLLOW : 0, writes || creates);
  if (call->locked && qs_needs_exclusive(call)) return attempt(call, flags, mode, true);
  if (creates && place->slash && (place->folder >= 0 || result == -ELOOP) &&
      !qs_place_is_dots(place))
    return -EISDIR;
  if (result == -ENOENT && creates && place->folder >= 0) return open_new(call, flags, mode);
  if (result != 0 && !writes && !creates) return read_not_found(call, result);
  if (result != 0) return qs_write_not_found(call, place, result, creates);
  if (only_new && !qs_is_removed_hook(call)) return -EEXIST;
  if ((flags & O_TMPFILE) == O_TMPFILE) return open_unnamed(call, flags, mode);
  return open_existing(call, flags, writes);
}

/* Nothing can be created at "name/", whatever is there. */
static long create_with_slash(qs_call *call) {
  qs_place *place = &call->place;
  long result = qs_find(call, place, qs_folder_argument(call, false), call->path);
  if (result != 0) return result;
  if (qs_place_is_dots(place)) return AGAIN;
  return faccessat(place->folder, ".", F_OK, 0) != 0 ? -errno : -EISDIR;
}

long qs_on_open(qs_call *call) {
  int flags = qs_flags(call);
  bool unnamed = flags & O_TMPFILE & ~O_DIRECTORY;
  if (flags & O_CREAT && flags & O_DIRECTORY) return -EINVAL;
  if (unnamed && (!(flags & O_DIRECTORY) || (flags & O_ACCMODE) == O_RDONLY)) return -EINVAL;
  long result = qs_read_paths(call);
  if (result != 0) return result;
  /* bash tries this at every start. */
  if (!call->broker->has_terminal && flags == (O_RDWR | O_NONBLOCK) &&
      qs_equal(call->path, "/dev/tty"))
    return -ENXIO;
  call->handles_hooks = true;
  /* So programs make a file with a random name, which tells the user nothing, to rename it later.
   */
  call->needs_folder = flags & O_EXCL && (flags & O_ACCMODE) == O_RDWR;
  call->needs_vacancy = flags & O_CREAT && flags & O_EXCL;
  /* A read that came here only in case it is to be redirected is Landlock's to decide. */
  if (!(flags & (O_ACCMODE | O_CREAT | O_TRUNC)) &&
      !qs_redirect_read(call, qs_folder_argument(call, false), call->path) &&
      !call->broker->setup.spec->watch_reads && call->broker->outside_count == 0)
    return QS_CONTINUE;
  result = flags & O_CREAT && qs_ends_with(call->path, "/") ? create_with_slash(call) : AGAIN;
  for (int i = 0; i < MOST_ATTEMPTS && result == AGAIN; i++)
    result = attempt(call, flags, (mode_t)qs_rest(call, 0) & 07777, false);
  return result == AGAIN ? -EAGAIN : result;
}
