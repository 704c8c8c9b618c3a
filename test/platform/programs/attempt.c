/* attempt ACTION [ARGUMENT...]: does one thing, with no fallback, and prints "ok" or the errno. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static struct sockaddr_in loopback(int port) {
  return (struct sockaddr_in){AF_INET, htons((uint16_t)port), {htonl(INADDR_LOOPBACK)}, {0}};
}

static int reach(int family, const void *address, socklen_t size) {
  int fd = socket(family, SOCK_STREAM, 0);
  return fd < 0 ? -1 : connect(fd, address, size);
}

static int reach_port(int port) {
  struct sockaddr_in address = loopback(port);
  return reach(AF_INET, &address, sizeof address);
}

static int reach_path(const char *path) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
  return reach(AF_UNIX, &address, sizeof address);
}

/* Prints the port, and listens until it is ended. */
static int serve(void) {
  struct sockaddr_in address = loopback(0);
  socklen_t size = sizeof address;
  int fd = socket(AF_INET, SOCK_STREAM, 0);
  if (fd < 0 || bind(fd, (struct sockaddr *)&address, size) != 0 || listen(fd, 8) != 0 ||
      getsockname(fd, (struct sockaddr *)&address, &size) != 0)
    return -1;
  dprintf(STDOUT_FILENO, "%d\n", ntohs(address.sin_port));
  return pause();
}

static int fill(int mebibytes) {
  void *memory = mmap(NULL, (size_t)mebibytes << 20, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  return memory == MAP_FAILED ? -1 : 0;
}

static long attempt(const char *action, const char *first, const char *second) {
  int number = (int)strtol(first, NULL, 10);
  if (strcmp(action, "rename") == 0) return rename(first, second);
  if (strcmp(action, "link") == 0) return link(first, second);
  if (strcmp(action, "truncate") == 0) return truncate(first, 0);
  if (strcmp(action, "read-truncating") == 0) return open(first, O_RDONLY | O_TRUNC);
  if (strcmp(action, "signal") == 0) return kill(number, SIGCONT);
  if (strcmp(action, "trace") == 0) return ptrace(PTRACE_SEIZE, number, 0, 0);
  if (strcmp(action, "connect") == 0) return number ? reach_port(number) : reach_path(first);
  if (strcmp(action, "serve") == 0) return serve();
  if (strcmp(action, "fill") == 0) return fill(number);
  if (strcmp(action, "fill-and-stay") == 0) return fill(number) == 0 ? pause() : -1;
  exit(2);
}

int main(int argc, char **argv) {
  if (argc < 2) return 2;
  if (strcmp(argv[1], "landlock-abi") == 0)
    return printf("%ld\n", syscall(SYS_landlock_create_ruleset, NULL, 0, 1)) < 0;
  long result = attempt(argv[1], argc > 2 ? argv[2] : "", argc > 3 ? argv[3] : "");
  puts(result < 0 ? strerrorname_np(errno) : "ok");
  return result < 0;
}
