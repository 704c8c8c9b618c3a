/* The process that becomes the command. It is confined ahead of time, then waits for the host's
 * QS_START, so that little but exec is left to do when that comes. */
#ifndef QS_HELPER_LINUX_COMMAND_CHILD_H
#define QS_HELPER_LINUX_COMMAND_CHILD_H

#include <sched.h>

#include "helper/linux/command/checkpoint.h"

typedef struct {
  const qs_spec *spec;
  const int *fds; /* the slot's */
  bool own_namespaces;
  const cpu_set_t *cores;     /* to hold it to, or NULL */
  int landlock;               /* or -1 */
  int terminal;               /* the far end of a pty, or -1 */
  qs_strings variables;       /* NAME=value, for those that the caller has not set */
  qs_checkpoint_label *label; /* to fill in, or NULL */
} qs_child_plan;

/* What the child tells its supervisor. After the second, the socket closes when exec succeeds. */
typedef struct {
  enum { QS_CHILD_CONFINED, QS_CHILD_STARTING, QS_CHILD_FAILED } step;
  uint64_t timeout_ms; /* STARTING */
  qs_error error;      /* FAILED */
  bool keeps_jobs;     /* STARTING */
} qs_child_report;

/* Forks and confines the child. Call it before starting any thread. Returns its pid, or -1 with
 * `err` set. The caller owns `*reports`, the socket on which qs_child_reports arrive, and
 * `*listener`, the seccomp listener, which is -1 without a broker. */
pid_t qs_start_child(const qs_child_plan *plan, int *reports, int *listener, qs_error *err);

#endif
