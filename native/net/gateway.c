#include "net/gateway.h"

#include <assert.h>
#include <stdlib.h>

#include "net/lookup.h"

void qs_gateway_keep(qs_gateway *gateway, qs_resource *resource) {
  resource->gateway = gateway;
  resource->link = &gateway->resources;
  resource->next = gateway->resources;
  if (resource->next) resource->next->link = &resource->next;
  gateway->resources = resource;
}

void qs_gateway_forget(qs_resource *resource) {
  assert(*resource->link == resource);
  *resource->link = resource->next;
  if (resource->next) resource->next->link = resource->link;
}

static void on_wake(uv_async_t *wake) {
  qs_gateway *gateway = wake->data;
  uv_mutex_lock(&gateway->mutex);
  qs_resource *posted = NULL;
  bool stopping = gateway->stopping;
  while (gateway->posted) {
    qs_resource *latest = gateway->posted;
    gateway->posted = latest->next;
    latest->next = posted;
    posted = latest;
  }
  uv_mutex_unlock(&gateway->mutex);
  for (qs_resource *next; posted; posted = next) {
    next = posted->next;
    qs_gateway_keep(gateway, posted);
    posted->open(posted);
  }
  if (!stopping) return;
  while (gateway->resources) gateway->resources->close(gateway->resources);
  qs_lookups_close(gateway);
  uv_close((uv_handle_t *)wake, NULL);
}

static void *run(void *argument) {
  qs_gateway *gateway = argument;
  uv_run(&gateway->loop, UV_RUN_DEFAULT);
  uv_sem_post(&gateway->ended);
  return NULL;
}

qs_gateway *qs_gateway_start(void) {
  qs_gateway *gateway = calloc(1, sizeof *gateway);
  if (!gateway || uv_mutex_init(&gateway->mutex) != 0) goto no_mutex;
  if (uv_sem_init(&gateway->ended, 0) != 0) goto no_semaphore;
  if (uv_loop_init(&gateway->loop) != 0) {
    /* Node 20's libuv leaves its first descriptor open when it cannot have the others. */
    int left = uv_backend_fd(&gateway->loop);
    if (left > 0) qs_os_close_socket((uv_os_sock_t)left, false);
    goto no_loop;
  }
  if (uv_async_init(&gateway->loop, &gateway->wake, on_wake) == 0) {
    gateway->wake.data = gateway;
    if (qs_os_run_detached(run, gateway)) return gateway;
    uv_close((uv_handle_t *)&gateway->wake, NULL);
    uv_run(&gateway->loop, UV_RUN_DEFAULT);
  }
  uv_loop_close(&gateway->loop);
no_loop:
  uv_sem_destroy(&gateway->ended);
no_semaphore:
  uv_mutex_destroy(&gateway->mutex);
no_mutex:
  free(gateway);
  return NULL;
}

/* The thread is woken under the mutex, so it cannot have closed `wake` meanwhile. */
void qs_gateway_post(qs_gateway *gateway, qs_resource *resource) {
  uv_mutex_lock(&gateway->mutex);
  resource->next = gateway->posted;
  gateway->posted = resource;
  uv_async_send(&gateway->wake);
  uv_mutex_unlock(&gateway->mutex);
}

void qs_gateway_stop(qs_gateway *gateway) {
  uv_mutex_lock(&gateway->mutex);
  gateway->stopping = true;
  uv_async_send(&gateway->wake);
  uv_mutex_unlock(&gateway->mutex);
  uv_sem_wait(&gateway->ended);
  assert(!gateway->resources && gateway->connections == 0);
  uv_loop_close(&gateway->loop);
  uv_sem_destroy(&gateway->ended);
  uv_mutex_destroy(&gateway->mutex);
  qs_os_close_splice_pipe(&gateway->splice_pipe);
  free(gateway);
}
