/* Stands in for helper/darwin/apple.c and for sandbox-exec. It confines nothing. A limit that Linux
 * no longer uses, and that children inherit, serves as the mark. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/darwin/apple.h"
#include "ipc/proxy_only_orders.h"
#include "os/posix/io.h"

const char *const qs_sandbox_exec = "/proc/self/exe", *const qs_log_program = "/bin/true";

static rlim_t number_of(const char *mark, size_t length) {
  return qs_hash(mark, length) >> 2;
}

size_t qs_list_processes(pid_t *pids, size_t most) {
  size_t count = 0;
  DIR *all = opendir("/proc");
  for (const struct dirent *entry; all && count < most && (entry = readdir(all)) != NULL;)
    if ((pids[count] = (pid_t)strtol(entry->d_name, NULL, 10)) > 0) count++;
  if (all) closedir(all);
  return count;
}

bool qs_describe_process(pid_t pid, qs_process *process) {
  char path[32], text[1024];
  uint64_t fields[25] = {0};
  snprintf(path, sizeof path, "/proc/%d/stat", pid);
  char *at = qs_read_small(AT_FDCWD, path, text, sizeof text) > 0 ? strrchr(text, ')') : NULL;
  if (!at) return false;
  bool lives = at[2] != 'Z';
  at += 3;
  for (size_t i = 4; i < QS_COUNT(fields); i++) fields[i] = strtoull(at, &at, 10);
  *process =
      (qs_process){(pid_t)fields[4], fields[20],
                   (fields[14] + fields[15] + fields[16] + fields[17]) * 10000, fields[24] * 4096};
  return lives;
}

bool qs_has_mark(pid_t pid, const char *mark) {
  struct rlimit limit;
  return prlimit(pid, RLIMIT_LOCKS, NULL, &limit) == 0 &&
         limit.rlim_max == number_of(mark, strlen(mark));
}

int __real_main(int argc, char **argv);

int __wrap_main(int argc, char **argv) {
  char pretend[4096];
  snprintf(pretend, sizeof pretend, "%s.pretends", argv[0]);
  /* With this file there, the probe is told what Seatbelt would have it find. */
  if (argc > 1 && qs_equal(argv[1], "selftest") && access(pretend, F_OK) == 0)
    return QS_TRIED | QS_WROTE_WHERE_ALLOWED;
  if (argc < 5 || !qs_equal(argv[1], "-f")) return __real_main(argc, argv);
  const char *mark = strrchr(argv[2], '/') + 1;
  rlim_t number = number_of(mark, strlen(mark) - strlen(".sb"));
  if (access(argv[2], R_OK) == 0 && setrlimit(RLIMIT_LOCKS, &(struct rlimit){number, number}) == 0)
    execv(argv[argc - 2], argv + argc - 2);
  return 1;
}
