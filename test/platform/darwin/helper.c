/* Stands in for helper/darwin/apple.c and for sandbox-exec. It confines nothing. Limits that
 * children inherit, and that bind nothing here, serve as the marks.
 *
 * The file HELPER.pretends has the probe told what Seatbelt would have it find. Its text makes up a
 * macOS: "rejects TEXT" on the last line, "ignores denials", "blind netstat" and "blind nettop". If
 * the folder HELPER.profiles exists, each process's arguments and profile are kept there. */
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/darwin/apple.h"
#include "ipc/proxy_only_orders.h"
#include "os/posix/io.h"
#include "plans/darwin.h"

const char *const qs_sandbox_exec = "/proc/self/exe", *const qs_log_program = "/bin/true";
const char *const qs_netstat = "/proc/self/exe", *const qs_nettop = "/proc/self/exe";

static const char *beside_self(const char *ending) {
  static char path[4200];
  char self[4096] = "";
  if (readlink("/proc/self/exe", self, sizeof self - 1) < 0) abort();
  snprintf(path, sizeof path, "%s.%s", self, ending);
  return path;
}

/* Returns what follows `words` in the file, or NULL. */
static const char *pretends(const char *words) {
  static char text[1024];
  qs_read_small(AT_FDCWD, beside_self("pretends"), text, sizeof text);
  const char *at = strstr(text, words);
  return at ? at + strlen(words) : NULL;
}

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
  struct rlimit command, session;
  rlim_t number = number_of(mark, strlen(mark));
  return prlimit(pid, RLIMIT_LOCKS, NULL, &command) == 0 &&
         prlimit(pid, RLIMIT_RTTIME, NULL, &session) == 0 &&
         (command.rlim_max == number || session.rlim_max == number);
}

static size_t all_listeners(qs_listener *all, size_t most) {
  size_t count = 0;
  for (int v6 = 0; v6 <= 1; v6++) {
    FILE *table = fopen(v6 ? "/proc/net/tcp6" : "/proc/net/tcp", "re");
    for (char line[512]; table && count < most && fgets(line, sizeof line, table);) {
      char port[8], state[4], inode[24];
      if (sscanf(line, "%*s %*[^:]:%7s %*s %3s %*s %*s %*s %*s %*s %23s", port, state, inode) ==
              3 &&
          qs_equal(state, "0A"))
        all[count++] = (qs_listener){strtoull(inode, NULL, 10), (uint16_t)strtoul(port, NULL, 16)};
    }
    if (table) fclose(table);
  }
  return count;
}

size_t qs_listeners_of(pid_t pid, qs_listener *listeners, size_t most) {
  static qs_listener all[4096];
  size_t count = 0, known = 0;
  char path[32];
  snprintf(path, sizeof path, "/proc/%d/fd", pid);
  DIR *fds = opendir(path);
  for (const struct dirent *entry; fds && (entry = readdir(fds)) != NULL;) {
    struct stat status;
    if (fstatat(dirfd(fds), entry->d_name, &status, 0) != 0 || !S_ISSOCK(status.st_mode)) continue;
    if (!known) known = all_listeners(all, QS_COUNT(all));
    for (size_t i = 0; i < known && count < most; i++)
      if (all[i].socket == status.st_ino) listeners[count++] = all[i];
  }
  if (fds) closedir(fds);
  return count;
}

unsigned qs_first_open_port(const uint16_t *ports, size_t count) {
  return count > 0 && getenv("ALLOWS_ALL_PORTS") && pretends("ignores denials") ? ports[0] : 0;
}

void qs_unlock(const char *real_path) {
  (void)real_path;
}

static int print_listeners(bool as_netstat) {
  static qs_listener all[4096];
  size_t count = all_listeners(all, QS_COUNT(all));
  if (pretends(as_netstat ? "blind netstat" : "blind nettop")) count = 0;
  puts(as_netstat ? "Active Internet connections (including servers)" : ",state,\nlaunchd.1,,");
  for (size_t i = 0; i < count; i++)
    printf(as_netstat ? "tcp46      0      0  *.%-20u *.*                    LISTEN     \n"
           : i % 2    ? "tcp6 ::1.%u<->*.*,Listen,\n"
                      : "tcp4 127.0.0.1:%u<->*:*,Listen,\n",
           all[i].port);
  return 0;
}

/* What the self-test would find under the profile that sandbox_exec has noted. */
static int pretend_selftest(const char *what) {
  struct rlimit noted;
  getrlimit(RLIMIT_MSGQUEUE, &noted);
  unsigned features = (unsigned)noted.rlim_max;
  if (qs_equal(what, "features")) return QS_TRIED | (int)features;
  return QS_TRIED | QS_WROTE_WHERE_ALLOWED |
         (features & QS_SEATBELT_PATTERNS ? 0 : QS_WROTE_OLD_MATCH | QS_WROTE_NEW_MATCH);
}

static int sandbox_exec(int argc, char **argv) {
  const char *mark = strrchr(argv[2], '/') + 1, *rejected = pretends("rejects ");
  qs_buffer text = {0};
  char name[32];
  for (int i = 3; i < argc; i++) qs_buffer_add(&text, argv[i], strlen(argv[i]));
  size_t arguments = text.length;
  if (!qs_read_all(open(argv[2], O_RDONLY | O_CLOEXEC), &text, 1 << 24)) return 1;
  if (rejected && strstr(text.data, rejected)) {
    fputs("sandbox-exec: the profile was rejected\n", stderr);
    return 65;
  }
  snprintf(name, sizeof name, "profiles/%d", getpid());
  FILE *copy = fopen(beside_self(name), "we");
  for (int i = 4; copy && i < argc - 3; i += 2) fprintf(copy, "%s%c", argv[i], 0);
  if (copy) fputs(text.data + arguments, copy);
  if (copy) fclose(copy);
  bool all_ports = strstr(text.data, "(allow network-outbound (remote tcp \"localhost:*\"))");
  if (all_ports) setenv("ALLOWS_ALL_PORTS", "1", 1);
  rlim_t command = number_of(mark, strlen(mark) - strlen(".sb"));
  rlim_t session = number_of(mark, strlen(mark) - strlen(".00000000.sb"));
  rlim_t features = (strstr(text.data, "(regex (param") ? QS_SEATBELT_PATTERNS : 0) |
                    (strstr(text.data, QS_SELFTEST_DENIED_NAME "(/|$)") ? QS_SEATBELT_BYTES : 0) |
                    (strstr(text.data, "ENOENT") ? QS_SEATBELT_ABSENCE : 0) |
                    (all_ports ? QS_SEATBELT_ALL_PORTS : 0) |
                    (all_ports || strstr(text.data, "localhost:3009") ? QS_SEATBELT_SOME_PORTS : 0);
  if (setrlimit(RLIMIT_LOCKS, &(struct rlimit){command, command}) == 0 &&
      setrlimit(RLIMIT_RTTIME, &(struct rlimit){session, session}) == 0 &&
      setrlimit(RLIMIT_MSGQUEUE, &(struct rlimit){features, features}) == 0)
    execv(argv[argc - 3], argv + argc - 3);
  return 1;
}

int __real_main(int argc, char **argv);

int __wrap_main(int argc, char **argv) {
  const char *first = argc > 2 ? argv[1] : "";
  if (qs_equal(first, "selftest") && access(beside_self("pretends"), F_OK) == 0)
    return pretend_selftest(argv[2]);
  if (qs_equal(first, "-a") || qs_equal(first, "-n")) return print_listeners(first[1] == 'a');
  return qs_equal(first, "-f") ? sandbox_exec(argc, argv) : __real_main(argc, argv);
}
