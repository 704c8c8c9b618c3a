#include "helper/linux/command/throttle.h"

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "os/posix/io.h"

enum {
  MOST_CREDIT_US = 50000,
  MOST_PATIENCE_US = 500000 /* past this debt a job is stopped even if its shell will see it */
};

typedef struct {
  bool stopped, suspending; /* the second: it has a SIGTSTP that it has not acted on */
  pid_t parent;
} standing;

static standing standing_of(pid_t pid) {
  char file[32], text[4096];
  snprintf(file, sizeof file, "/proc/%d/status", pid);
  qs_read_small(AT_FDCWD, file, text, sizeof text);
  return (standing){strstr(text, "\nState:\tT") != NULL,
                    qs_number_after(text, "\nShdPnd:", 16) >> (SIGTSTP - 1) & 1,
                    (pid_t)qs_number_after(text, "\nPPid:", 10)};
}

/* A shell with job control would take the stop for Ctrl-Z. Having been sent SIGSTOP itself is not
 * enough: that wakes it, and it looks at its children once more before it stops. */
static bool shell_would_see(pid_t pid, pid_t parent) {
  return getpgid(parent) != getpgid(pid) && getsid(parent) == getsid(pid) &&
         !standing_of(parent).stopped;
}

static void stop_all(qs_throttle *t, const qs_pids *pids) {
  for (size_t i = 0; i < pids->count; i++) {
    pid_t pid = pids->items[i];
    standing now = standing_of(pid);
    if (now.stopped || (t->debt_us < MOST_PATIENCE_US && shell_would_see(pid, now.parent)))
      continue;
    if (!qs_pids_has(&t->stopped, pid) && !qs_pids_add(&t->stopped, pid)) continue;
    kill(pid, SIGSTOP);
  }
}

/* Children first, so that no shell wakes to a stopped job. */
static void continue_all(qs_throttle *t) {
  while (t->stopped.count > 0) {
    pid_t pid = t->stopped.items[--t->stopped.count];
    bool suspending = standing_of(pid).suspending;
    kill(pid, SIGCONT);
    if (suspending) kill(pid, SIGTSTP); /* SIGCONT has discarded the user's Ctrl-Z */
  }
}

void qs_throttle_step(qs_throttle *t, const qs_pids *pids, uint64_t used_us, uint64_t allowed_us) {
  t->debt_us += (int64_t)used_us - (int64_t)allowed_us;
  if (t->debt_us < -MOST_CREDIT_US) t->debt_us = -MOST_CREDIT_US;
  if (t->debt_us > 0)
    stop_all(t, pids);
  else
    continue_all(t);
}
