/* Carries many streams, called channels, over a container's stdin and stdout.
 *
 * Each frame (ipc/wire.h) starts with a channel's number. lib/backends/docker/tunnel.ts is the
 * other end. A side sends at most QS_WINDOW bytes of a channel that the other has not passed on. */
#ifndef QS_HELPER_LINUX_CONTAINER_CHANNELS_H
#define QS_HELPER_LINUX_CONTAINER_CHANNELS_H

#include "ipc/wire.h"

typedef enum {
  QS_TUNNEL_DATA,   /* bytes */
  QS_TUNNEL_TAKEN,  /* number: how many were passed on */
  QS_TUNNEL_FINISH, /* no more will come */
  QS_TUNNEL_DROP,   /* number: an errno, or for a command how often the kernel killed for memory */

  /* From the host. */
  QS_TUNNEL_RUN,    /* see commands.h */
  QS_TUNNEL_VISIT,  /* number: the port on the localhost to join the channel to */
  QS_TUNNEL_DIALED, /* number: 0 or an errno */

  /* To the host. */
  QS_TUNNEL_HELLO,  /* number features; text shell */
  QS_TUNNEL_DIAL,   /* number command, whether the user approved; text destination */
  QS_TUNNEL_ARRIVED /* at a command's proxy: number command; text password */
} qs_tunnel_message;

/* The host numbers a command's channels from a multiple of QS_ID_STEP. The helper gives its own
 * channels the last number before such a multiple. */
enum { QS_WINDOW = 256 << 10, QS_ID_STEP = 8 };

typedef struct qs_channel {
  struct qs_channel *next;
  uint64_t id, command; /* the latter is the number of its command's first channel, or 0 */
  int fd;               /* -1 once it is closed */
  int reply;            /* where the result of a dial is awaited, or -1 */
  bool reading, writing, finishing;
  bool dialing; /* nothing is read until the host has joined it to something */
  size_t in_flight;
  uint64_t kills_before;
  qs_buffer pending;
  char password[33];
  void (*serve)(struct qs_channel *channel);  /* in the place of passing on what it gives */
  void (*at_end)(struct qs_channel *channel); /* in the place of QS_TUNNEL_FINISH */
} qs_channel;

/* Takes over `fd`. With `id` 0 it gets one that the host never picks. Exits if memory runs out. */
qs_channel *qs_channel_open(uint64_t id, uint64_t command, int fd, bool reading, bool writing);

/* The first returns NULL unless such a channel is open. The second returns the head of the list. A
 * closed channel stays in the list until qs_channels_move frees it. */
qs_channel *qs_channel_find(uint64_t id);
qs_channel *qs_channels(void);

/* Passes on what is there to read, whatever the window says. */
void qs_channel_drain(qs_channel *channel);

/* Both close the channel. The second also tells the host, with the number of a QS_TUNNEL_DROP. */
void qs_channel_close(qs_channel *channel);
void qs_channel_drop(qs_channel *channel, uint64_t number);

/* Handles a DATA, TAKEN, FINISH or DROP message, whose `body` is past the channel's number. */
void qs_channel_take(qs_channel *channel, uint32_t type, qs_reader body);

/* Moves bytes until the host has sent something, and returns true. Returns false if `watched` has
 * become readable or polling has failed. */
bool qs_channels_move(int watched);

/* The first begins a frame for the host. The second sends and frees it, or exits if the host has
 * gone. */
qs_buffer qs_tunnel_frame(qs_tunnel_message type, uint64_t id);
void qs_tunnel_send(qs_buffer *frame);

#endif
