/* The core's own state, its sessions, and their jobs. Not for use outside run/.
 *
 * What may block is a job on the threadpool. A session's jobs run one at a time, in order, so the
 * part of a session that they use needs no lock. */
#ifndef QS_RUN_SESSION_H
#define QS_RUN_SESSION_H

#include "backends/backend.h"
#include "run/core.h"

enum { QS_MOST_SPARES = 3, QS_READ_BYTES = 65536 };

typedef struct qs_session qs_session;
typedef struct qs_command qs_command;
typedef struct qs_cached_policy qs_cached_policy;

typedef struct qs_job {
  void (*work)(struct qs_job *job); /* on the pool */
  void (*done)(struct qs_job *job); /* then on the loop */
  qs_session *session;
  struct qs_job *next;
  uv_work_t request;
} qs_job;

/* A slot made ahead, for the next command with the same plan. */
typedef struct {
  qs_buffer plan;
  qs_slot slot;
} qs_spare;

struct qs_session {
  qs_core *core;
  qs_session *next;
  qs_id id;
  size_t users; /* commands and jobs */
  bool busy, closing, ending;
  qs_id *closers; /* the calls that wait for it to close */
  size_t closer_count;
  qs_arena arena;
  qs_buffer next_spare; /* the plan of one that is yet to be ordered */
  uv_timer_t timer;     /* for that; then for dropping the spares of an idle session */
  qs_job last_job;
  qs_buffer close_value; /* the value for its closers */

  /* For jobs alone. */
  qs_host first_host;
  qs_backend_session *os;
  qs_spare spares[QS_MOST_SPARES]; /* the newest last */
  size_t spare_count;
  qs_cached_policy *policy_cache; /* the newest first */
  qs_folders external_folders;    /* This and the gateway belong to external.c. */
  struct qs_gateway *gateway;
};

/* The size of the undo store, as of its last pruning and what this core has added since. */
typedef struct {
  uint64_t where; /* a hash of the folder and the age limit that it is for */
  uint64_t made_at, bytes;
} qs_store_estimate;

struct qs_core {
  uv_loop_t *loop;
  qs_listener *listener;
  void *listener_context;
  void (*closed)(void *context); /* set once it is closing */
  qs_arena arena;
  cJSON *options;
  qs_context context;

  uv_mutex_t host_mutex; /* over the next three */
  qs_host host;
  uint64_t probed_at; /* as uv_hrtime; 0 for never */
  qs_store_estimate store_estimate;

  qs_session *sessions;
  qs_command *commands;
  qs_job *waiting, **waiting_end;
  unsigned running;
  char reading[QS_READ_BYTES];
};

/* Lowers the status of each of a Linux command's `limits` that was rated as enforced, but has no
 * bit in `held`. */
void qs_core_note_held(qs_core *core, const qs_limits *limits, uint64_t held);

/* Calls the listener, unless the core is closing. The listener may call back into the core. */
void qs_emit(const qs_core *core, const qs_event *event);

/* Copies what is known of the host, on any thread. It blocks for a probe if there has been none, or
 * if the last one failed a while ago. */
void qs_core_host(qs_core *core, const cJSON *host_env, qs_host *host);

/* Frees a closing core whose last session has gone. */
void qs_core_release(qs_core *core);

/* The first returns NULL if there is no such session, and may return one that is closing. The
 * second returns NULL if memory ran out. The core owns its sessions. */
qs_session *qs_find_session(const qs_core *core, qs_id id);
qs_session *qs_session_new(qs_core *core, qs_id id);

/* Ends the session's commands. The session is freed once every hold on it has been released. */
void qs_session_close(qs_session *session);
void qs_session_hold(qs_session *session);
void qs_session_release(qs_session *session);

/* Queues `job`, which the caller owns and must keep until its `done` is called. */
void qs_submit(qs_session *session, qs_job *job);

/* Has a spare made for `plan`, which it takes over: in a moment, so that the work does not slow a
 * quick command that has just started, or at the next qs_session_warm_now. */
void qs_session_warm(qs_session *session, qs_buffer *plan);
void qs_session_warm_now(qs_session *session);

/* Gives a spare for `plan`, or else a new slot, which the caller then owns. Call it in a job. */
bool qs_take_slot(qs_session *session, const qs_buffer *plan, qs_slot *slot, qs_error *err);

/* Closes a slot that no command will use. */
void qs_drop_slot(qs_slot *slot);

/* Ends the commands of a session that is closing. */
void qs_end_commands(qs_session *session);

#define QS_CONTAINER(pointer, type, member)                                                        \
  ((type *)(void *)((char *)(pointer)-offsetof(type, member)))

/* Works as qs_core_host does, in a job of the session. A session goes on with the sandbox that it
 * began with, even if a set-up has since changed what the host has. */
void qs_session_host(qs_session *session, const cJSON *host_env, qs_host *host);

#endif
