/* The steps that the file handlers share: take the tree lock, resolve the path, ask the guard, and
 * record the change. Unless it says otherwise, a function that returns a number returns 0 or a
 * negative errno. */
#ifndef QS_HELPER_LINUX_BROKER_PATHS_H
#define QS_HELPER_LINUX_BROKER_PATHS_H

#include "helper/linux/broker/call.h"

/* A result of qs_allow_change and qs_allow_create. A handler never returns it. */
enum { QS_AT_HOOK = -10002 };

/* Takes the tree lock. If the call holds it already it is released first, so paths must be resolved
 * again. Fails with -ENOLCK if the lock cannot be had, or the broker has stopped.
 *
 * If a path then turns out to lie beyond the lock's scope, finding it fails with -EAGAIN, and the
 * handler is run again with a wider one. So a handler must change nothing before it has found all
 * its paths. */
int qs_lock(qs_call *call, bool exclusive);

/* Returns 0 if the lock that the call holds covers `folder`, which must outlast the call. Otherwise
 * it returns -EAGAIN, and the handler is run again. qs_find and qs_find_object do this themselves.
 */
int qs_require_locked(qs_call *call, const char *folder);

/* Releases the tree lock if the call holds it. */
void qs_unlock(qs_call *call);

/* Closes `place`, and resolves `path` into it, starting at the caller's descriptor `fd`. The last
 * part of the path is not looked at. */
int qs_find(qs_call *call, qs_place *place, int fd, const char *path);

/* Resolves `path` and opens what it names. With AT_EMPTY_PATH, "" names the file behind `fd`. A
 * final symlink whose own name is denied is reported as a refused read, or with `write` a refused
 * write. */
int qs_find_object(qs_call *call, qs_place *place, int fd, const char *path, int at_flags,
                   bool write);

/* Takes the tree lock and resolves the call's `path` into its `place`. The lock is exclusive if
 * that is asked for, or if the name matters to git. */
int qs_lock_and_find(qs_call *call, bool exclusive);

/* Returns whether the call's place has a name that matters to git while the lock is only shared. */
bool qs_needs_exclusive(const qs_call *call);

/* Returns whether the place is a pipe, a socket or a memfd, which no rule covers. */
bool qs_is_nameless(const qs_place *place);

/* Returns the error for a write whose path failed to resolve with `error`. A path that is only
 * hidden from the sandbox is reported as a violation. */
long qs_write_not_found(qs_call *call, const qs_place *place, long error, bool creating);

/* Checks a change to the content or attributes of the opened place. An allowed change is recorded,
 * and a refused one is reported and gives -EACCES. If the call `handles_hooks` and qs_is_at_hook
 * holds, it reports nothing and returns QS_AT_HOOK. */
long qs_allow_change(qs_call *call, qs_place *place, qs_intent intent, qs_git_role *role);

/* Does the same for a new entry of `type`. Call qs_note_made once the entry exists. */
long qs_allow_create(qs_call *call, qs_place *place, mode_t type, qs_git_role *role);

/* Adds the new entry to the session's history unless `result` is an error. Returns `result`. */
long qs_note_made(qs_call *call, const qs_place *place, long result);

/* Returns the rule that protects `path` as a part of /proc, /sys, /dev or another program's shared
 * memory, or NULL. A new name in a /dev/shm shared with the host becomes the command's own. */
const char *qs_host_entry_refusal(qs_call *call, const char *path, bool exists);

/* Returns whether `path` is outside the sandbox's own folders, whose changes are not listed. */
bool qs_lists_changes(const qs_call *call, const char *path);

/* Tells the recorder and the checkpoint that `path` is about to change, unless it is in one of the
 * sandbox's own folders. `now` is its status, or NULL if it does not exist. */
void qs_note(qs_call *call, const char *path, const struct stat *now, qs_intent intent);

/* Returns the checkpoint's tracker, which the caller unlocks with qs_checkpoint_unlock. The
 * checkpoint is not settled or cut until the broker calls the second, after the handler. */
qs_tracker *qs_lock_tracker(qs_call *call);
void qs_stop_tracking(qs_call *call);

/* Between these two, files are made under the caller's umask. Call the second only if the first
 * succeeded. */
int qs_umask_begin(qs_call *call);
void qs_umask_end(qs_call *call);

#endif
