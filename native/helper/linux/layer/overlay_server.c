#include "helper/linux/layer/overlay_server.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/kernel.h"
#include "os/linux/place.h"
#include "os/posix/io.h"
#include "os/posix/layer_tree.h"

enum { MOST_CLIENTS = 1000, PATIENCE_MS = 3000, PAUSE_US = 500 };

#define SOCKET_NAME "overlays.socket"

typedef struct {
  qs_arena arena;
  qs_strings mounted; /* the overlays' folders, from the layer's, which is the working folder */
  int lock;
  struct pollfd polls[MOST_CLIENTS + 1]; /* the listener, then the clients */
  bool served[MOST_CLIENTS + 1];
  size_t count;
} server;

/* ---- Mounting ---- */

static bool enter_namespaces(void) {
  char user[32], group[32];
  snprintf(user, sizeof user, "%u %u 1", geteuid(), geteuid());
  snprintf(group, sizeof group, "%u %u 1", getegid(), getegid());
  return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 &&
         qs_write_small(AT_FDCWD, "/proc/self/setgroups", "deny") &&
         qs_write_small(AT_FDCWD, "/proc/self/uid_map", user) &&
         qs_write_small(AT_FDCWD, "/proc/self/gid_map", group);
}

/* It must still be the folder that the policy was compiled for. */
static int open_cache(const qs_layer_mount *wanted) {
  struct stat status;
  int fd = qs_open_without_links(AT_FDCWD, wanted->cache, O_PATH | O_DIRECTORY);
  if (fd >= 0 && (fstat(fd, &status) != 0 || status.st_ino != wanted->cache_inode)) qs_close(&fd);
  return fd;
}

/* "volatile" spares a sync of the whole disk at each unmount. The mark that it leaves would stop
 * the next mount, and the kernel's closed folder would stop the user's own `rm -r`. */
static void clear_work_folder(int work) {
  if (fchmodat(work, "work", 0700, 0) != 0) return;
  unlinkat(work, "work/incompat/volatile/dirty", 0);
  unlinkat(work, "work/incompat/volatile", AT_REMOVEDIR);
  unlinkat(work, "work/incompat", AT_REMOVEDIR);
}

/* The overlay is mounted on the folder that holds its upper and work folders. */
static bool mount_overlay(const qs_layer_mount *wanted, const char *folder) {
  char options[160];
  int fds[] = {open_cache(wanted), open(".", O_PATH | O_CLOEXEC), -1, -1, -1};
  enum { CACHE, LAYER, FOLDER, UPPER, WORK };
  fds[FOLDER] = qs_make_way(fds[LAYER], folder);
  fds[UPPER] = qs_make_way(fds[FOLDER], "upper");
  fds[WORK] = qs_make_way(fds[FOLDER], "work");
  /* By descriptor, since a path would have to be escaped here. */
  snprintf(options, sizeof options,
           "lowerdir=/proc/self/fd/%d,upperdir=/proc/self/fd/%d,workdir=/proc/self/fd/%d,"
           "userxattr,volatile",
           fds[CACHE], fds[UPPER], fds[WORK]);
  qs_drop_outdated(fds[UPPER], wanted->cache);
  clear_work_folder(fds[WORK]);
  bool mounted = mount("overlay", folder, "overlay", MS_NOSUID | MS_NODEV, options) == 0;
  clear_work_folder(fds[WORK]);
  qs_close_all(fds, QS_COUNT(fds));
  /* Where it cannot use the work folder, the kernel mounts it read-only. */
  if (!mounted || access(folder, W_OK) == 0) return mounted;
  umount2(folder, MNT_DETACH);
  return false;
}

/* Returns a detached copy of the overlay's mount, or -1. A cache that the user has deleted and made
 * anew is another folder, and gets another upper folder. */
static int copy_overlay(server *s, const qs_layer_mount *wanted) {
  char folder[64];
  snprintf(folder, sizeof folder, "overlays/%" PRIx64 "-%" PRIx64,
           qs_hash(wanted->name, strlen(wanted->name)), wanted->cache_inode);
  if (!qs_strings_has(&s->mounted, folder)) {
    if (s->arena.failed || !mount_overlay(wanted, folder)) return -1;
    qs_strings_add(&s->arena, &s->mounted, qs_arena_copy(&s->arena, folder));
  }
  return (int)syscall(SYS_open_tree, AT_FDCWD, folder, QS_OPEN_TREE_CLONE | O_CLOEXEC);
}

/* An overlay remembers that a name was missing, even once the user has downloaded it. */
static void forget_lookups(const server *s) {
  for (size_t i = 0; i < s->mounted.count; i++)
    mount(NULL, s->mounted.items[i], NULL, MS_REMOUNT | MS_NOSUID | MS_NODEV, NULL);
}

/* ---- Serving ---- */

static bool send_descriptor(int client, int fd) {
  qs_buffer frame = {0};
  qs_frame_end(&frame, qs_frame_begin(&frame, 0));
  bool sent = fd >= 0 && qs_send_frame(client, &frame, &fd, 1);
  qs_buffer_free(&frame);
  return sent;
}

/* A launcher keeps a copy of the lock. If this process is killed, no other can then mount the upper
 * folders again while that launcher still uses them. */
static bool answer_request(server *s, int client) {
  qs_arena arena = {0};
  qs_buffer frame = {0};
  qs_reader request;
  qs_layer_mounts mounts = {0};
  bool whole = qs_receive_frame(client, &frame, NULL, 0);
  if (whole) {
    qs_frame_open(frame.data, &request);
    mounts = qs_get_layer_mounts(&request, &arena);
    whole = !request.failed && send_descriptor(client, s->lock);
  }
  for (size_t i = 0; whole && i < mounts.count; i++) {
    if (!mounts.items[i].cache[0]) continue;
    int copy = copy_overlay(s, &mounts.items[i]);
    whole = send_descriptor(client, copy);
    qs_close(&copy);
  }
  qs_buffer_free(&frame);
  qs_arena_free(&arena);
  return whole;
}

static void add_client(server *s, int client) {
  const struct timeval patience = {PATIENCE_MS / 1000, 0};
  if (client < 0) return;
  if (s->count > MOST_CLIENTS) {
    close(client);
    return;
  }
  setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience);
  s->served[s->count] = false;
  s->polls[s->count++] = (struct pollfd){client, POLLIN, 0};
}

static void serve_client(server *s, size_t i) {
  char ignored[256];
  int client = s->polls[i].fd;
  bool stays = s->served[i] ? read(client, ignored, sizeof ignored) > 0 : answer_request(s, client);
  if (stays && s->served[i]) forget_lookups(s);
  s->served[i] = true;
  if (stays) return;
  close(client);
  s->polls[i] = s->polls[--s->count];
  s->served[i] = s->served[s->count];
}

static int compare_numbers(const void *left, const void *right) {
  return *(const int *)left - *(const int *)right;
}

/* The session helper's descriptors must close when the session helper does. */
static void close_all_but(int *kept, size_t count) {
  qsort(kept, count, sizeof *kept, compare_numbers);
  unsigned next = STDERR_FILENO + 1;
  for (size_t i = 0; i < count; next = (unsigned)kept[i++] + 1)
    if (next < (unsigned)kept[i]) close_range(next, (unsigned)kept[i] - 1, 0);
  close_range(next, ~0U, 0);
}

static _Noreturn void run_server(int layer, int lock, int listener, int first_client) {
  static server s;
  s.lock = lock;
  s.polls[s.count++] = (struct pollfd){listener, POLLIN, 0};
  bool ready = fchdir(layer) == 0 && setsid() >= 0;
  close_all_but((int[]){lock, listener, first_client}, 3);
  if (ready && enter_namespaces()) add_client(&s, first_client);
  while (s.count > 1) {
    if (poll(s.polls, s.count, -1) <= 0) continue;
    for (size_t i = s.count - 1; i > 0; i--)
      if (s.polls[i].revents) serve_client(&s, i);
    if (s.polls[0].revents) add_client(&s, accept4(listener, NULL, NULL, SOCK_CLOEXEC));
  }
  /* Before the lock goes, or the next server could mount an upper folder that is still in use. */
  qs_close(&listener);
  for (size_t i = 0; i < s.mounted.count; i++) umount2(s.mounted.items[i], MNT_DETACH);
  _exit(0);
}

/* ---- Connecting ---- */

/* By descriptor, since a socket's path holds only 107 bytes. */
static struct sockaddr_un address_in(int layer) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d/" SOCKET_NAME, layer);
  return address;
}

/* The caller holds the lock. The server is no child of the caller's, which it may outlive. */
static int start_server(int layer, int lock) {
  struct sockaddr_un address = address_in(layer);
  int listener = qs_new_socket(AF_UNIX, SOCK_STREAM), ends[2] = {-1, -1};
  unlinkat(layer, SOCKET_NAME, 0);
  bool listening = bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                   listen(listener, SOMAXCONN) == 0 && qs_socket_pair(ends);
  pid_t pid = listening ? fork() : -1;
  if (pid == 0 && fork() == 0) run_server(layer, lock, listener, ends[1]);
  if (pid == 0) _exit(0);
  if (pid < 0) qs_close(&ends[0]);
  qs_close(&ends[1]);
  qs_close(&listener);
  return ends[0];
}

/* A server that is ending may have taken the connection and never answer, so wait for its first
 * byte. It is left for the launcher to read. */
static int ask_running_server(int layer, const qs_buffer *request) {
  struct sockaddr_un address = address_in(layer);
  char first;
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(fd, (struct sockaddr *)&address, sizeof address) != 0 ||
      !qs_send_frame(fd, request, NULL, 0) || !qs_wait_readable(fd, PATIENCE_MS) ||
      recv(fd, &first, 1, MSG_PEEK) != 1)
    qs_close(&fd);
  return fd;
}

int qs_request_overlays(const qs_layer_mounts *mounts) {
  qs_buffer request = {0};
  qs_frame_begin(&request, 0);
  qs_put_layer_mounts(&request, mounts);
  qs_frame_end(&request, 0);
  int layer = open(mounts->root, O_PATH | O_DIRECTORY | O_CLOEXEC), fd = -1;
  int lock = openat(layer, "overlays.lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
  uint64_t deadline = qs_now_us() + PATIENCE_MS * UINT64_C(1000);
  while (lock >= 0 && fd < 0 && qs_now_us() < deadline) {
    if (flock(lock, LOCK_EX | LOCK_NB) == 0) {
      fd = start_server(layer, lock);
      if (fd >= 0 && !qs_send_frame(fd, &request, NULL, 0)) qs_close(&fd);
      break;
    }
    if ((fd = ask_running_server(layer, &request)) < 0) usleep(PAUSE_US);
  }
  qs_close(&lock);
  qs_close(&layer);
  qs_buffer_free(&request);
  return fd;
}
