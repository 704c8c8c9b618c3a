/* One command in the host, from its request to its result. Not for use outside run/. */
#ifndef QS_RUN_COMMAND_H
#define QS_RUN_COMMAND_H

#include "run/capture.h"
#include "run/outcome.h"
#include "run/session.h"

typedef struct qs_write {
  uv_write_t request;
  struct qs_write *next;
  qs_command *command;
  bool is_input;
  qs_buffer bytes;
} qs_write;

struct qs_command {
  qs_job job;
  qs_session *session;
  qs_command *next;
  qs_id id;
  enum {
    QS_PREPARING, /* its job is waiting or at work */
    QS_STARTING,  /* the order is sent */
    QS_RUNNING,
    QS_CLOSING /* its handles are, and then it is reported or tried again */
  } state;
  unsigned attempts, open_handles;
  bool retry, order_lost, overdue;
  qs_error stop;  /* why the host is ending it, or QS_OK */
  qs_error error; /* why it failed, or QS_OK */

  /* Filled in by the job. */
  qs_buffer request, plan, order;
  qs_slot slot;
  bool streams, takes_input;

  uv_pipe_t pipes[QS_SLOT_FDS];
  uv_timer_t watchdog;
  qs_buffer incoming;           /* from the channel, short of a whole frame */
  qs_buffer orders;             /* frames for the channel that wait for the start */
  qs_write *input, **input_end; /* writes that wait for it */
  size_t input_in_flight;
  bool input_ended, paused[QS_SLOT_FDS], ended[QS_SLOT_FDS];
  qs_capture output[2];

  uint64_t created_at; /* as uv_hrtime */
  bool started;
  uint32_t asked, open_questions; /* a bit for each id */
  qs_record record;
  qs_buffer result;
};

/* ---- command.c ---- */

/* NULL if there is none. */
qs_command *qs_find_command(const qs_core *core, qs_id id);

/* Has the supervisor end it, and gives it up if that takes too long. */
void qs_stop_command(qs_command *command, qs_code code, const char *reason);

void qs_close_input(qs_command *command);

/* Handles one whole frame from the supervisor, or with NULL the channel's end. */
void qs_take_message(qs_command *command, const char *frame);

/* ---- streams.c ---- */

/* Takes over the slot's descriptors and sends the order. False if one could not be opened. */
bool qs_open_streams(qs_command *command);

/* Once the command runs: sends what has waited for that. */
void qs_flush_streams(qs_command *command);

/* Takes the output that is still in the pipes, paused or not. */
void qs_drain_streams(qs_command *command);
void qs_take_output(qs_command *command, int pipe, const char *bytes, size_t length);
void qs_send_order(qs_command *command, qs_message type, unsigned first, unsigned second);

/* Frees the writes that were never sent. */
void qs_drop_input(qs_command *command);

#endif
