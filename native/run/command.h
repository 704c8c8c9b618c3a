/* One command in the host, from its request to its result. Every back end's commands take this
 * path. It is for use in run/, on the loop's thread. A command is freed only from a callback of the
 * loop, so a pointer to it stays valid across an event, though its state may change. */
#ifndef QS_RUN_COMMAND_H
#define QS_RUN_COMMAND_H

#include "run/capture.h"
#include "run/checkpoints.h"

#define QS_HELPER_DIED                                                                             \
  "the sandbox's helper died under the command. The next command starts a new one."

typedef struct qs_external_slot qs_external_slot;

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
    QS_PREPARING,     /* its job is waiting or at work */
    QS_AWAITING_SLOT, /* JavaScript is finding it an external slot */
    QS_STARTING,      /* the order is sent */
    QS_RUNNING,
    QS_CLOSING /* its handles are closing, and then it is reported or tried again */
  } state;
  unsigned attempts, open_handles;
  bool retry, order_lost, overdue;
  bool unreferenced; /* it does not keep the loop alive once it runs */
  qs_error stop;     /* why the host is ending it, or QS_OK */
  qs_error error;    /* why it failed, or QS_OK */

  /* Filled in by the job. */
  qs_buffer request, plan, order;
  qs_slot slot;
  qs_external_slot *external; /* If this is set, `slot` and `pipes` are not used. */
  bool streams, takes_input, had_network;
  qs_recording recording;
  bool keeps_jobs, script_ended; /* These and the next are run/shell_run.h's. */
  qs_buffer state_file;

  uv_pipe_t pipes[QS_SLOT_FDS];
  uv_timer_t watchdog, report_timer;
  qs_buffer incoming;           /* from the channel, short of a whole frame */
  qs_buffer orders;             /* frames for the channel that wait for the start */
  qs_write *input, **input_end; /* writes that wait for it */
  size_t input_in_flight;
  bool input_ended, paused[QS_SLOT_FDS], ended[QS_SLOT_FDS];
  qs_capture output[2];

  uint64_t created_at; /* as uv_hrtime */
  bool started;
  uint32_t asked, open_questions; /* a bit for each id */
  unsigned early_cuts;            /* that were asked for before it started */
  qs_buffer network;              /* the latest changed network rules, or empty */
  qs_buffer secret_hosts;         /* as QS_CLIENT_SECRETS, or empty */
  size_t reported_bytes;          /* of the record's violations */
  qs_record record;
  qs_buffer result;
};

/* ---- command.c ---- */

/* Returns NULL if there is no such command, or it has been reported. */
qs_command *qs_find_command(const qs_core *core, qs_id id);

/* Call the first when the order goes out, and the second, once, when the command is known to run.
 */
void qs_await_start(qs_command *command);
void qs_mark_started(qs_command *command);

/* Tells the slot to end the command, and gives up if that takes too long. The first reason counts.
 */
void qs_stop_command(qs_command *command, qs_code code, const char *reason);

/* Closes a command that is past QS_PREPARING without waiting for its slot. It fails with the reason
 * for which it was stopped, if it was, and otherwise with this one. */
void qs_give_up(qs_command *command, qs_code code, const char *reason);

void qs_close_input(qs_command *command);

/* Handles one whole frame from the supervisor of a command that is starting or running. NULL stands
 * for a channel that has ended or is broken. */
void qs_take_message(qs_command *command, const char *frame);

/* ---- streams.c ---- */

/* Takes over the slot's descriptors and sends the order. If it fails, the caller must give up. */
bool qs_open_streams(qs_command *command);

/* Sends the orders and the input that have waited for the start, and begins to read output. */
void qs_flush_streams(qs_command *command);

/* Takes the output that is still in the pipes, paused or not. */
void qs_drain_streams(qs_command *command);

/* Captures bytes of QS_SLOT_STDOUT or QS_SLOT_STDERR, and emits them if the request asks for that.
 */
void qs_take_output(qs_command *command, int pipe, const char *bytes, size_t length);

/* Takes bytes of the channel, and calls `take` for each whole frame until the command is closing.
 */
void qs_take_frames(qs_command *command, qs_bytes bytes,
                    void (*take)(qs_command *command, const char *frame));

/* Sends the frames in `orders`, or keeps them until the slot can take them. */
void qs_flush_orders(qs_command *command);

/* Sends a message that holds two numbers, or keeps it until the slot can take it. */
void qs_send_order(qs_command *command, qs_message type, unsigned first, unsigned second);

/* Frees the writes that were never sent, and emits QS_EVENT_WRITTEN for each. */
void qs_drop_input(qs_command *command);

#endif
