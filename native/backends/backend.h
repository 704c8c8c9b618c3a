/* All that the engine asks of a system's back end. Unless its comment says otherwise, a function
 * may block, so it is called on the thread pool, and by one thread at a time for each session. A
 * function that takes `err` returns false with it set when it fails. */
#ifndef QS_BACKENDS_BACKEND_H
#define QS_BACKENDS_BACKEND_H

#include "backends/folders.h"
#include "ipc/wire.h"
#include "net/client.h"
#include "os/files.h"
#include "policy/strength.h"
#include "toolconfig/compile.h"

/* What stays the same for all sessions. It must outlive them. */
typedef struct {
  const cJSON *tables, *system;
  const char *helper;
  qs_strings own_paths, app_paths;
} qs_context;

typedef struct {
  char problem[640], fix[768];
} qs_note;

/* Whether this host has a one-time set-up that needs an administrator. */
typedef enum { QS_SETUP_NONE, QS_SETUP_OFFERED, QS_SETUP_DONE } qs_setup;

/* What a probe found. Plain data, free to copy. */
typedef struct {
  bool available;
  bool runs;     /* commands can start, even if too little is enforced for `available` */
  bool brokered; /* a broker sees each change to a file before it happens */
  qs_setup setup;
  const char *type;
  char shell[256];
  qs_enforcement enforcement;
  qs_note notes[16];
  size_t note_count;
  unsigned features; /* this and `tool` mean something to the back end alone */
  char tool[1024];
} qs_host;

/* Adds a note whose problem is `problem` followed by `detail`. It is dropped if the list is full.
 */
void qs_add_note(qs_host *host, const char *problem, const char *detail, const char *fix);

/* Records how well an aspect is enforced. `gap` must be static text or NULL. */
void qs_set_strength(qs_host *host, qs_aspect aspect, qs_strength strength, const char *gap);

/* Reports that a session has QS_MOST_EXPOSURES ports open already, and returns false. */
bool qs_fail_exposures(qs_error *err);

typedef struct qs_backend_session qs_backend_session;

/* A confined process that waits for its command, as descriptors that libuv can open as pipes. */
enum { QS_SLOT_CHANNEL, QS_SLOT_STDIN, QS_SLOT_STDOUT, QS_SLOT_STDERR, QS_SLOT_FDS };
typedef struct {
  int fds[QS_SLOT_FDS];
  struct qs_proxy_listener *proxy_listener; /* set if the host serves the command's proxy port */
  qs_client_id client;                      /* set if the command has a link to the gateway */
} qs_slot;
#define QS_NO_SLOT ((qs_slot){.fds = {-1, -1, -1, -1}})

typedef struct {
  bool report_reads, terminal, asks;
  const char *program;   /* the shell, where the caller names one; else NULL */
  const char *shown_at;  /* as in qs_host_facts */
  bool follows_settings; /* its network may be switched on while it runs */
} qs_slot_options;

/* Returns this system's key in config/system.json. It does not block. */
const char *qs_os_name(void);

/* Finds the strongest sandbox that works here by running a command in it, and fills in `host`. It
 * cannot fail: what does not work is described in the notes. */
void qs_backend_probe(const qs_context *context, const cJSON *host_env, qs_host *host);

/* Returns how well `host` enforces this particular policy. */
qs_enforcement qs_backend_enforcement(const qs_host *host, const qs_compiled *compiled,
                                      const qs_slot_options *options);

/* Returns a session that the caller closes, or NULL if memory ran out. It does not block, and
 * creates no file or process yet. */
qs_backend_session *qs_backend_session_new(const qs_context *context);

/* Returns the session's folders, which the session owns. */
qs_folders *qs_backend_folders(qs_backend_session *session);

/* Ends the session's processes, removes its folders and frees it. */
void qs_backend_session_close(qs_backend_session *session);

/* Makes the session's and the workspace's folders, and fills in the back end's part of `facts`. */
bool qs_backend_gather_facts(qs_backend_session *session, const qs_host *host,
                             qs_resolver *resolver, qs_host_facts *facts, qs_error *err);

/* Appends to `plan` the bytes that qs_backend_prepare needs for a command. Commands with equal
 * plans can use each other's slots. Call qs_backend_gather_facts first. The caller frees `plan`,
 * also after a failure. */
bool qs_backend_plan(qs_backend_session *session, const qs_host *host, qs_resolver *resolver,
                     const qs_compiled *compiled, const qs_slot_options *options, qs_buffer *plan,
                     qs_error *err);

/* Works like qs_backend_plan for a command that is to run outside the sandbox. */
bool qs_backend_plan_direct(qs_backend_session *session, const cJSON *host_env, bool terminal,
                            qs_buffer *plan, qs_error *err);

/* Returns a folder of the session's that no sandboxed command can reach, once such a plan is made.
 */
const char *qs_backend_direct_folder(const qs_backend_session *session);

/* Makes later plans start a new sandbox. Call it when one turns out to be dead or out of date. */
void qs_backend_session_renew(qs_backend_session *session);

/* Returns a number that changes whenever earlier plans must no longer be used. */
unsigned qs_backend_session_generation(const qs_backend_session *session);

/* Asks the session helper for a slot, without waiting until it is ready. If the helper cannot make
 * it, the slot's channel says why. The caller closes the slot and its proxy listener. After a
 * failure there is nothing to close. */
bool qs_backend_prepare(qs_backend_session *session, const qs_buffer *plan, qs_slot *slot,
                        qs_error *err);

/* Returns whether the process of an unused slot is still waiting. It does not block. */
bool qs_backend_slot_is_alive(const qs_slot *slot);

/* Closes a slot's descriptors, but not its proxy listener. It does not block. */
void qs_backend_slot_close(qs_slot *slot);

/* Reads what one of a slot's pipes holds right now, and returns its size, which may be 0. It does
 * not block. */
size_t qs_backend_read_ready(int fd, char *bytes, size_t size);

enum { QS_MOST_EXPOSURES = 64 };

/* Makes `port` of the session reachable on the host's loopback until the session ends, and stores
 * the port to use there. Call qs_backend_gather_facts first. */
bool qs_backend_expose_port(qs_backend_session *session, unsigned port, unsigned *host_port,
                            qs_error *err);

/* These read and write a file from the app's own process, if `policy` allows it. `path` is
 * absolute. The caller frees `content`. A `mode` of 0 keeps the file's mode. */
bool qs_backend_read_file(const qs_policy *policy, const char *path, qs_buffer *content,
                          qs_error *err);
bool qs_backend_write_file(qs_backend_session *session, const qs_policy *policy, const char *path,
                           const qs_buffer *content, unsigned mode, qs_error *err);

/* Removes a file, a symlink itself, or an empty folder. */
bool qs_backend_remove_file(qs_backend_session *session, const qs_policy *policy, const char *path,
                            qs_error *err);

/* Stores, in `arena`, a folder's real path and its entries as QS_MARKED_NAMES. */
bool qs_backend_list_folder(qs_arena *arena, const qs_policy *policy, const char *path,
                            const char **real, qs_strings *names, qs_error *err);

/* Works like qs_may_write, and adds the back end's own checks. `place` must have been resolved in
 * `arena`. `session` may be NULL. */
qs_verdict qs_backend_explain_write(qs_backend_session *session, qs_arena *arena,
                                    const qs_policy *policy, const qs_resolved *place);

#endif
