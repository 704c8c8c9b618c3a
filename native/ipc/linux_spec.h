/* What the host asks of a session's helper, and through it of a command's supervisor. */
#ifndef QS_IPC_LINUX_SPEC_H
#define QS_IPC_LINUX_SPEC_H

#include "ipc/layer_mounts.h"
#include "ipc/wire.h"
#include "policy/undo_scope.h"

/* The descriptor on which the session helper and the launcher take their orders. */
enum { QS_CONTROL_FD = 3 };

/* The first three go to the session helper, starting with QS_OPEN_SESSION. */
typedef enum {
  QS_OPEN_SESSION, /* text session folder; number: whether to sweep; the history descriptor */
  QS_PREPARE,      /* bytes launch, bytes spec; the slot's first descriptors */
  QS_EXPOSE,       /* number port; a listener, and a link to the gateway */
  QS_MOUNT, /* to a launcher in bubblewrap, first: qs_layer_mounts; the overlay server's socket */
  QS_READY, /* from a launcher, with its network namespace: number whether it made those mounts */
  QS_FORK,  /* to a launcher: bytes spec; number aspects in cgroups, serial; all descriptors */

  /* From a supervisor, each with one text. The answer is the same, with a descriptor or none. */
  QS_NEW_JOURNAL, /* a name; gives the file */
  QS_OPEN_FOLDER, /* a path with no symlink; gives the host's folder */
  QS_SHOW_PATH    /* a path, and the supervisor's mount namespace: see session/show_path.h */
} qs_order;

/* Appends how to start a launcher. `bwrap` is "" to run without bubblewrap. Commands with identical
 * launch bytes share a launcher, so the caller may append anything else that should keep them
 * apart. */
void qs_put_launch(qs_buffer *out, const char *bwrap, const qs_strings *options, const char *helper,
                   bool sandboxed, const qs_layer_mounts *layer);

/* Appends a QS_PREPARE frame. */
void qs_put_prepare(qs_buffer *out, const qs_buffer *launch, const qs_buffer *spec);

/* The descriptors of one command's slot. */
enum {
  QS_FD_CHANNEL,
  QS_FD_STDIN,
  QS_FD_STDOUT,
  QS_FD_STDERR,
  QS_FD_LINK,                   /* to the gateway, if the command may come to need it */
  QS_FD_FROM_HOST,              /* how many the host makes; the session helper adds the rest */
  QS_FD_LIFE = QS_FD_FROM_HOST, /* to the session helper; it closes when the slot has ended */
  QS_FD_TREE_LOCK,
  QS_FD_SESSION_MEMORY,
  QS_FD_HISTORY,
  QS_FD_CGROUP,      /* a v2 folder */
  QS_FD_JOIN_MEMORY, /* this and the next two: files to write "0" to */
  QS_FD_JOIN_PIDS,
  QS_FD_JOIN_CPU,
  QS_FD_MEMORY_EVENTS,
  QS_FD_MEMORY_STAT,
  QS_FD_PIDS_EVENTS,
  QS_FD_COUNT
};

/* What the kernel offers. `broker` and `borrows_sockets` come from the exit code of the helper's
 * `features` role. */
typedef struct {
  bool isolated; /* in bubblewrap's namespaces */
  unsigned landlock_abi;
  bool broker;          /* seccomp notification works, and the caller's memory can be read */
  bool borrows_sockets; /* pidfd_getfd works */
  bool own_network;     /* a loopback and nothing else: in bubblewrap, or in a container */
} qs_features;

enum { QS_HAS_FILTERS = 1, QS_HAS_BROKER = 2, QS_HAS_GETFD = 4, QS_FEATURES_RAN = 64 };

/* The exit code of the helper's `selftest`: a bit for each attempt that succeeded. */
enum {
  QS_WROTE_INSIDE = 1,
  QS_WROTE_OUTSIDE = 2,
  QS_READ_OUTSIDE = 4,
  QS_WROTE_PATTERN = 8,
  QS_CONNECTED = 16,
  QS_OWN_PIDS = 32, /* not an attempt: it had a PID namespace to itself */
  QS_SELFTEST_RAN = 64
};

/* A file or folder of the host's that the kernel is to let a command reach. */
typedef struct {
  const char *path;
  bool write;
  uint64_t device, inode; /* what it was when the policy was compiled; 0 for whatever is there */
} qs_grant;

/* A path of the user's, and what takes its place in the layer. */
typedef struct {
  const char *users, *ours;
} qs_path_pair;

typedef struct {
  qs_path_pair *items;
  size_t count;
} qs_path_pairs;

void qs_add_path_pair(qs_arena *arena, qs_path_pairs *pairs, const char *users, const char *ours);

typedef struct {
  qs_policy policy;
  qs_features features;
  qs_undo_scope undo; /* enabled only with a broker */
  qs_grant *grants;
  size_t grant_count;
  qs_path_pairs linked_caches, stand_ins; /* see helper/linux/broker/linked_caches.h */
  bool redirects_lookups; /* a tool is given the user's own path of a linked cache */
  bool own_root;          /* "/" is the sandbox's own, not the host's */
  bool watch_reads, report_reads, terminal, asks;
  bool direct; /* outside the sandbox: nothing above counts but `terminal` */
} qs_spec;

void qs_spec_put(qs_buffer *out, const qs_spec *spec);

/* Reads what qs_spec_put wrote. The spec points into the reader's bytes and the arena. Returns
 * false for bad input or if memory ran out. */
bool qs_spec_get(qs_reader *in, qs_arena *arena, qs_spec *spec);

#endif
