/* The engine as the addon sees it: sessions and commands on one libuv loop. The interface Core in
 * lib/addon/binding.ts describes each function and its JSON. Every function is called on the loop's
 * thread, and copies what it is given. */
#ifndef QS_RUN_CORE_H
#define QS_RUN_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <uv.h>

typedef struct qs_core qs_core;
typedef int64_t qs_id;

typedef struct {
  const char *data; /* NULL for none */
  size_t length;
} qs_bytes;

typedef enum {
  QS_EVENT_STARTED,
  QS_EVENT_OUTPUT,
  QS_EVENT_WRITTEN,
  QS_EVENT_ASKED,
  QS_EVENT_ADMITTED,
  QS_EVENT_ORDERS,
  QS_EVENT_CUT,
  QS_EVENT_VIOLATED,
  QS_EVENT_SCRIPT_ENDED,
  QS_EVENT_DONE
} qs_event_kind;

typedef struct {
  qs_event_kind kind;
  qs_id id;
  int number; /* The event's `detail` is `outcome`, or this if `outcome` is NULL. */
  const char *outcome;
  qs_bytes first, second;
} qs_event;

/* It may call back into the core. What the event points at lasts only for the call. */
typedef void qs_listener(void *context, const qs_event *event);

/* Returns NULL if `options` is malformed or memory ran out. qs_core_close frees the core. */
qs_core *qs_core_new(uv_loop_t *loop, const char *options, qs_listener *listener, void *context);

/* Ends everything, with no further event, frees the core and then calls `closed`. */
void qs_core_close(qs_core *core, void (*closed)(void *context));

/* May block while it probes the host. The caller frees the text, which is NULL if memory ran out.
 */
char *qs_core_status(qs_core *core, const char *request);

/* Has the host probed again when it is next needed, as after a set-up. */
void qs_core_reprobe(qs_core *core);

/* These return false, and give no event, if memory ran out or the session is gone. */
bool qs_core_open_session(qs_core *core, qs_id session);
bool qs_core_close_session(qs_core *core, qs_id id, qs_id session);
bool qs_core_start(qs_core *core, qs_id id, qs_id session, const char *request);
bool qs_core_call(qs_core *core, qs_id id, qs_id session, const char *request, qs_bytes data);

/* Gives a command the network rules of `request`. Returns false if they cannot reach it. */
bool qs_core_set_network(qs_core *core, qs_id id, const char *request);

/* These ignore a command that is unknown or has ended. The last three are for an external slot. */
void qs_core_write(qs_core *core, qs_id id, qs_bytes data);
void qs_core_end_input(qs_core *core, qs_id id);
void qs_core_pause(qs_core *core, qs_id id, int stream, bool paused);
void qs_core_signal(qs_core *core, qs_id id, unsigned signal);
void qs_core_resize(qs_core *core, qs_id id, unsigned cols, unsigned rows);
void qs_core_answer(qs_core *core, qs_id id, unsigned question, unsigned answer);
void qs_core_cut(qs_core *core, qs_id id);
void qs_core_keep_alive(qs_core *core, qs_id id, bool keep);
void qs_core_abort(qs_core *core, qs_id id);
void qs_core_restart(qs_core *core, qs_id id, const char *request);
void qs_core_feed(qs_core *core, qs_id id, int stream, qs_bytes data);
void qs_core_report(qs_core *core, qs_id id, const char *report);

#endif
