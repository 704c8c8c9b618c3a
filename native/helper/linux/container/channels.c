#include "helper/linux/container/channels.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "os/posix/io.h"

enum { PIECE = 65536, MOST_DRAINED = 32 };

static qs_channel *channels;
static uint64_t last_own_id = QS_ID_STEP - 1;

qs_buffer qs_tunnel_frame(qs_tunnel_message type, uint64_t id) {
  qs_buffer frame = {0};
  qs_frame_begin(&frame, type);
  qs_put_number(&frame, id);
  return frame;
}

void qs_tunnel_send(qs_buffer *frame) {
  qs_frame_end(frame, 0);
  if (frame->failed || !qs_write_all(STDOUT_FILENO, frame->data, frame->length)) _exit(1);
  qs_buffer_free(frame);
}

static void tell(qs_tunnel_message type, const qs_channel *channel, uint64_t number) {
  qs_buffer frame = qs_tunnel_frame(type, channel->id);
  qs_put_number(&frame, number);
  qs_tunnel_send(&frame);
}

qs_channel *qs_channel_open(uint64_t id, uint64_t command, int fd, bool reading, bool writing) {
  qs_channel *channel = malloc(sizeof *channel);
  if (!channel) _exit(1);
  fcntl(fd, F_SETFL, O_NONBLOCK);
  *channel = (qs_channel){
      channels,          id ? id : (last_own_id += QS_ID_STEP), command, fd, -1, .reading = reading,
      .writing = writing};
  return channels = channel;
}

qs_channel *qs_channels(void) {
  return channels;
}

qs_channel *qs_channel_find(uint64_t id) {
  qs_channel *channel = channels;
  while (channel && (channel->id != id || channel->fd < 0)) channel = channel->next;
  return channel;
}

void qs_channel_close(qs_channel *channel) {
  qs_close(&channel->fd);
  qs_close(&channel->reply);
  qs_buffer_free(&channel->pending);
}

void qs_channel_drop(qs_channel *channel, uint64_t number) {
  tell(QS_TUNNEL_DROP, channel, number);
  qs_channel_close(channel);
}

/* Returns whether there may be more. */
static bool pass_on(qs_channel *channel) {
  static char bytes[PIECE];
  ssize_t got = read(channel->fd, bytes, sizeof bytes);
  if (got > 0) {
    qs_buffer frame = qs_tunnel_frame(QS_TUNNEL_DATA, channel->id);
    qs_put_bytes(&frame, bytes, (size_t)got);
    qs_tunnel_send(&frame);
    channel->in_flight += (size_t)got;
  } else if (got == 0 || errno != EAGAIN) {
    channel->reading = false;
    if (channel->at_end)
      channel->at_end(channel);
    else
      tell(QS_TUNNEL_FINISH, channel, 0);
    if (!channel->writing) qs_channel_close(channel);
  }
  return got > 0;
}

void qs_channel_drain(qs_channel *channel) {
  for (int i = 0; i < MOST_DRAINED && channel->fd >= 0 && channel->reading && !channel->serve; i++)
    if (!pass_on(channel)) return;
}

/* Input that a command no longer reads counts as taken, so that the host goes on. */
static void flush(qs_channel *channel) {
  qs_buffer *pending = &channel->pending;
  if (pending->failed) _exit(1);
  if (pending->length > 0) {
    ssize_t sent = write(channel->fd, pending->data, pending->length);
    if (sent < 0 && errno == EAGAIN) return;
    if (sent < 0 && !channel->command) {
      qs_channel_drain(channel);
      qs_channel_drop(channel, (uint64_t)errno);
      return;
    }
    size_t taken = sent < 0 ? pending->length : (size_t)sent;
    qs_buffer_consume(pending, taken);
    tell(QS_TUNNEL_TAKEN, channel, taken);
  }
  if (pending->length > 0 || !channel->finishing) return;
  channel->writing = false;
  shutdown(channel->fd, SHUT_WR);
  if (!channel->reading) qs_channel_close(channel);
}

void qs_channel_take(qs_channel *channel, uint32_t type, qs_reader body) {
  if (type == QS_TUNNEL_DATA) {
    qs_reader bytes = qs_get_bytes(&body);
    qs_buffer_add(&channel->pending, bytes.at, (size_t)(bytes.end - bytes.at));
  }
  if (type == QS_TUNNEL_TAKEN) channel->in_flight -= qs_get_number(&body);
  if (type == QS_TUNNEL_FINISH) channel->finishing = true;
  if (type == QS_TUNNEL_DROP)
    qs_channel_close(channel);
  else if (channel->writing)
    flush(channel);
}

static size_t free_closed(void) {
  size_t open = 0;
  for (qs_channel **link = &channels; *link;) {
    qs_channel *channel = *link;
    if (channel->fd >= 0) {
      open++;
      link = &channel->next;
    } else {
      *link = channel->next;
      free(channel);
    }
  }
  return open;
}

static bool wants_to_read(const qs_channel *channel) {
  return channel->reading && !channel->dialing && channel->in_flight < QS_WINDOW;
}

bool qs_channels_move(int watched) {
  static qs_buffer storage;
  for (;;) {
    size_t count = 2;
    if (!qs_buffer_reserve(&storage, (free_closed() + count) * sizeof(struct pollfd))) _exit(1);
    struct pollfd *polls = (struct pollfd *)(void *)storage.data;
    polls[0] = (struct pollfd){STDIN_FILENO, POLLIN, 0};
    polls[1] = (struct pollfd){watched, POLLIN, 0};
    for (const qs_channel *channel = channels; channel; channel = channel->next) {
      int events = (wants_to_read(channel) ? POLLIN : 0) | (channel->pending.length ? POLLOUT : 0);
      polls[count++] = (struct pollfd){events ? channel->fd : -1, (short)events, 0};
    }
    if (poll(polls, count, -1) < 0 && errno != EINTR) return false;
    /* Channels that are opened meanwhile come before `channel`, and none is freed. */
    const struct pollfd *ready = polls + 2;
    for (qs_channel *channel = channels; channel; channel = channel->next, ready++) {
      if (ready->revents && channel->pending.length) flush(channel);
      if (!ready->revents || channel->fd < 0 || !wants_to_read(channel)) continue;
      if (channel->serve)
        channel->serve(channel);
      else
        pass_on(channel);
    }
    if (polls[0].revents || polls[1].revents) return !polls[1].revents;
  }
}
