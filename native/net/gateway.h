/* A session's way to the network: a thread with a libuv loop of its own, which connects what the
 * rules allow and relays the bytes.
 *
 *   a command's socket -> connection -> dial (-> lookup) -> relay -> the server
 *
 * But for starting, stopping and posting, all of net/ is used on that thread alone. */
#ifndef QS_NET_GATEWAY_H
#define QS_NET_GATEWAY_H

#include "os/sockets.h"

typedef struct qs_gateway qs_gateway;

/* Something that lives on the loop, and that the gateway closes when it stops. */
typedef struct qs_resource {
  struct qs_resource *next, **link;
  void (*open)(struct qs_resource *resource);  /* for qs_gateway_post */
  void (*close)(struct qs_resource *resource); /* must call qs_gateway_forget */
  qs_gateway *gateway;
} qs_resource;

struct qs_gateway {
  uv_loop_t loop;
  qs_resource *resources;
  struct qs_lookups *lookups;
  size_t connections, held_bytes;
  size_t hello_bytes; /* of TLS greetings that are not yet whole */
  qs_splice_pipe splice_pipe;
  char reading[65536];

  uv_async_t wake;
  uv_sem_t ended;
  uv_mutex_t mutex; /* over the rest */
  qs_resource *posted;
  bool stopping;
};

/* NULL on failure. */
qs_gateway *qs_gateway_start(void);

/* Closes every connection, waits for the thread and frees the gateway. */
void qs_gateway_stop(qs_gateway *gateway);

/* Hands over a resource from another thread. It is kept, and then opened. */
void qs_gateway_post(qs_gateway *gateway, qs_resource *resource);

void qs_gateway_keep(qs_gateway *gateway, qs_resource *resource);
void qs_gateway_forget(qs_resource *resource);

#endif
