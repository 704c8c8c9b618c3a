#include "helper/linux/broker/attributes.h"

#include <linux/fs.h>
#include <stdlib.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/devices.h"
#include "helper/linux/broker/dispatch.h"
#include "helper/linux/broker/hooks.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/refusals.h"
#include "os/posix/io.h"

enum { MOST_XATTR_BYTES = 65536, ACL_OWNER_RIGHTS_AT = 6 };

/* The kernel cannot name a file whose path is over PATH_MAX. One that is open for writing was
 * checked when it was opened, and then counts as nameless. */
static bool is_open_for_writing(int fd) {
  int flags = fcntl(fd, F_GETFL) & O_ACCMODE;
  return flags == O_WRONLY || flags == O_RDWR;
}

static bool is_by_descriptor(const qs_call *call, bool path_may_be_null) {
  const qs_layout *layout = call->layout;
  return !layout->path || (path_may_be_null && qs_folder_argument(call, false) != AT_FDCWD &&
                           !qs_argument(call, layout->path - 1U));
}

/* Whether the place holds the caller's very open file, which may be unfit for the call. */
static bool is_borrowed(const qs_call *call, bool path_may_be_null) {
  return call->broker->setup.spec->features.borrows_sockets &&
         is_by_descriptor(call, path_may_be_null);
}

/* Archivers set the times, owner and mode of each file through the descriptor that they have just
 * created it with. That was checked, and lets them do more than this. */
static bool find_newest(qs_call *call, bool path_may_be_null) {
  qs_place *place = &call->place;
  const struct stat *newest = &call->newest.status;
  if (!is_borrowed(call, path_may_be_null) || qs_flags(call) != 0) return false;
  place->object = qs_borrow(call, qs_folder_argument(call, false));
  if (place->object >= 0 && fstat(place->object, &place->status) == 0 &&
      place->status.st_ino == newest->st_ino && place->status.st_dev == newest->st_dev &&
      is_open_for_writing(place->object)) {
    memcpy(place->path, call->newest.path, strlen(call->newest.path) + 1);
    return true;
  }
  qs_place_close(place);
  return false;
}

/* Finds the file of a call that takes a path or a descriptor, and keeps the lock. */
static long find_target(qs_call *call, bool path_may_be_null) {
  int flags = qs_flags(call), fd = qs_folder_argument(call, false);
  if (flags & ~(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) return -EINVAL;
  bool by_descriptor = is_by_descriptor(call, path_may_be_null);
  call->path[0] = '\0';
  long result = !by_descriptor ? qs_read_paths(call) : fd < 0 ? -EBADF : 0;
  if (result == 0) result = qs_lock(call, false);
  if (result != 0) return result;
  result = qs_find_object(call, &call->place, fd, call->path, by_descriptor ? AT_EMPTY_PATH : flags,
                          true);
  if (by_descriptor && result == -ENAMETOOLONG && is_open_for_writing(call->place.object)) return 0;
  return result == 0 ? 0 : qs_write_not_found(call, &call->place, result, false);
}

static long allow_target(qs_call *call, bool path_may_be_null) {
  qs_git_role role;
  if (find_newest(call, path_may_be_null)) return 0;
  long result = find_target(call, path_may_be_null);
  if (result != 0 || qs_is_own_pty(call->broker, &call->place)) return result;
  return qs_allow_change(call, &call->place, QS_KEEPS_CONTENT, &role);
}

long qs_on_truncate(qs_call *call) {
  qs_place *place = &call->place;
  qs_git_role role;
  char alias[32];
  off_t length = (off_t)qs_rest(call, 0);
  long result = length < 0 ? -EINVAL : find_target(call, false);
  if (result == 0 && !S_ISREG(place->status.st_mode))
    return S_ISDIR(place->status.st_mode) ? -EISDIR : -EINVAL;
  if (result == 0) result = qs_allow_change(call, place, QS_DISCARDS_CONTENT, &role);
  if (result != 0) return result;
  if (role) return qs_refuse(call, QS_OP_WRITE, place->path, QS_GIT_SETTINGS_RULE);
  qs_may_block(call);
  return qs_result(truncate(qs_place_alias(place, alias), length));
}

/* `rights` are those that the owner would be left with, as in a mode. */
static long allow_owner_rights(qs_call *call, mode_t rights) {
  const qs_place *place = &call->place;
  bool folder = S_ISDIR(place->status.st_mode);
  mode_t needed = folder ? S_IRUSR | S_IXUSR : S_IRUSR;
  if ((rights & needed) == needed || qs_is_nameless(place)) return 0;
  const char *rule = qs_check_hiding(&call->check, place->path, folder);
  return rule ? qs_refuse(call, QS_OP_WRITE, place->path, rule) : 0;
}

long qs_on_chmod(qs_call *call) {
  char alias[32];
  mode_t mode = (mode_t)qs_rest(call, 0);
  call->handles_hooks = true;
  long result = allow_target(call, false);
  if (result == QS_AT_HOOK) return qs_chmod_hook(call, mode);
  if (result == 0 && S_ISLNK(call->place.status.st_mode)) return -EOPNOTSUPP;
  if (result == 0) result = allow_owner_rights(call, mode);
  if (result != 0) return result;
  return qs_result(is_borrowed(call, false) ? fchmod(call->place.object, mode)
                                            : chmod(qs_place_alias(&call->place, alias), mode));
}

long qs_on_chown(qs_call *call) {
  long result = allow_target(call, false);
  if (result != 0) return result;
  uid_t owner = (uid_t)qs_rest(call, 0);
  gid_t group = (gid_t)qs_rest(call, 1);
  return qs_result(is_borrowed(call, false)
                       ? fchown(call->place.object, owner, group)
                       : fchownat(call->place.object, "", owner, group, AT_EMPTY_PATH));
}

static long marked(qs_call *call, long result) {
  if (result == 0)
    qs_changes_mark_modified(&call->broker->setup.recorder->changes, call->place.path);
  return result;
}

/* The older calls give seconds, or seconds and microseconds. */
static int read_times(const qs_call *call, struct timespec times[2]) {
  bool modern = call->request.data.nr == SYS_utimensat, seconds_only = false;
#ifdef SYS_utime
  seconds_only = call->request.data.nr == SYS_utime;
#endif
  int64_t words[4] = {0, UTIME_NOW, 0, UTIME_NOW};
  uint64_t address = qs_rest(call, 0);
  int result = address ? qs_read_caller(call, address, words, sizeof words >> seconds_only) : 0;
  for (size_t i = 0; i < 2; i++) {
    times[i] = (struct timespec){words[2 * i], words[2 * i + 1]};
    if (!address || modern) continue;
    if (seconds_only)
      times[i] = (struct timespec){words[i], 0};
    else if (times[i].tv_nsec < 0 || times[i].tv_nsec >= 1000000)
      return result != 0 ? result : -EINVAL;
    times[i].tv_nsec *= 1000;
  }
  return result;
}

long qs_on_times(qs_call *call) {
  qs_place *place = &call->place;
  qs_git_role role;
  struct timespec times[2];
  long result = read_times(call, times);
  if (result != 0 || (times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT))
    return result;
  bool checked = find_newest(call, true);
  if (!checked && (result = find_target(call, true)) != 0) return result;
  /* `touch /dev/null` works outside, and the times of a device mean nothing. */
  if (S_ISCHR(place->status.st_mode) && qs_may_write(call->broker->policy, place->path).allowed)
    return 0;
  if (!checked && (result = qs_allow_change(call, place, QS_KEEPS_CONTENT, &role)) != 0)
    return result;
  result = qs_result(is_borrowed(call, true) ? futimens(place->object, times)
                                             : utimensat(place->object, "", times, AT_EMPTY_PATH));
  /* An old time that is put back would hide an edit. */
  return S_ISREG(place->status.st_mode) && times[1].tv_nsec != UTIME_OMIT ? marked(call, result)
                                                                          : result;
}

long qs_on_xattr(qs_call *call) {
  int number = call->request.data.nr;
  bool sets = number == SYS_setxattr || number == SYS_lsetxattr || number == SYS_fsetxattr;
  char name[XATTR_NAME_MAX + 1], alias[32];
  uint64_t size = sets ? qs_rest(call, 2) : 0;
  if (sets && (int)qs_rest(call, 3) & ~(XATTR_CREATE | XATTR_REPLACE)) return -EINVAL;
  long result = qs_read_string(call, qs_rest(call, 0), name, sizeof name);
  if (result == 0 && !name[0]) return -ERANGE;
  if (result != 0) return result == -ENAMETOOLONG ? -ERANGE : result;
  if (size > MOST_XATTR_BYTES) return -E2BIG;
  unsigned char *value = qs_arena_alloc(&call->check.arena, size + 1);
  result = !value ? -ENOMEM : size ? qs_read_caller(call, qs_rest(call, 1), value, size) : 0;
  if (result == 0) result = allow_target(call, false);
  /* An access list sets the mode too, and its first entry is the owner's. */
  if (result == 0 && size > ACL_OWNER_RIGHTS_AT && qs_equal(name, "system.posix_acl_access"))
    result = allow_owner_rights(call, (mode_t)value[ACL_OWNER_RIGHTS_AT] << 6);
  if (result != 0) return result;
  if (is_borrowed(call, false) && fcntl(call->place.object, F_GETFL) & O_PATH) return -EBADF;
  qs_place_alias(&call->place, alias);
  return marked(call, qs_result(sets ? setxattr(alias, name, value, size, (int)qs_rest(call, 3))
                                     : removexattr(alias, name)));
}

long qs_on_file_ioctl(qs_call *call) {
  enum { CASEFOLD = 0x40000000 };
  qs_place *place = &call->place;
  union {
    int flags;
    struct fsxattr extended;
  } value;
  bool plain = (uint32_t)qs_rest(call, 0) == FS_IOC_SETFLAGS;
  long result =
      qs_read_caller(call, qs_rest(call, 1), &value, plain ? sizeof(int) : sizeof value.extended);
  if (result == 0) result = allow_target(call, false);
  if (result != 0) return result;
  if (!S_ISREG(place->status.st_mode) && !S_ISDIR(place->status.st_mode)) return -ENOTTY;
  /* In a folder that ignored case, ".ENV" would be ".env" and no pattern would know. */
  if (plain && value.flags & CASEFOLD && !call->broker->policy->ignore_case) return -EOPNOTSUPP;
  int fd = qs_place_reopen(place, O_RDONLY | O_NONBLOCK);
  result = fd < 0 ? fd : qs_result(ioctl(fd, plain ? FS_IOC_SETFLAGS : FS_IOC_FSSETXATTR, &value));
  qs_close(&fd);
  return marked(call, result);
}
