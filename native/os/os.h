/* All that the portable core asks of an operating system. Everything here may block, so it is
 * called on the threadpool, and for one session by one thread at a time; the exceptions say so. */
#ifndef QS_OS_OS_H
#define QS_OS_OS_H

#include "os/folders.h"
#include "policy/compile.h"
#include "policy/strength.h"

/* What stays the same for a core's whole life. */
typedef struct {
  const cJSON *tables, *system;
  const char *helper;
  qs_strings own_paths, app_paths;
} qs_context;

typedef struct {
  char problem[640], fix[768];
} qs_note;

/* What a probe found. Plain data, free to copy. */
typedef struct {
  bool available;
  bool runs; /* commands start, also where too little holds to call it available */
  const char *type;
  char shell[256];
  qs_enforcement enforcement;
  qs_note notes[12];
  size_t note_count;
  unsigned features; /* this and `tool` mean something to the back end alone */
  char tool[1024];
} qs_host;

/* These are in os/host.c. `detail` follows `problem`. */
void qs_add_note(qs_host *host, const char *problem, const char *detail, const char *fix);
void qs_set_strength(qs_host *host, qs_aspect aspect, qs_strength strength, const char *gap);
bool qs_fail_exposures(qs_error *err);

typedef struct qs_os_session qs_os_session;

/* A confined process that waits for its command, as descriptors that libuv can open as pipes. */
enum { QS_SLOT_CHANNEL, QS_SLOT_STDIN, QS_SLOT_STDOUT, QS_SLOT_STDERR, QS_SLOT_FDS };
typedef struct {
  int fds[QS_SLOT_FDS];
  struct qs_door
      *door; /* of net/door.h, where the command's proxy is served by the host; or NULL */
} qs_slot;
#define QS_NO_SLOT ((qs_slot){{-1, -1, -1, -1}, NULL})

typedef struct {
  bool report_reads, terminal, asks;
  const char *program;  /* the shell, where the caller names one; else NULL */
  const char *shown_at; /* as in qs_surroundings */
} qs_slot_options;

/* This system's key in config/system.json, and its disk. Neither blocks. */
const char *qs_os_name(void);
const qs_disk *qs_os_disk(void);

/* Finds the best back end by running a command in it. */
void qs_os_probe(const qs_context *context, const cJSON *host_env, qs_host *host);

/* How well `host` holds this particular policy. */
qs_enforcement qs_os_enforcement(const qs_host *host, const qs_compiled *compiled,
                                 const qs_slot_options *options);

/* Does not block, and touches nothing yet. NULL if memory ran out. */
qs_os_session *qs_os_session_new(const qs_context *context);

qs_folders *qs_os_folders(qs_os_session *session);

/* Ends its processes, removes its folders and frees it. */
void qs_os_session_close(qs_os_session *session);

/* Makes the session's and the workspace's folders, and fills in the back end's part of `around`. */
bool qs_os_surround(qs_os_session *session, const qs_host *host, qs_resolver *resolver,
                    qs_surroundings *around, qs_error *err);

/* Appends the plan for a command to `plan`. Commands with equal plans can take each other's slots.
 */
bool qs_os_plan(qs_os_session *session, const qs_host *host, qs_resolver *resolver,
                const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan,
                qs_error *err);

/* As that, for a command that is to run outside the sandbox. */
bool qs_os_plan_direct(qs_os_session *session, const cJSON *host_env, bool terminal,
                       qs_buffer *plan, qs_error *err);

/* Has later plans start afresh, after a sandbox turned out to be dead or out of date. */
void qs_os_session_renew(qs_os_session *session);

/* Changes whenever earlier plans are void. */
unsigned qs_os_session_generation(const qs_os_session *session);

/* Orders a slot without waiting for it. If it cannot be made, its channel says why. */
bool qs_os_prepare(qs_os_session *session, const qs_buffer *plan, qs_slot *slot, qs_error *err);

/* These three do not block. */
bool qs_os_slot_is_alive(const qs_slot *slot);
void qs_os_slot_close(qs_slot *slot);
/* What one of a slot's pipes holds right now; 0 for nothing. */
size_t qs_os_read_ready(int fd, char *bytes, size_t size);

/* Makes UTF-8 of output that a program wrote in the system's own encoding. */
void qs_os_recode(qs_buffer *output);

/* Opens a port of the session's on the host's loopback. Call qs_os_surround first. */
enum { QS_MOST_EXPOSURES = 64 };
bool qs_os_expose_port(qs_os_session *session, unsigned port, unsigned *host_port, qs_error *err);

/* The host's own file calls. `path` is absolute. A `mode` of 0 keeps the file's own. */
enum { QS_LARGEST_FILE = 256 << 20 };
bool qs_os_read_file(const qs_policy *policy, const char *path, qs_buffer *content, qs_error *err);
bool qs_os_write_file(qs_os_session *session, const qs_policy *policy, const char *path,
                      const qs_buffer *content, unsigned mode, qs_error *err);

/* Removes a file, a symlink itself, or an empty folder. */
bool qs_os_remove_file(qs_os_session *session, const qs_policy *policy, const char *path,
                       qs_error *err);

/* Gives a folder's real path, and the QS_MARKED_NAMES in it. */
bool qs_os_list_folder(qs_arena *arena, const qs_policy *policy, const char *path,
                       const char **real, qs_strings *names, qs_error *err);

/* As qs_may_write, with all that the back end adds to it. `place` was resolved in `arena`.
 * `session` may be NULL. */
qs_verdict qs_os_explain_write(qs_os_session *session, qs_arena *arena, const qs_policy *policy,
                               const qs_resolved *place);

typedef enum {
  QS_DEED_READ,
  QS_DEED_WRITE, /* a file's content, new or not */
  QS_DEED_TOUCH, /* an entry's mode or times */
  QS_DEED_MKDIR,
  QS_DEED_SYMLINK, /* `other` is its text */
  QS_DEED_REMOVE,
  QS_DEED_MOVE /* to `other` */
} qs_deed_kind;

/* What the portable back end is about to do. No symlink is on the way to its paths. */
typedef struct {
  qs_deed_kind kind;
  const char *path, *other;
  const qs_buffer *content; /* the whole of it; NULL where it is not known yet */
} qs_deed;

/* NULL if it may be done, else the rule against it. */
const char *qs_os_judge(qs_arena *arena, const qs_policy *policy, const qs_deed *deed);

#endif
