#include "helper/linux/broker/processes.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/refusals.h"
#include "helper/linux/command/tree.h"
#include "os/posix/io.h"
#include "policy/programs.h"

enum { MOST_INTERPRETERS = 4 };

/* Puts the program that a script's "#!" line names in `call->path`. */
static bool read_interpreter(qs_call *call) {
  char head[256] = "";
  int fd = S_ISREG(call->place.status.st_mode)
               ? qs_place_reopen(&call->place, O_RDONLY | O_NONBLOCK)
               : -1;
  bool script = fd >= 0 && read(fd, head, sizeof head - 1) > 2 && head[0] == '#' && head[1] == '!';
  qs_close(&fd);
  char *name = head + 2 + strspn(head + 2, " \t");
  name[strcspn(name, " \t\n")] = '\0';
  memcpy(call->path, name, strlen(name) + 1);
  return script && name[0];
}

static long check_program(qs_call *call, int fd, int flags, bool interpreter) {
  const qs_policy *policy = call->broker->policy;
  qs_place *named = &call->other, *file = &call->place;
  long result = qs_find_object(call, named, fd, call->path, flags | AT_SYMLINK_NOFOLLOW, false);
  if (result == 0) result = qs_find_object(call, file, fd, call->path, flags, false);
  if (result != 0) return result;
  if (!S_ISREG(file->status.st_mode) || !(file->status.st_mode & 0111))
    return S_ISLNK(file->status.st_mode) ? -ELOOP : -EACCES;
  qs_verdict read = qs_may_read(policy, file->path);
  if (!read.allowed && !qs_is_nameless(file))
    return qs_refuse(call, QS_OP_READ, file->path, read.rule);
  /* Listing a script allows what it is written in. */
  if (interpreter && policy->whitelist) return 0;
  const char *rule = qs_program_refusal(&call->check.arena, policy, named->path, file->path);
  return rule ? qs_refuse(call, QS_OP_EXEC, named->path, rule) : 0;
}

/* Nobody can exec on another's behalf, so this check can lose a race with another thread. */
long qs_on_exec(qs_call *call) {
  if (!atomic_exchange(&call->broker->exec_seen, true)) return QS_CONTINUE; /* see child.c */
  long result = qs_read_paths(call);
  if (result == 0)
    result = check_program(call, qs_folder_argument(call, false), qs_flags(call), false);
  for (int i = 0; result == 0 && i < MOST_INTERPRETERS && read_interpreter(call); i++)
    result = check_program(call, AT_FDCWD, 0, true);
  return result == 0 ? QS_CONTINUE : result;
}

/* A command has a session of its own, so a group with one of its processes has only those. */
static bool is_own_group(pid_t group) {
  qs_pids pids = {0};
  bool own = false;
  qs_list_descendants(&pids, NULL);
  for (size_t i = 0; !own && i < pids.count; i++) own = getpgid(pids.items[i]) == group;
  free(pids.items);
  return own;
}

/* The process is in a register, so it cannot change after the check. */
long qs_on_process(qs_call *call) {
  pid_t target = (pid_t)qs_rest(call, 0);
  if (target == 0 || target == call->proc_view.task) return QS_CONTINUE;
  if (target > 0 ? qs_is_descendant(target)
                 : target < -1 && target > INT_MIN && is_own_group(-target))
    return QS_CONTINUE;
  return kill(target, 0) != 0 && errno == ESRCH ? -ESRCH : -EPERM;
}

long qs_on_affinity(qs_call *call) {
  const cpu_set_t *cores = call->broker->setup.cores;
  cpu_set_t wanted;
  pid_t target = qs_rest(call, 0) ? (pid_t)qs_rest(call, 0) : call->proc_view.task;
  size_t size =
      (uint32_t)qs_rest(call, 1) < sizeof wanted ? (uint32_t)qs_rest(call, 1) : sizeof wanted;
  if (target != call->proc_view.task && !qs_is_descendant(target)) return -ESRCH;
  CPU_ZERO(&wanted);
  long result = qs_read_caller(call, qs_rest(call, 2), &wanted, size);
  if (cores) CPU_AND(&wanted, &wanted, cores);
  return result != 0 ? result : qs_result(sched_setaffinity(target, sizeof wanted, &wanted));
}
