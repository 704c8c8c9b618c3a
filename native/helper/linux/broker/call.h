/* One held-back call, as the broker's handlers see it. Not for use outside the broker. */
#ifndef QS_HELPER_LINUX_BROKER_CALL_H
#define QS_HELPER_LINUX_BROKER_CALL_H

#include <errno.h>
#include <stdatomic.h>

#include "guard/linux/guard.h"
#include "guard/linux/tree_lock.h"
#include "helper/linux/broker/broker.h"
#include "helper/linux/kernel.h"
#include "helper/linux/session_memory.h"

/* A handler returns the call's result, a negative errno, or one of these. */
enum {
  QS_ANSWERED = -10000, /* it has answered itself */
  QS_CONTINUE = -10001  /* let the kernel make the call: only where the bad case fails there too */
};

enum { QS_AT_HOOK = -10002 }; /* see qs_allow_change; never a handler's result */

enum { QS_MOST_CHECKED = 16, QS_MOST_KEPT_SOCKETS = 256, QS_CALLERS = 8 };

typedef struct {
  int fd;     /* for writing, where the command has one for reading; or -1 */
  bool fresh; /* made by the open, and still empty */
  qs_buffer text;
} qs_checked_file;

typedef struct {
  int fd; /* our copy, or -1 */
  pid_t task;
  int number; /* in that task */
} qs_kept_socket;

struct qs_broker {
  qs_broker_setup setup;
  const qs_policy *policy;
  qs_guard guard;
  qs_tree_lock lock;
  qs_session_memory *session_memory;
  int own_fds;
  dev_t root_device;
  bool shares_core; /* the kernel wakes us on the caller's core, and the caller on ours */
  cpu_set_t own_cores;

  atomic_uint idle_threads, threads, calls_taken, calls_seen;
  atomic_bool exec_seen, stopped;
  atomic_bool descriptors_shared; /* two processes of the command have had one table of them */

  qs_checked_file checked[QS_MOST_CHECKED]; /* under the exclusive tree lock */
  unsigned checked_count;
  atomic_bool checks_writes; /* QS_CHECKED_FD has been given out */

  pthread_rwlock_t umask_lock;
  mode_t umask;

  pthread_mutex_t
      catching; /* over these listeners: IPv4, IPv6 and Unix, each -1 until it is needed */
  int catchers[3];

  pthread_mutex_t mutex; /* over the rest */
  qs_arena arena;
  qs_table own_shm; /* entries that the command made in a /dev/shm shared with the host */
  qs_table own_ptys, slow_destinations;
  qs_table hooks; /* their stand-ins, by path */
  qs_kept_socket kept[QS_MOST_KEPT_SOCKETS];
};

/* Where a call has its arguments, counted from 1; 0 for one that it lacks. */
typedef struct {
  unsigned char fd, path, fd2, path2, flags;
  unsigned char rest; /* the first of the others */
  int fixed_flags;
} qs_layout;

/* Descriptors for reaching one thread of the command, opened on first need. */
typedef struct {
  pid_t task;
  int folder, status, pidfd;
} qs_caller;

typedef struct {
  qs_broker *broker;
  struct seccomp_notif request;
  const qs_layout *layout;
  qs_viewer viewer;
  qs_check check;
  bool locked, exclusive;
  bool finds_source;  /* of a hard link, which the call does not change */
  bool handles_hooks; /* set by a handler that can answer for a hook with hooks.c */
  qs_place place, other;
  char path[PATH_MAX], path2[PATH_MAX];  /* as the caller gave them */
  const char *refused_path, *refused_by; /* a write to ask the user about, or NULL */
  int dns_stream; /* a connection to serve once the call is answered, or -1 */
  qs_caller callers[QS_CALLERS];
  struct {
    struct stat status;
    char path[PATH_MAX];
  } newest; /* the file that this thread created last; it outlasts the call */
} qs_call;

typedef long qs_handler(qs_call *call);

qs_handler qs_on_stat, qs_on_statx, qs_on_access;
qs_handler qs_on_open, qs_on_checked_write;
qs_handler qs_on_mkdir, qs_on_mknod, qs_on_symlink, qs_on_unlink, qs_on_rename, qs_on_link;
qs_handler qs_on_truncate, qs_on_chmod, qs_on_chown, qs_on_times, qs_on_xattr, qs_on_file_ioctl;
qs_handler qs_on_exec, qs_on_process, qs_on_affinity;
qs_handler qs_on_socket, qs_on_bind, qs_on_listen, qs_on_connect, qs_on_send;
qs_handler qs_on_shared_descriptors;

/* ---- broker.c ---- */

/* Gives `fd`, which it closes, to the caller as the call's result: with `number`, or -1 for the
 * lowest free one. `runnable`: the caller may try to execute the file at once. */
long qs_give_descriptor(qs_call *call, int fd, int number, bool close_on_exec, bool runnable);

/* Call before anything slow, so that another thread takes the calls that follow. */
void qs_may_block(qs_call *call);

/* Runs `attempt`, which may block and returns as a handler does, until it ends with something other
 * than -EINTR, or until the caller is gone or has a signal to handle. */
long qs_wait_for(qs_call *call, long (*attempt)(void *context), void *context);

/* ---- caller.c: all return a negative errno on failure ---- */

uint64_t qs_argument(const qs_call *call, unsigned index); /* counted from 0 */
uint64_t qs_rest(const qs_call *call, unsigned index);
int qs_flags(const qs_call *call);
int qs_folder_argument(const qs_call *call, bool second);

int qs_read_caller(const qs_call *call, uint64_t address, void *out, size_t size);
int qs_write_caller(const qs_call *call, uint64_t address, const void *bytes, size_t size);
int qs_read_string(const qs_call *call, uint64_t address, char *out, size_t size);

/* Reads the layout's paths into `path` and `path2`. */
int qs_read_paths(qs_call *call);

/* The very open file behind one of the caller's descriptors. -ENOSYS where that is forbidden. */
int qs_borrow(qs_call *call, int fd);

/* A descriptor for the file behind `fd`, or for the working folder. It may be O_PATH. */
int qs_reach(qs_call *call, int fd);

int qs_caller_status(qs_call *call, char *text, size_t size);
void qs_forget_callers(qs_call *call);

/* ---- paths.c ---- */

static inline long qs_result(long value) {
  return value < 0 ? -errno : value;
}

int qs_lock(qs_call *call, bool exclusive);
void qs_unlock(qs_call *call);

/* Finds `path`, from the caller's descriptor `fd`, without looking at its last part. */
int qs_find(qs_call *call, qs_place *place, int fd, const char *path);

/* Finds and opens what `path` names. With AT_EMPTY_PATH, "" is the file behind `fd`. */
int qs_find_object(qs_call *call, qs_place *place, int fd, const char *path, int at_flags,
                   bool write);

/* As qs_find, with the lock taken: exclusively if asked, or if the name matters to git. */
int qs_lock_and_find(qs_call *call, bool exclusive);

/* Whether the place has a name that matters to git, while the lock is only shared. */
bool qs_needs_exclusive(const qs_call *call);

/* Whether the place is a pipe, a socket or a memfd, which no rule covers. */
bool qs_is_nameless(const qs_place *place);

/* For a write to a path that was not found. Returns the error for the caller. */
long qs_write_not_found(qs_call *call, const qs_place *place, long error, bool creating);

/* Checks a change of the opened place's content or attributes, and notes it in the ledger. This and
 * qs_allow_create return QS_AT_HOOK, and report nothing, if the call `handles_hooks` and
 * qs_is_at_hook holds. */
long qs_allow_change(qs_call *call, qs_place *place, qs_git_role *role);

/* Checks a new entry, and notes it. Call qs_note_made once it is there. */
long qs_allow_create(qs_call *call, qs_place *place, mode_t type, qs_git_role *role);

/* Enters the new entry at the place in the session's history if `result` is no error, and returns
 * `result`. */
long qs_note_made(qs_call *call, const qs_place *place, long result);

/* What the host's own devices and shared memory add to the policy: NULL, or the rule. */
const char *qs_host_entry_refusal(qs_call *call, const char *path, bool exists);
void qs_note(qs_call *call, const char *path, const struct stat *now);

/* Files are made under the caller's umask between these two. */
int qs_umask_begin(qs_call *call);
void qs_umask_end(qs_call *call);

/* ---- refusals.c ---- */

/* Reports a refusal, and returns -EACCES. The handler may be run again, so it must not have changed
 * anything. */
long qs_refuse(qs_call *call, qs_operation operation, const char *target, const char *rule);

/* After a handler: asks about the write that it refused. Returns whether to run it again. */
bool qs_reconsider(qs_call *call, long *result);

/* As qs_refuse, but asks at once, and returns 0 after a yes. */
long qs_refuse_connection(qs_call *call, const char *target, const char *rule);

/* ---- handover.c ---- */

void qs_serve_dns_stream(qs_call *call);

/* ---- devices.c ---- */

long qs_open_device(qs_call *call, qs_place *place, int flags);
void qs_own_pty(qs_broker *broker, int fd);
bool qs_is_own_pty(qs_broker *broker, const qs_place *place);

/* Adds up, or removes, what the command made in a /dev/shm shared with the host. */
uint64_t qs_tally_shared_memory(qs_broker *broker, bool remove);

/* ---- checked_files.c ---- */

/* Opens a file with a git role for writing. The lock is held exclusively. */
long qs_open_checked(qs_call *call, qs_git_role role, bool exists, int flags, mode_t mode);

/* Whether the caller can be given QS_CHECKED_FD, and is likely to write through it. */
bool qs_can_check_writes(qs_call *call);

/* Answers a call other than `write` on a checked file that holds `length` bytes. */
long qs_answer_other_write(const qs_call *call, size_t length);

/* ---- hooks.c: all act on the call's place, and change no hook that is on the disk ---- */

/* Whether `rule`, which may be NULL, refuses the place only for being in a hooks folder. */
bool qs_is_at_hook(qs_call *call, const char *rule);

/* These answer a call for which qs_is_at_hook holds. The first three are for an existing entry. */
long qs_open_hook(qs_call *call, int flags);
long qs_remove_hook(qs_call *call);
long qs_chmod_hook(qs_call *call, mode_t mode);
long qs_open_new_hook(qs_call *call, int flags);

/* Whether the command has been told that the hook which is there was removed. */
bool qs_is_removed_hook(qs_call *call);

/* Answers a write to QS_CHECKED_FD, or returns QS_CONTINUE if qs_open_new_hook did not give that
 * descriptor. The lock is held exclusively. */
long qs_write_new_hook(qs_call *call);

/* Once the command has ended: lists each hook that it would have left changed as a violation. */
void qs_report_hooks(qs_broker *broker);

/* The bytes of memory that the stand-ins take. */
uint64_t qs_tally_hooks(qs_broker *broker);

#endif
