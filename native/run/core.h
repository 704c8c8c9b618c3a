/* Sessions and commands on one libuv loop: what the addon exposes. lib/binding.ts describes each
 * call and its JSON. Everything here is called on the loop's thread, and copies what it is given.
 */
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

typedef struct {
  enum { QS_EVENT_STARTED, QS_EVENT_OUTPUT, QS_EVENT_WRITTEN, QS_EVENT_ASKED, QS_EVENT_DONE } kind;
  qs_id id;
  int stream;
  const char *outcome;
  qs_bytes first, second;
} qs_event;

/* It may call back into the core. What the event points at lasts only for the call. */
typedef void qs_listener(void *context, const qs_event *event);

/* NULL if `options` is malformed or memory ran out. */
qs_core *qs_core_new(uv_loop_t *loop, const char *options, qs_listener *listener, void *context);

/* Ends everything, with no further event, frees the core and then calls `closed`. */
void qs_core_close(qs_core *core, void (*closed)(void *context));

/* May block, for the probe. The caller frees the text; NULL if memory ran out. */
char *qs_core_status(qs_core *core, const char *request);

/* These return false, and give no event, if memory ran out or the session is gone. */
bool qs_core_open_session(qs_core *core, qs_id session);
bool qs_core_close_session(qs_core *core, qs_id id, qs_id session);
bool qs_core_start(qs_core *core, qs_id id, qs_id session, const char *request);
bool qs_core_call(qs_core *core, qs_id id, qs_id session, const char *request, qs_bytes data);

void qs_core_write(qs_core *core, qs_id id, qs_bytes data);
void qs_core_end_input(qs_core *core, qs_id id);
void qs_core_pause(qs_core *core, qs_id id, int stream, bool paused);
void qs_core_signal(qs_core *core, qs_id id, unsigned signal);
void qs_core_resize(qs_core *core, qs_id id, unsigned cols, unsigned rows);
void qs_core_answer(qs_core *core, qs_id id, unsigned question, bool allow);
void qs_core_abort(qs_core *core, qs_id id);

#endif
