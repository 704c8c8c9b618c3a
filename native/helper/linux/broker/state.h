/* What the threads of one broker share. Only the broker's own files include this. */
#ifndef QS_HELPER_LINUX_BROKER_STATE_H
#define QS_HELPER_LINUX_BROKER_STATE_H

#include <stdatomic.h>

#include "guard/linux/guard.h"
#include "guard/linux/tree_lock.h"
#include "helper/linux/broker/broker.h"
#include "helper/linux/session_memory.h"

enum { QS_MOST_CHECKED = 16, QS_MOST_KEPT_SOCKETS = 256 };

/* A file whose every write is checked: see checked_files.h. */
typedef struct {
  int fd;     /* for writing, where the command has one for reading; or -1 */
  bool fresh; /* made by the open, and still empty */
  qs_buffer text;
} qs_checked_file;

/* A socket that the broker made for the command: see qs_on_socket. */
typedef struct {
  int fd; /* our copy, or -1 */
  pid_t task;
  int number; /* in that task */
} qs_kept_socket;

/* A path that the user is asked to open: see outside.h. */
typedef struct {
  const char *path;
  int folder;  /* the host's, which holds it */
  bool hidden; /* the mounts leave it out */
} qs_outside_path;

struct qs_broker {
  qs_broker_setup setup;
  const qs_policy *policy;
  const qs_policy *_Atomic network; /* the latest network rules; earlier ones stay valid */
  qs_guard guard;
  qs_tree_lock lock;
  qs_session_memory *session_memory;
  int own_fds;
  dev_t root_device;
  bool shares_core; /* the kernel wakes us on the caller's core, and the caller on ours */
  cpu_set_t own_cores;

  atomic_uint idle_threads, threads, calls_taken, calls_seen;
  atomic_bool exec_seen;
  atomic_bool descriptors_shared; /* two processes of the command have shared a descriptor table */

  qs_checked_file checked[QS_MOST_CHECKED]; /* under the exclusive tree lock */
  unsigned checked_count;
  atomic_bool checks_writes; /* QS_CHECKED_FD has been given out */

  qs_outside_path outside[QS_MOST_QUESTIONS]; /* added under `mutex`, and never changed */
  atomic_uint outside_count;
  atomic_bool changed_root;
  atomic_bool has_terminal; /* the command was given one, or has opened one */

  pthread_rwlock_t umask_lock;
  mode_t umask;

  pthread_mutex_t redirect_mutex; /* over the next member */
  int redirect_listeners[3];      /* IPv4, IPv6 and Unix; each is -1 until it is needed */

  pthread_mutex_t mutex; /* over the rest */
  qs_arena arena;
  qs_table own_shm; /* entries that the command made in a /dev/shm shared with the host */
  qs_table own_ptys, slow_destinations;
  qs_table hooks; /* their stand-ins, by path */
  qs_kept_socket kept[QS_MOST_KEPT_SOCKETS];
};

#endif
