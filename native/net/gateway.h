/* A session's way to the network: a thread with a libuv loop of its own, which connects what the
 * rules allow and relays the bytes.
 *
 *   a command's socket -> connection -> dial (-> lookup) -> relay -> the server
 *
 * Everything in net/ must be called on that thread, except qs_gateway_start, qs_gateway_stop,
 * qs_gateway_post, qs_client_new, qs_change_client and the functions of proxy_listener.h. */
#ifndef QS_NET_GATEWAY_H
#define QS_NET_GATEWAY_H

#include "os/sockets.h"

typedef struct qs_gateway qs_gateway;

/* Something that lives on the loop, and that the gateway closes when it stops. */
typedef struct qs_resource {
  struct qs_resource *next, **link;
  void (*open)(struct qs_resource *resource);  /* called only after qs_gateway_post */
  void (*close)(struct qs_resource *resource); /* must call qs_gateway_forget */
  qs_gateway *gateway;
  struct qs_client *client; /* whom it serves, or NULL */
} qs_resource;

struct qs_gateway {
  uv_loop_t loop;
  qs_resource *resources;
  struct qs_lookups *lookups;
  size_t connections;
  size_t held_bytes;  /* buffered by all relays */
  size_t hello_bytes; /* buffered for incomplete TLS ClientHellos */
  qs_splice_pipe splice_pipe;
  char reading[65536]; /* scratch space that all relays share */

  uv_async_t wake;
  uv_sem_t ended;
  uv_mutex_t mutex;    /* guards the members below */
  qs_resource *posted; /* the latest first */
  uint64_t clients_made;
  bool stopping;
};

/* Starts the thread. Returns a gateway that the caller stops, or NULL if memory, descriptors or
 * threads ran out. */
qs_gateway *qs_gateway_start(void);

/* Closes every resource, waits for the thread to end and frees the gateway. */
void qs_gateway_stop(qs_gateway *gateway);

/* Hands over a resource from another thread, before the gateway is stopped. The gateway's thread
 * calls qs_gateway_keep and then the resource's `open`, in the order of posting. */
void qs_gateway_post(qs_gateway *gateway, qs_resource *resource);

/* Adds a resource to those that the gateway closes when it stops. Its memory stays the caller's. */
void qs_gateway_keep(qs_gateway *gateway, qs_resource *resource);

/* Removes a resource that was kept. */
void qs_gateway_forget(qs_resource *resource);

#endif
