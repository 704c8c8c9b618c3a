/* A command's channel, input and output on the loop. */
#include <assert.h>
#include <stdlib.h>

#include "run/external_slot.h"

/* More than a pipe can hold, so that one which something else still fills does not hold us up. */
enum { MOST_DRAINED = 4 << 20 };

static uv_stream_t *stream_of(qs_command *command, int pipe) {
  return (uv_stream_t *)&command->pipes[pipe];
}

static bool has_pipes(const qs_command *command) {
  return command->state == QS_RUNNING && !command->external;
}

/* ---- Reading ---- */

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
  (void)suggested;
  qs_core *core = ((qs_command *)handle->data)->session->core;
  *buffer = uv_buf_init(core->reading, sizeof core->reading);
}

void qs_take_output(qs_command *command, int pipe, const char *bytes, size_t length) {
  assert(pipe == QS_SLOT_STDOUT || pipe == QS_SLOT_STDERR);
  int stream = pipe - QS_SLOT_STDOUT;
  qs_capture_add(&command->output[stream], bytes, length);
  if (!command->streams) return;
  qs_emit(command->session->core, &(qs_event){.kind = QS_EVENT_OUTPUT,
                                              .id = command->id,
                                              .number = stream + 1,
                                              .first = {bytes, length}});
}

static void on_output(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer) {
  qs_command *command = stream->data;
  int pipe = (int)((uv_pipe_t *)stream - command->pipes);
  if (got > 0) qs_take_output(command, pipe, buffer->base, (size_t)got);
  if (got >= 0) return;
  command->ended[pipe] = true;
  uv_read_stop(stream);
}

static void update_reading(qs_command *command, int pipe) {
  if (!has_pipes(command) || command->ended[pipe]) return;
  if (command->paused[pipe])
    uv_read_stop(stream_of(command, pipe));
  else
    uv_read_start(stream_of(command, pipe), lend_buffer, on_output);
}

void qs_drain_streams(qs_command *command) {
  char *bytes = command->session->core->reading;
  for (int pipe = QS_SLOT_STDOUT; pipe <= QS_SLOT_STDERR; pipe++) {
    size_t got = 1;
    for (size_t total = 0; !command->ended[pipe] && got > 0 && total < MOST_DRAINED; total += got)
      if ((got = qs_backend_read_ready(command->slot.fds[pipe], bytes, QS_READ_BYTES)) > 0)
        qs_take_output(command, pipe, bytes, got);
  }
}

void qs_take_frames(qs_command *command, qs_bytes bytes,
                    void (*take)(qs_command *command, const char *frame)) {
  qs_buffer *incoming = &command->incoming;
  size_t at = 0;
  qs_buffer_add(incoming, bytes.data, bytes.length);
  bool broken = incoming->failed;
  while (!broken && command->state != QS_CLOSING && incoming->length - at >= QS_FRAME_HEADER) {
    size_t size = qs_frame_size(incoming->data + at);
    broken = size == 0;
    if (broken || size > incoming->length - at) break;
    take(command, incoming->data + at);
    at += size;
  }
  if (command->state == QS_CLOSING) return;
  qs_buffer_consume(incoming, at);
  if (broken) qs_take_message(command, NULL);
}

static void on_channel(uv_stream_t *stream, ssize_t got, const uv_buf_t *buffer) {
  qs_command *command = stream->data;
  if (got == UV_ECONNRESET && command->stop.code == QS_OK) command->order_lost = true;
  if (got > 0) qs_take_frames(command, (qs_bytes){buffer->base, (size_t)got}, qs_take_message);
  if (got < 0) qs_take_message(command, NULL);
}

/* ---- Writing ---- */

static void free_write(qs_write *write) {
  qs_buffer_free(&write->bytes);
  free(write);
}

static void close_input_if_done(qs_command *command) {
  if (has_pipes(command) && command->input_in_flight == 0 &&
      (command->input_ended || !command->takes_input))
    qs_close_input(command);
}

static void on_written(uv_write_t *request, int status) {
  qs_write *write = QS_CONTAINER(request, qs_write, request);
  qs_command *command = write->command;
  bool is_input = write->is_input;
  free_write(write);
  if (!is_input) {
    if (status == UV_EPIPE && command->stop.code == QS_OK) command->order_lost = true;
    return;
  }
  command->input_in_flight--;
  close_input_if_done(command);
  qs_emit(command->session->core, &(qs_event){.kind = QS_EVENT_WRITTEN, .id = command->id});
}

static bool send_write(qs_write *write) {
  qs_command *command = write->command;
  uv_stream_t *stream = stream_of(command, write->is_input ? QS_SLOT_STDIN : QS_SLOT_CHANNEL);
  uv_buf_t bytes = uv_buf_init(write->bytes.data, (unsigned)write->bytes.length);
  if (uv_write(&write->request, stream, &bytes, 1, on_written) != 0) {
    free_write(write);
    return false;
  }
  command->input_in_flight += write->is_input;
  return true;
}

/* Takes over `bytes`. NULL if memory ran out. */
static qs_write *new_write(qs_command *command, bool is_input, qs_buffer *bytes) {
  qs_write *write = bytes->failed ? NULL : malloc(sizeof *write);
  if (write)
    *write = (qs_write){.command = command, .is_input = is_input, .bytes = *bytes};
  else
    qs_buffer_free(bytes);
  *bytes = (qs_buffer){0};
  return write;
}

static bool send_to_channel(qs_command *command, qs_buffer *frames) {
  qs_write *write = new_write(command, false, frames);
  return write && send_write(write);
}

void qs_send_order(qs_command *command, qs_message type, unsigned first, unsigned second) {
  size_t start = qs_frame_begin(&command->orders, type);
  qs_put_number(&command->orders, first);
  qs_put_number(&command->orders, second);
  qs_frame_end(&command->orders, start);
  qs_flush_orders(command);
}

void qs_flush_orders(qs_command *command) {
  if (command->state != QS_STARTING && command->state != QS_RUNNING) return;
  if (command->external)
    qs_slot_forward(command, &command->orders);
  else if (command->state == QS_RUNNING)
    send_to_channel(command, &command->orders);
}

bool qs_open_streams(qs_command *command) {
  qs_slot unopened = command->slot;
  bool opened = true;
  for (int i = 0; i < QS_SLOT_FDS; i++) {
    uv_pipe_init(command->session->core->loop, &command->pipes[i], 0);
    command->pipes[i].data = command;
    opened = opened && uv_pipe_open(&command->pipes[i], unopened.fds[i]) == 0;
    if (opened) unopened.fds[i] = -1;
  }
  qs_backend_slot_close(&unopened);
  return opened && send_to_channel(command, &command->order) &&
         uv_read_start(stream_of(command, QS_SLOT_CHANNEL), lend_buffer, on_channel) == 0;
}

static void flush_input(qs_command *command) {
  while (command->input) {
    qs_write *write = command->input;
    command->input = write->next;
    if (!send_write(write))
      qs_stop_command(command, QS_EXECUTION_FAILED, "the command's input failed");
  }
  command->input_end = &command->input;
  close_input_if_done(command);
}

void qs_flush_streams(qs_command *command) {
  if (command->orders.length > 0) send_to_channel(command, &command->orders);
  flush_input(command);
  update_reading(command, QS_SLOT_STDOUT);
  update_reading(command, QS_SLOT_STDERR);
}

void qs_drop_input(qs_command *command) {
  while (command->input) {
    qs_write *write = command->input;
    command->input = write->next;
    free_write(write);
    qs_emit(command->session->core, &(qs_event){.kind = QS_EVENT_WRITTEN, .id = command->id});
  }
}

/* ---- What the caller does to a command ---- */

void qs_core_write(qs_core *core, qs_id id, qs_bytes data) {
  qs_command *command = qs_find_command(core, id);
  qs_buffer bytes = {0};
  if (!command || command->input_ended) return;
  qs_buffer_add(&bytes, data.data, data.length);
  qs_write *write = new_write(command, true, &bytes);
  if (!write) {
    qs_stop_command(command, QS_EXECUTION_FAILED, "the sandbox ran out of memory");
    return;
  }
  *command->input_end = write;
  command->input_end = &write->next;
  if (has_pipes(command)) flush_input(command);
}

void qs_core_end_input(qs_core *core, qs_id id) {
  qs_command *command = qs_find_command(core, id);
  if (!command) return;
  command->input_ended = true;
  close_input_if_done(command);
}

void qs_core_pause(qs_core *core, qs_id id, int stream, bool paused) {
  qs_command *command = qs_find_command(core, id);
  if (!command || stream < 1 || stream > 2) return;
  command->paused[QS_SLOT_STDIN + stream] = paused;
  update_reading(command, QS_SLOT_STDIN + stream);
}

void qs_core_signal(qs_core *core, qs_id id, unsigned signal) {
  qs_command *command = qs_find_command(core, id);
  if (command) qs_send_order(command, QS_SIGNAL, signal, 0);
}

void qs_core_resize(qs_core *core, qs_id id, unsigned cols, unsigned rows) {
  qs_command *command = qs_find_command(core, id);
  if (command) qs_send_order(command, QS_RESIZE, cols, rows);
}
