#include "net/lookup.h"

#include <assert.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/text.h"

enum { MOST_THREADS = 16, MOST_KEPT = 256, KEEP_MS = 10000 };

typedef struct entry {
  struct entry *next;
  struct qs_lookups *owner;
  enum { QUEUED, RUNNING, FINISHED, KNOWN } state; /* under the owner's mutex */
  char name[QS_NAME_SIZE];
  qs_addresses addresses;
  uint64_t expires;
  qs_waiter *waiters;
} entry;

typedef struct qs_lookups {
  uv_async_t finished;
  uv_mutex_t mutex;
  entry *entries; /* the oldest first; changed on the loop alone */
  unsigned threads;
  bool closing, closed;
} qs_lookups;

/* Unlocks, and frees it all if both the gateway and the last thread have let go. */
static void unlock_or_free(qs_lookups *all) {
  bool last = all->closed && all->threads == 0;
  uv_mutex_unlock(&all->mutex);
  if (!last) return;
  for (entry *next; all->entries; all->entries = next) {
    next = all->entries->next;
    free(all->entries);
  }
  uv_mutex_destroy(&all->mutex);
  free(all);
}

static void *resolve(void *argument) {
  entry *e = argument;
  qs_lookups *all = e->owner;
  e->addresses.count = qs_os_resolve(e->name, e->addresses.items, QS_MOST_ADDRESSES);
  uv_mutex_lock(&all->mutex);
  e->state = FINISHED;
  all->threads--;
  if (!all->closing) uv_async_send(&all->finished);
  unlock_or_free(all);
  return NULL;
}

/* Drops what is stale or unwanted, starts what is queued, and returns the entry for `name`. */
static entry *update_entries(qs_lookups *all, const char *name) {
  uint64_t now = uv_now(all->finished.loop);
  entry **link = &all->entries, *found = NULL;
  size_t count = 0;
  for (const entry *e = all->entries; e; e = e->next) count++;
  while (*link) {
    entry *e = *link;
    if (!e->waiters &&
        (e->state == QUEUED || (e->state == KNOWN && (now >= e->expires || count > MOST_KEPT)))) {
      *link = e->next;
      free(e);
      count--;
      continue;
    }
    if (e->state == QUEUED && all->threads < MOST_THREADS) {
      e->state = qs_os_run_detached(resolve, e) ? RUNNING : FINISHED;
      if (e->state == RUNNING)
        all->threads++;
      else
        uv_async_send(&all->finished);
    }
    if (name && qs_equal(e->name, name)) found = e;
    link = &e->next;
  }
  if (found || !name || !(found = *link = calloc(1, sizeof *found))) return found;
  found->owner = all;
  snprintf(found->name, sizeof found->name, "%s", name);
  return found;
}

/* A waiter may ask for another name, which changes the list: so each turn starts at its head. */
static void on_finished(uv_async_t *finished) {
  qs_lookups *all = finished->data;
  for (;;) {
    uv_mutex_lock(&all->mutex);
    entry *e = all->entries;
    while (e && e->state != FINISHED) e = e->next;
    if (!e) update_entries(all, NULL);
    uv_mutex_unlock(&all->mutex);
    if (!e) return;
    while (e->waiters) {
      qs_waiter *waiter = e->waiters;
      qs_lookup_cancel(waiter);
      waiter->found(waiter, &e->addresses);
    }
    e->expires = uv_now(finished->loop) + (e->addresses.count ? KEEP_MS : 0);
    e->state = KNOWN;
  }
}

static qs_lookups *open_lookups(qs_gateway *gateway) {
  qs_lookups *all = calloc(1, sizeof *all);
  if (all && uv_mutex_init(&all->mutex) == 0) {
    all->finished.data = all;
    if (uv_async_init(&gateway->loop, &all->finished, on_finished) == 0) return all;
    uv_mutex_destroy(&all->mutex);
  }
  free(all);
  return NULL;
}

void qs_lookup(qs_gateway *gateway, const char *name, qs_waiter *waiter) {
  qs_addresses known = {.count = 0};
  assert(!waiter->link);
  if (!gateway->lookups) gateway->lookups = open_lookups(gateway);
  qs_lookups *all = gateway->lookups;
  if (all) {
    uv_mutex_lock(&all->mutex);
    entry *e = update_entries(all, name);
    if (e && e->state >= FINISHED) {
      known = e->addresses;
    } else if (e) {
      waiter->link = &e->waiters;
      waiter->next = e->waiters;
      if (waiter->next) waiter->next->link = &waiter->next;
      e->waiters = waiter;
      if (e->state == QUEUED) update_entries(all, NULL);
    }
    uv_mutex_unlock(&all->mutex);
  }
  if (!waiter->link) waiter->found(waiter, &known);
}

void qs_lookup_cancel(qs_waiter *waiter) {
  if (!waiter->link) return;
  *waiter->link = waiter->next;
  if (waiter->next) waiter->next->link = waiter->link;
  waiter->link = NULL;
}

static void on_closed(uv_handle_t *finished) {
  qs_lookups *all = finished->data;
  uv_mutex_lock(&all->mutex);
  all->closed = true;
  unlock_or_free(all);
}

void qs_lookups_close(qs_gateway *gateway) {
  qs_lookups *all = gateway->lookups;
  if (!all) return;
  uv_mutex_lock(&all->mutex);
  all->closing = true;
  uv_mutex_unlock(&all->mutex);
  uv_close((uv_handle_t *)&all->finished, on_closed);
}
