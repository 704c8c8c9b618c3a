/* All that the engine asks of a system's back end. Everything here may block, so it is
 * called on the threadpool, and for one session by one thread at a time; the exceptions say so. */
#ifndef QS_BACKENDS_BACKEND_H
#define QS_BACKENDS_BACKEND_H

#include "backends/folders.h"
#include "ipc/wire.h"
#include "os/files.h"
#include "policy/strength.h"
#include "toolconfig/compile.h"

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

/* These are in backends/host.c. `detail` follows `problem`. */
void qs_add_note(qs_host *host, const char *problem, const char *detail, const char *fix);
void qs_set_strength(qs_host *host, qs_aspect aspect, qs_strength strength, const char *gap);
bool qs_fail_exposures(qs_error *err);

typedef struct qs_backend_session qs_backend_session;

/* A confined process that waits for its command, as descriptors that libuv can open as pipes. */
enum { QS_SLOT_CHANNEL, QS_SLOT_STDIN, QS_SLOT_STDOUT, QS_SLOT_STDERR, QS_SLOT_FDS };
typedef struct {
  int fds[QS_SLOT_FDS];
  struct qs_proxy_listener *proxy_listener; /* of net/proxy_listener.h, where the command's proxy is
                                               served by the host; or NULL */
} qs_slot;
#define QS_NO_SLOT ((qs_slot){{-1, -1, -1, -1}, NULL})

typedef struct {
  bool report_reads, terminal, asks;
  const char *program;  /* the shell, where the caller names one; else NULL */
  const char *shown_at; /* as in qs_host_facts */
} qs_slot_options;

/* This system's key in config/system.json. It does not block. */
const char *qs_os_name(void);

/* Finds the best back end by running a command in it. */
void qs_backend_probe(const qs_context *context, const cJSON *host_env, qs_host *host);

/* How well `host` holds this particular policy. */
qs_enforcement qs_backend_enforcement(const qs_host *host, const qs_compiled *compiled,
                                      const qs_slot_options *options);

/* Does not block, and touches nothing yet. NULL if memory ran out. */
qs_backend_session *qs_backend_session_new(const qs_context *context);

qs_folders *qs_backend_folders(qs_backend_session *session);

/* Ends its processes, removes its folders and frees it. */
void qs_backend_session_close(qs_backend_session *session);

/* Makes the session's and the workspace's folders, and fills in the back end's part of `facts`. */
bool qs_backend_gather_facts(qs_backend_session *session, const qs_host *host,
                             qs_resolver *resolver, qs_host_facts *facts, qs_error *err);

/* Appends the plan for a command to `plan`. Commands with equal plans can take each other's slots.
 */
bool qs_backend_plan(qs_backend_session *session, const qs_host *host, qs_resolver *resolver,
                     const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan,
                     qs_error *err);

/* As that, for a command that is to run outside the sandbox. */
bool qs_backend_plan_direct(qs_backend_session *session, const cJSON *host_env, bool terminal,
                            qs_buffer *plan, qs_error *err);

/* Has later plans start afresh, after a sandbox turned out to be dead or out of date. */
void qs_backend_session_renew(qs_backend_session *session);

/* Changes whenever earlier plans are void. */
unsigned qs_backend_session_generation(const qs_backend_session *session);

/* Orders a slot without waiting for it. If it cannot be made, its channel says why. */
bool qs_backend_prepare(qs_backend_session *session, const qs_buffer *plan, qs_slot *slot,
                        qs_error *err);

/* These three do not block. */
bool qs_backend_slot_is_alive(const qs_slot *slot);
void qs_backend_slot_close(qs_slot *slot);
/* What one of a slot's pipes holds right now; 0 for nothing. */
size_t qs_backend_read_ready(int fd, char *bytes, size_t size);

/* Opens a port of the session's on the host's loopback. Call qs_backend_gather_facts first. */
enum { QS_MOST_EXPOSURES = 64 };
bool qs_backend_expose_port(qs_backend_session *session, unsigned port, unsigned *host_port,
                            qs_error *err);

/* The host's own file calls. `path` is absolute. A `mode` of 0 keeps the file's own. */
bool qs_backend_read_file(const qs_policy *policy, const char *path, qs_buffer *content,
                          qs_error *err);
bool qs_backend_write_file(qs_backend_session *session, const qs_policy *policy, const char *path,
                           const qs_buffer *content, unsigned mode, qs_error *err);

/* Removes a file, a symlink itself, or an empty folder. */
bool qs_backend_remove_file(qs_backend_session *session, const qs_policy *policy, const char *path,
                            qs_error *err);

/* Gives a folder's real path, and the QS_MARKED_NAMES in it. */
bool qs_backend_list_folder(qs_arena *arena, const qs_policy *policy, const char *path,
                            const char **real, qs_strings *names, qs_error *err);

/* As qs_may_write, with all that the back end adds to it. `place` was resolved in `arena`.
 * `session` may be NULL. */
qs_verdict qs_backend_explain_write(qs_backend_session *session, qs_arena *arena,
                                    const qs_policy *policy, const qs_resolved *place);

#endif
