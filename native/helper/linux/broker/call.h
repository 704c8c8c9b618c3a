/* One system call that the command's filter has held back, as the broker's handlers see it. The
 * thread of the command that made it is "the caller". */
#ifndef QS_HELPER_LINUX_BROKER_CALL_H
#define QS_HELPER_LINUX_BROKER_CALL_H

#include <errno.h>

#include "helper/linux/broker/state.h"
#include "helper/linux/kernel.h"

enum { QS_CALLERS = 8 };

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
  qs_proc_view proc_view;
  qs_check check;
  bool locked, exclusive;
  bool tracks;        /* it has entered the checkpoint */
  bool runs_again;    /* a path lay beyond `scope`, or outside */
  bool outside;       /* it is about a path that the user has opened: see outside.h */
  bool needs_folder;  /* outside the writable folders, ask about the folder and not the name */
  bool needs_vacancy; /* it fails if the host has an entry there, which the mounts may hide */
  long result;
  qs_lock_scope scope, needed; /* what is locked, and the folders of the paths found so far */
  const char
      *last_locked;   /* the folder of the last path that this thread found; it outlasts the call */
  bool finds_source;  /* it is resolving a hard link's source, which the call does not change */
  bool handles_hooks; /* set by a handler that can answer for a hook with hooks.h */
  qs_place place, other; /* what `path` and `path2` resolve to; closed after the handler */
  char path[PATH_MAX], path2[PATH_MAX];  /* as the caller gave them */
  const char *refused_path, *refused_by; /* a write to ask the user about, or NULL */
  int dns_stream; /* a connection to serve once the call is answered, or -1 */
  qs_caller callers[QS_CALLERS];
  struct {
    struct stat status;
    char path[PATH_MAX];
  } newest; /* the file that this thread created last; it outlasts the call */
} qs_call;

/* A handler returns the call's result, a negative errno, or one of the values below. It may return
 * with the tree lock held and the places open: the broker releases them. */
typedef long qs_handler(qs_call *call);

enum {
  QS_ANSWERED = -10000, /* The handler has answered the caller itself. */
  /* The kernel is to make the call. The caller can change the arguments before it does, so this is
     safe only where the kernel would refuse whatever the broker would. */
  QS_CONTINUE = -10001
};

/* Turns the -1 of a failed system call into a negative errno. */
static inline long qs_result(long value) {
  return value < 0 ? -errno : value;
}

#endif
