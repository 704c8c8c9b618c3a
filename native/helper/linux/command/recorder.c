#include "helper/linux/command/recorder.h"

#include <errno.h>
#include <sys/socket.h>

#include "os/posix/io.h"

enum { MOST_UNSEEN = 20000, MOST_UNSENT_BYTES = 16 << 20 };

void qs_recorder_init(qs_recorder *recorder, int channel) {
  *recorder = (qs_recorder){.mutex = PTHREAD_MUTEX_INITIALIZER, .channel = channel};
  qs_changes_init(&recorder->changes);
}

static void send_unsent(qs_recorder *recorder, int flags) {
  qs_buffer *unsent = &recorder->unsent;
  while (unsent->length > 0) {
    ssize_t sent = send(recorder->channel, unsent->data, unsent->length, flags | MSG_NOSIGNAL);
    if (sent < 0 && errno == EINTR) continue;
    if (sent < 0 && errno == EAGAIN) return;
    /* After any other error the host is gone. */
    qs_buffer_consume(unsent, sent < 0 ? unsent->length : (size_t)sent);
  }
}

static bool send_or_keep(qs_recorder *recorder, const qs_buffer *frame) {
  qs_buffer_add(&recorder->unsent, frame->data, frame->failed ? 0 : frame->length);
  bool kept = !frame->failed && !recorder->unsent.failed;
  recorder->unsent.failed = false; /* a frame is added whole or not at all */
  send_unsent(recorder, MSG_DONTWAIT);
  return kept;
}

void qs_recorder_send(qs_recorder *recorder, const qs_buffer *frame) {
  pthread_mutex_lock(&recorder->mutex);
  send_or_keep(recorder, frame);
  pthread_mutex_unlock(&recorder->mutex);
}

void qs_recorder_signal(qs_recorder *recorder, qs_message type) {
  qs_buffer frame = {0};
  qs_frame_end(&frame, qs_frame_begin(&frame, type));
  qs_recorder_send(recorder, &frame);
  qs_buffer_free(&frame);
}

bool qs_recorder_flush(qs_recorder *recorder, bool wait) {
  pthread_mutex_lock(&recorder->mutex);
  send_unsent(recorder, wait ? 0 : MSG_DONTWAIT);
  bool left = recorder->unsent.length > 0;
  pthread_mutex_unlock(&recorder->mutex);
  return left;
}

void qs_recorder_add_violation(qs_recorder *recorder, qs_operation operation, const char *target,
                               const char *rule, bool unseen) {
  qs_buffer key = {0}, frame = {0};
  qs_buffer_add(&key, &"wrnx"[operation], 1);
  qs_buffer_add_text(&key, target);
  qs_put_violation(&frame, operation, target, rule, unseen);

  pthread_mutex_lock(&recorder->mutex);
  if (key.failed || !qs_table_find(&recorder->refused, key.data, key.length)) {
    bool room = unseen ? recorder->unseen < MOST_UNSEEN
                       : recorder->refused.count - recorder->unseen < QS_MOST_VIOLATIONS;
    if (room && !key.failed && recorder->unsent.length < MOST_UNSENT_BYTES &&
        qs_table_add(&recorder->arena, &recorder->refused, key.data, key.length)) {
      recorder->unseen += unseen;
      if (!send_or_keep(recorder, &frame)) recorder->violations_truncated = true;
    } else {
      recorder->violations_truncated = true;
    }
  }
  pthread_mutex_unlock(&recorder->mutex);
  qs_buffer_free(&key);
  qs_buffer_free(&frame);
}

void qs_recorder_finish(qs_recorder *recorder, bool changes_known, qs_buffer *frame) {
  pthread_mutex_lock(&recorder->mutex);
  qs_put_number(frame, recorder->violations_truncated);
  qs_put_number(frame, changes_known);
  qs_changes_finish(&recorder->changes, frame);
}

void qs_recorder_report(qs_recorder *recorder, bool changes_known,
                        bool (*is_open)(const char *path), qs_buffer *frame) {
  pthread_mutex_lock(&recorder->mutex);
  qs_put_number(frame, recorder->violations_truncated);
  pthread_mutex_unlock(&recorder->mutex);
  qs_put_number(frame, changes_known);
  qs_changes_report(&recorder->changes, is_open, frame);
}
