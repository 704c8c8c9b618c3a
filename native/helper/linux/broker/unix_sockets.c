#include "helper/linux/broker/unix_sockets.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "helper/linux/broker/caller.h"
#include "helper/linux/broker/paths.h"
#include "helper/linux/broker/redirect.h"
#include "helper/linux/broker/refusals.h"
#include "helper/linux/broker/sockets.h"
#include "os/linux/socket_tables.h"
#include "os/posix/io.h"
#include "policy/path.h"

#define PATH_AT offsetof(struct sockaddr_un, sun_path)
#define RULE QS_OUTSIDE("allowUnixSockets")

/* Inode numbers are used again at once, so the key takes in the generation and the birth time. */
static uint64_t file_key(int fd) {
  struct {
    uint64_t inode, device, born_s, born_ns;
    union {
      struct file_handle handle;
      char bytes[sizeof(struct file_handle) + MAX_HANDLE_SZ];
    };
  } identity;
  struct statx status = {0};
  int mount;
  memset(&identity, 0, sizeof identity);
  statx(fd, "", AT_EMPTY_PATH, STATX_INO | STATX_BTIME, &status);
  identity.inode = status.stx_ino;
  identity.device = (uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor;
  identity.born_s = (uint64_t)status.stx_btime.tv_sec;
  identity.born_ns = status.stx_btime.tv_nsec;
  identity.handle.handle_bytes = MAX_HANDLE_SZ;
  name_to_handle_at(fd, "", &identity.handle, &mount, AT_EMPTY_PATH);
  return qs_hash(&identity, sizeof identity);
}

static uint64_t abstract_key(const qs_socket *socket, const qs_address *address) {
  return qs_hash(address->local.sun_path, address->length - PATH_AT) + (uint64_t)socket->type;
}

static bool has_path(const qs_address *address) {
  return address->length > PATH_AT && address->local.sun_path[0];
}

static void point_at(qs_address *address, const char *path) {
  memcpy(address->local.sun_path, path, strlen(path) + 1);
  address->length = (socklen_t)(PATH_AT + strlen(path) + 1);
}

/* libc tries these for each look-up of a user or a host, and manages without them. */
static bool is_routine(const char *path) {
  return strstr(path, "/nscd/") || qs_starts_with(path, "/run/systemd/") ||
         qs_starts_with(path, "/run/avahi-daemon/") || qs_equal(path, "/dev/log");
}

static bool differs_in_inode(void *context, const char *row) {
  uint64_t *wanted = context;
  if (strtoull(qs_row_field(row, 6), NULL, 10) == *wanted) *wanted = 0;
  return *wanted != 0;
}

static long route_abstract(qs_call *call, const qs_socket *socket, const qs_address *address) {
  qs_broker *broker = call->broker;
  if (broker->setup.spec->features.isolated) return 0; /* each network has its own */
  const char *name = qs_arena_format(&call->check.arena, "@%s", address->local.sun_path + 1);
  if (strlen(name) == address->length - PATH_AT && qs_lists_socket(broker->policy, name)) return 0;
  uint64_t inode = qs_session_memory_socket(broker->session_memory, abstract_key(socket, address));
  if (!inode) return qs_refuse_connection(call, name, RULE);
  /* While the session's socket is open, nobody else can have its name. */
  qs_read_socket_table("unix", differs_in_inode, &inode);
  return inode == 0 ? 0 : -ECONNREFUSED;
}

long qs_route_unix(qs_call *call, const qs_socket *socket, qs_address *address) {
  const qs_broker *broker = call->broker;
  qs_place *place = &call->place;
  char alias[32];
  if (address->any.sa_family != AF_UNIX || address->length <= PATH_AT ||
      address->length > sizeof address->local)
    return -EINVAL;
  if (!has_path(address)) return route_abstract(call, socket, address);

  long result = qs_find_object(call, place, AT_FDCWD, address->local.sun_path, 0, false);
  if (result == -ENOENT && place->path[0] == '/' && !is_routine(place->path) &&
      !qs_folder_verdict(broker->policy, place->path, false).allowed)
    qs_recorder_add_violation(broker->setup.recorder, QS_OP_NETWORK, place->path, RULE, true);
  if (result != 0) return result;
  if (!S_ISSOCK(place->status.st_mode)) return -ECONNREFUSED;
  if (!qs_session_memory_socket(broker->session_memory, file_key(place->object)) &&
      !qs_lists_socket(broker->policy, place->path))
    result = is_routine(place->path) ? -ENOENT : qs_refuse_connection(call, place->path, RULE);
  if (result == 0) point_at(address, qs_place_alias(place, alias));
  return result;
}

static long connect_to_agent(qs_call *call, const qs_socket *socket) {
  const qs_link_message message = {.kind = QS_LINK_DIAL,
                                   .to = {.name = QS_SSH_AGENT_HOST, .port = 1}};
  if (!qs_has_ssh_agent(call->broker->policy) || socket->type != SOCK_STREAM) return -ECONNREFUSED;
  return qs_redirect_to_gateway(call, socket, &message, QS_SSH_AGENT_HOST);
}

long qs_connect_unix(qs_call *call, const qs_socket *socket, qs_address *address) {
  if (has_path(address) && qs_equal(address->local.sun_path, QS_SSH_AGENT_SOCKET))
    return connect_to_agent(call, socket);
  qs_link_message message = {.kind = QS_LINK_ABSTRACT};
  bool abstract = !has_path(address);
  long result = qs_route_unix(call, socket, address);
  if (result == 0) result = qs_connect(call, socket, address);
  if (result != -ECONNREFUSED || !abstract || socket->type != SOCK_STREAM ||
      !call->broker->setup.spec->features.isolated)
    return result;
  /* The session has no socket of that name, so the host's is meant, if it is listed. */
  snprintf(message.text, sizeof message.text, "@%s", address->local.sun_path + 1);
  if (strlen(message.text) != address->length - PATH_AT ||
      !qs_lists_socket(call->broker->policy, message.text))
    return result;
  return qs_redirect_to_gateway(call, socket, &message, message.text);
}

/* Whether `name` reaches the place's folder only through the folders above that one. */
static bool leads_straight(qs_call *call, int cwd, const char *name) {
  qs_arena *arena = &call->check.arena;
  const char *way = qs_arena_format(arena, "%.*s.", (int)(qs_path_name(name) - name), name);
  struct stat reached, checked;
  int fd = strstr(way, "../") ? -1 : qs_open_without_links(cwd, way, O_PATH);
  bool same = fd >= 0 && fstat(fd, &reached) == 0 && fstat(call->place.folder, &checked) == 0 &&
              reached.st_dev == checked.st_dev && reached.st_ino == checked.st_ino;
  qs_close(&fd);
  return same && !arena->failed;
}

/* The kernel resolves the name again, so its whole way is locked. A detour may pass anywhere. */
static int require_way_locked(qs_call *call, int cwd, const char *name) {
  const char *folder = qs_folder_to_lock(call->broker->policy, call->place.path);
  bool straight = call->place.through_proc || leads_straight(call, cwd, name);
  return qs_require_locked(call, straight || !folder ? folder : "/");
}

/* The socket must keep the name that its maker gave, since programs read that back. Under the
 * exclusive lock no command can change where the name leads, and our working folder is free. */
static long bind_from(qs_call *call, const qs_socket *socket, qs_address *address, int cwd) {
  qs_place *place = &call->place;
  qs_git_role role;
  bool relative = address->local.sun_path[0] != '/';
  long result =
      qs_place_find(place, relative ? fcntl(cwd, F_DUPFD_CLOEXEC, 0) : -1, address->local.sun_path);
  if (result != 0) return qs_write_not_found(call, place, result, true);
  if ((result = require_way_locked(call, cwd, address->local.sun_path)) != 0) return result;
  if ((result = qs_place_open(place)) != -ENOENT) return result == 0 ? -EADDRINUSE : result;
  if (place->slash) return -ENOENT;
  if ((result = qs_allow_create(call, place, S_IFSOCK, &role)) != 0) return result;

  if (place->through_proc) point_at(address, place->name);
  if ((place->through_proc || relative) && fchdir(place->through_proc ? place->folder : cwd) != 0)
    return -errno;
  if ((result = qs_umask_begin(call)) != 0) return result;
  result = qs_result(bind(socket->fd, &address->any, address->length));
  qs_umask_end(call);
  qs_note_made(call, place, result);
  if (result == 0 && qs_place_open(place) == 0)
    qs_session_memory_add_socket(call->broker->session_memory, file_key(place->object),
                                 socket->inode);
  return result;
}

/* The caller's working folder is taken once, since another of its threads may change that. */
static long bind_path(qs_call *call, const qs_socket *socket, qs_address *address) {
  int cwd = qs_reach(call, AT_FDCWD);
  if (cwd < 0) return cwd;
  long result = qs_lock(call, true);
  if (result == 0) result = bind_from(call, socket, address, cwd);
  close(cwd);
  return result;
}

long qs_bind_unix(qs_call *call, const qs_socket *socket, qs_address *address) {
  if (address->any.sa_family != AF_UNIX || address->length > sizeof address->local) return -EINVAL;
  if (has_path(address)) return bind_path(call, socket, address);
  if (bind(socket->fd, &address->any, address->length) != 0) return -errno;
  address->length = sizeof address->local; /* the kernel may have chosen the name */
  if (!call->broker->setup.spec->features.isolated &&
      getsockname(socket->fd, &address->any, &address->length) == 0 && address->length > PATH_AT)
    qs_session_memory_add_socket(call->broker->session_memory, abstract_key(socket, address),
                                 socket->inode);
  return 0;
}
