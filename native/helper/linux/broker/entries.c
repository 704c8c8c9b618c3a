#include "helper/linux/broker/entries.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/freeing.h"
#include "helper/linux/broker/hooks.h"
#include "helper/linux/broker/linked_caches.h"
#include "helper/linux/broker/outside.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/refusals.h"
#include "helper/linux/command/unconfined.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_COPIED = 1 << 20 };

/* The name as the kernel should see it: a trailing slash changes some errors. */
static const char *spelt(qs_call *call, const qs_place *place) {
  return place->slash ? qs_arena_format(&call->check.arena, "%s/", place->name) : place->name;
}

static int look(qs_place *place) {
  return (int)qs_result(fstatat(place->folder, place->name, &place->status, AT_SYMLINK_NOFOLLOW));
}

/* Finds the place for a new entry, and returns 0 if it is free. */
static long find_vacant(qs_call *call) {
  long result = qs_lock_and_find(call, false);
  if (result != 0) return qs_write_not_found(call, &call->place, result, true);
  result = look(&call->place);
  return result == 0 ? -EEXIST : result == -ENOENT ? 0 : result;
}

/* A yes is for a file or a folder. A symlink in its place would mislead the user's own programs. */
static bool is_allowed_by_name(const qs_call *call, const char *path) {
  return qs_was_allowed(call->broker->setup.questions, path) &&
         qs_equal(qs_folder_verdict(call->broker->policy, path, true).rule, QS_OUTSIDE_WRITE);
}

static long make_entry(qs_call *call, mode_t type, mode_t mode) {
  qs_place *place = &call->place;
  qs_git_role role;
  call->needs_folder = S_ISLNK(type);
  call->needs_vacancy = !S_ISDIR(type); /* `mkdir -p` goes on into a folder that it finds */
  long result = qs_read_paths(call);
  if (result == 0 && S_ISLNK(type) && !call->path2[0]) return -ENOENT;
  if (result == 0) result = find_vacant(call);
  if (result == 0 && place->slash && !S_ISDIR(type)) return -ENOENT;
  if (result == 0 && S_ISLNK(type) && is_allowed_by_name(call, place->path)) return -EPERM;
  if (S_ISLNK(type)) call->check.link_text = call->path2;
  if (result == 0) result = qs_allow_create(call, place, type, &role);
  if (result != 0) return result;
  if (S_ISLNK(type))
    return qs_note_made(call, place, qs_result(symlinkat(call->path2, place->folder, place->name)));
  if ((result = qs_umask_begin(call)) != 0) return result;
  result = qs_result(S_ISDIR(type) ? mkdirat(place->folder, place->name, mode)
                                   : mknodat(place->folder, place->name, type | mode, 0));
  qs_umask_end(call);
  return qs_note_made(call, place, result);
}

long qs_on_mkdir(qs_call *call) {
  return make_entry(call, S_IFDIR, (mode_t)qs_rest(call, 0));
}

long qs_on_mknod(qs_call *call) {
  mode_t mode = (mode_t)qs_rest(call, 0), type = mode & S_IFMT ? mode & S_IFMT : S_IFREG;
  if (S_ISCHR(type) || S_ISBLK(type) || S_ISDIR(type)) return -EPERM;
  if (!S_ISREG(type) && !S_ISFIFO(type) && !S_ISSOCK(type)) return -EINVAL;
  return make_entry(call, type, mode & 07777);
}

long qs_on_symlink(qs_call *call) {
  return make_entry(call, S_IFLNK, 0);
}

long qs_on_unlink(qs_call *call) {
  qs_place *place = &call->place;
  int flags = qs_flags(call);
  long result = flags & ~AT_REMOVEDIR ? -EINVAL : qs_read_paths(call);
  if (result != 0) return result;
  result = qs_lock_and_find(call, false);
  if (result == 0) result = look(place);
  if (result != 0) return qs_write_not_found(call, place, result, false);
  if (qs_place_is_dots(place)) return qs_result(unlinkat(place->folder, place->name, flags));
  bool folder = S_ISDIR(place->status.st_mode);
  if (!folder && (flags || place->slash)) return -ENOTDIR;

  const char *rule = qs_check_remove(&call->check, place->path, place->status.st_mode);
  if (!folder && qs_is_at_hook(call, rule)) return qs_remove_hook(call);
  if (!rule) rule = qs_host_entry_refusal(call, place->path, true);
  if (rule) return folder && !flags ? -EISDIR : qs_refuse(call, QS_OP_WRITE, place->path, rule);
  qs_note(call, place->path, &place->status, QS_DISCARDS_CONTENT);
  qs_before_removal(&call->check, place->path);
  qs_hold hold = qs_hold_entry(place);
  result = qs_result(unlinkat(place->folder, place->name, flags));
  if (result == 0 && folder)
    qs_changes_after_rmdir(&call->broker->setup.recorder->changes, place->path);
  qs_release_entry(call, place, hold);
  return result;
}

static bool on_one_mount(const qs_place *a, const qs_place *b) {
  struct statx x, y;
  return statx(a->folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &x) != 0 ||
         statx(b->folder, "", AT_EMPTY_PATH, STATX_MNT_ID, &y) != 0 || x.stx_mnt_id == y.stx_mnt_id;
}

/* The error of a rename that the kernel would refuse whatever the rules say, or 0. */
static int rename_error(qs_place *from, qs_place *to, bool *replaces, int flags) {
  if (qs_place_is_dots(from)) return -EBUSY;
  if (qs_place_is_dots(to)) return flags & RENAME_NOREPLACE ? -EEXIST : -EBUSY;
  int result = look(from);
  if (result != 0 || ((result = look(to)) != 0 && result != -ENOENT)) return result;
  bool folder = S_ISDIR(from->status.st_mode);
  *replaces = result == 0;
  if (flags & RENAME_NOREPLACE && *replaces) return -EEXIST;
  if (flags & RENAME_EXCHANGE && !*replaces) return -ENOENT;
  if (!folder && (from->slash || (to->slash && !(flags & RENAME_EXCHANGE)))) return -ENOTDIR;
  return 0;
}

/* The kernel finds fault with the two folders before it looks at the names. It never renames ".".
 */
static long first_rename_error(const qs_place *from, const qs_place *to, long error) {
  return renameat(from->folder, ".", to->folder, ".") != 0 && errno != EBUSY ? -errno : error;
}

static const char *rename_refusal(qs_call *call, bool replaces, int flags) {
  qs_check *check = &call->check;
  const qs_place *from = &call->other, *to = &call->place;
  const char *rule = qs_host_entry_refusal(call, from->path, true);
  if (!rule) rule = qs_host_entry_refusal(call, to->path, replaces);
  if (!rule) rule = qs_check_move(check, from->path, to->path, from->status.st_mode);
  if (!rule && flags & RENAME_EXCHANGE)
    rule = qs_check_move(check, to->path, from->path, to->status.st_mode);
  /* A file that takes a file's place was checked against it. Anything else is also a removal. */
  if (!rule && replaces && !(S_ISREG(from->status.st_mode) && S_ISREG(to->status.st_mode)))
    rule = qs_check_remove(check, to->path, to->status.st_mode);
  return rule;
}

/* Returns whether all that moves along with `from` was noted. */
static bool note_tree(qs_call *call, const qs_place *from, const qs_place *to) {
  return !S_ISDIR(from->status.st_mode) ||
         qs_changes_before_move(&call->broker->setup.recorder->changes, from->path, to->path,
                                qs_lists_changes(call, from->path),
                                qs_lists_changes(call, to->path));
}

/* Undo leaves out /tmp, but a folder there takes along the workspace that is in it. */
static void track_workspace_below(qs_call *call, const qs_place *side, int flags) {
  qs_command_checkpoint *checkpoint = call->broker->setup.checkpoint;
  qs_arena *arena = &call->check.arena;
  const char *workspace = call->broker->policy->workspace;
  const char *rest = qs_path_below(workspace, side->path, false);
  if (!rest || qs_checkpoint_covers(checkpoint, side->path) ||
      !qs_checkpoint_covers(checkpoint, workspace))
    return;
  qs_move move = {qs_path_join(arena, call->other.path, rest),
                  qs_path_join(arena, call->place.path, rest), .covers_from = side == &call->other,
                  .covers_to = side == &call->place, .swaps = flags & RENAME_EXCHANGE};
  qs_tracker *tracker = qs_lock_tracker(call);
  if (arena->failed || qs_entry_state(move.from, &move.moving) ||
      qs_entry_state(move.to, &move.replaced))
    tracker->journal.summary.incomplete = true;
  else
    qs_track_move(tracker, &move);
  qs_checkpoint_unlock(checkpoint);
}

static long rename_tracked(qs_call *call, bool replaces, int flags) {
  const qs_place *from = &call->other, *to = &call->place;
  qs_command_checkpoint *checkpoint = call->broker->setup.checkpoint;
  qs_move move = {from->path,
                  to->path,
                  qs_state_of(&from->status),
                  replaces ? qs_state_of(&to->status) : (qs_state){0},
                  qs_checkpoint_covers(checkpoint, from->path),
                  qs_checkpoint_covers(checkpoint, to->path),
                  .swaps = flags & RENAME_EXCHANGE};
  /* A rename onto another name of the same file does nothing, and one across mounts fails. */
  bool idle = replaces && from->status.st_ino == to->status.st_ino &&
              from->status.st_dev == to->status.st_dev && !call->broker->policy->ignore_case;
  bool tracked = !idle && (move.covers_from ? move.covers_to || on_one_mount(from, to)
                                            : move.covers_to && on_one_mount(from, to));
  track_workspace_below(call, from, flags);
  track_workspace_below(call, to, flags);
  qs_tracker *tracker = tracked ? qs_lock_tracker(call) : NULL;
  if (tracker) qs_track_move(tracker, &move);
  long result = qs_result(
      qs_rename(from->folder, spelt(call, from), to->folder, spelt(call, to), (unsigned)flags));
  if (!tracker) return result;
  qs_track_moved(tracker, &move, result == 0);
  qs_checkpoint_unlock(checkpoint);
  return result;
}

/* Makes a rename that the rules allow. */
static long rename_checked(qs_call *call, bool replaces, int flags) {
  const qs_place *from = &call->other, *to = &call->place;
  bool swaps = flags & RENAME_EXCHANGE;
  bool whole = note_tree(call, from, to) && (!swaps || note_tree(call, to, from));
  qs_changes *changes = &call->broker->setup.recorder->changes;
  if (qs_lists_changes(call, from->path)) qs_changes_before(changes, from->path, &from->status);
  if (qs_lists_changes(call, to->path))
    qs_changes_before(changes, to->path, replaces ? &to->status : NULL);
  long result = -qs_copies_install(&call->check.copies, &call->broker->guard.exemptions);
  if (result == 0) result = rename_tracked(call, replaces, flags);
  bool of_folder = S_ISDIR(from->status.st_mode) || (swaps && S_ISDIR(to->status.st_mode));
  if (result == 0 && of_folder &&
      (qs_lists_changes(call, from->path) || qs_lists_changes(call, to->path)))
    qs_changes_after_move(changes, from->path, to->path, whole);
  return result;
}

long qs_on_rename(qs_call *call) {
  qs_place *from = &call->other, *to = &call->place;
  int flags = qs_flags(call);
  if (flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE) ||
      flags == (RENAME_NOREPLACE | RENAME_EXCHANGE))
    return -EINVAL;
  long result = qs_read_paths(call);
  if (result == 0) result = qs_lock(call, true);
  if (result != 0) return result;
  result = qs_find(call, from, qs_folder_argument(call, true), call->path2);
  if (result != 0) return qs_write_not_found(call, from, result, false);
  result = qs_find(call, to, qs_folder_argument(call, false), call->path);
  if (result != 0)
    return faccessat(from->folder, ".", F_OK, 0) != 0 ? -errno
                                                      : qs_write_not_found(call, to, result, true);
  bool replaces = false;
  if ((result = rename_error(from, to, &replaces, flags)) != 0)
    return qs_write_not_found(call, from, first_rename_error(from, to, result), false);

  if ((S_ISLNK(from->status.st_mode) && is_allowed_by_name(call, to->path)) ||
      (flags & RENAME_EXCHANGE && S_ISLNK(to->status.st_mode) &&
       is_allowed_by_name(call, from->path)))
    return -EPERM;
  /* Spare the walk: the caller is about to copy the tree, and each file is checked then. */
  if (S_ISDIR(from->status.st_mode) && !on_one_mount(from, to) &&
      qs_may_write(call->broker->policy, to->path).allowed &&
      qs_may_write(call->broker->policy, from->path).allowed)
    return -EXDEV;
  const char *rule = rename_refusal(call, replaces, flags);
  qs_hold hold = !rule && replaces ? qs_hold_entry(to) : QS_NOT_HELD;
  if (!rule) result = rename_checked(call, replaces, flags);
  qs_copies_finish(&call->check.copies, rule || result != 0 ? QS_COPIES_UNDO : QS_COPIES_MOVED);
  if (rule) return qs_refuse(call, QS_OP_WRITE, to->path, rule);
  qs_release_entry(call, to, hold);
  return result;
}

/* libgit2 commits a config by linking to it. A second name would stay writable, so it gets a copy.
 */
static long link_as_copy(qs_call *call, qs_git_role role) {
  const qs_place *from = &call->other, *to = &call->place;
  struct stat like = from->status;
  qs_buffer text = {0};
  int fd = qs_place_reopen(from, O_RDONLY | O_NONBLOCK); /* a lease must not hold up the lock */
  long result = fd < 0 ? fd : qs_read_all(fd, &text, MOST_COPIED) ? 0 : -errno;
  const char *rule = result == 0 ? qs_check_content(&call->check, to->path, role, &text) : NULL;
  like.st_mode |= S_IRUSR;
  if (rule)
    result = qs_refuse(call, QS_OP_WRITE, to->path, rule);
  else if (result == 0 && !qs_replace_file(to->folder, to->name, text.data, text.length, &like))
    result = -errno;
  qs_note_made(call, to, result);
  qs_close(&fd);
  qs_buffer_free(&text);
  return result;
}

/* A file that was opened under a name that it has lost cannot be checked by its other names. */
static bool has_unknown_name(const qs_place *place) {
  struct stat named;
  return place->status.st_nlink > 0 &&
         (qs_stat_path(place->path, &named) != 0 || named.st_ino != place->status.st_ino);
}

/* The user's yes is for one command, and a second name would keep the file writable after it. */
static bool refuse_unasked(qs_call *call, const char *path) {
  qs_policy unasked = *call->broker->policy;
  unasked.approved = NULL;
  qs_verdict verdict = qs_may_write(&unasked, path);
  if (!verdict.allowed)
    qs_recorder_add_violation(call->broker->setup.recorder, QS_OP_WRITE, path, verdict.rule, false);
  return !verdict.allowed;
}

long qs_on_link(qs_call *call) {
  qs_place *from = &call->other, *to = &call->place;
  qs_git_role role;
  char alias[32];
  int flags = qs_flags(call);
  long result = flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH) ? -EINVAL : qs_read_paths(call);
  if (result == 0) result = qs_lock(call, true);
  if (result != 0) return result;
  int lookup = (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW);
  call->finds_source = true;
  qs_redirect_read(call, qs_folder_argument(call, true), call->path2);
  result = qs_find_object(call, from, qs_folder_argument(call, true), call->path2, lookup, true);
  call->finds_source = false;
  if (result != 0) return result;
  result = qs_find(call, to, qs_folder_argument(call, false), call->path);
  if (result != 0) return qs_write_not_found(call, to, result, true);
  if ((result = look(to)) != -ENOENT) return result == 0 ? -EEXIST : result;
  if (to->slash) return -ENOENT;
  if (S_ISDIR(from->status.st_mode))
    return faccessat(to->folder, ".", W_OK, 0) != 0 ? -errno : -EPERM;

  /* A new name is a way to write the file. For one that may only be read, tools know to copy. */
  qs_verdict by_folder = qs_folder_verdict(call->broker->policy, from->path, true);
  if (qs_is_nameless(from) || has_unknown_name(from) || qs_is_cache_link(call, from) ||
      qs_equal(by_folder.rule, QS_OUTSIDE_WRITE))
    return -EXDEV;
  if (qs_outside_holder(call->broker, to->path)) return -EXDEV;
  if (call->broker->policy->approved &&
      (refuse_unasked(call, from->path) || refuse_unasked(call, to->path)))
    return -EACCES;
  if ((result = qs_allow_change(call, from, QS_WRITES_IN_PLACE, &role)) != 0) return result;
  if (role) return -EXDEV;
  if ((result = qs_allow_create(call, to, from->status.st_mode, &role)) != 0) return result;
  if (role) return link_as_copy(call, role);
  const char *rule = from->status.st_nlink > 0 ? qs_check_hard_link(&call->check, from->path,
                                                                    to->path, from->status.st_mode)
                                               : NULL;
  if (rule) return qs_refuse(call, QS_OP_WRITE, to->path, rule);
  return qs_result(
      qs_link(AT_FDCWD, qs_place_alias(from, alias), to->folder, to->name, AT_SYMLINK_FOLLOW));
}
