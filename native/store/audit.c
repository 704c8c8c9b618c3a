#include "store/audit.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <uv.h>

#include "base/text.h"
#include "store/audit_table.h"
#include "store/notes.h"

enum {
  BATCH_MS = 250,
  RETRY_MS = 5000,
  LOCK_WAIT_MS = 100, /* for one attempt, which the main thread may have to sit out */
  READ_WAIT_MS = 5000,
  EXIT_WAIT_MS = 2000,
  HURRY_BYTES = 1 << 20, /* a queue this long is written without waiting for more */
  MOST_QUEUED_BYTES = 32 << 20
};

struct qs_audit {
  int64_t most_bytes;
  uv_thread_t thread;
  bool has_thread;

  uv_mutex_t using_file; /* taken before `using_queue` */
  qs_database db;

  uv_mutex_t using_queue; /* guards the members below; never held during I/O */
  uv_cond_t wake;
  qs_audit_entry *first, *last;
  size_t queued_bytes; /* includes the entries that are being written */
  uint64_t lost;
  bool stopped;
  bool urgent;         /* the queue holds an entry that should not wait for more */
  bool locked;         /* the last write failed on another process's lock */
  uint64_t written_at; /* when the last write ended, by uv_hrtime */
  qs_error failure;    /* of the last write; its code is QS_OK if it succeeded */

  char path[];
};

qs_audit *qs_audit_new(const char *path, int64_t most_bytes) {
  size_t size = strlen(path) + 1;
  qs_audit *audit = calloc(1, sizeof *audit + size);
  if (!audit) return NULL;
  memcpy(audit->path, path, size);
  audit->most_bytes = most_bytes;
  audit->db =
      (qs_database){.schema = &qs_audit_schema, .path = audit->path, .wait_ms = LOCK_WAIT_MS};
  if (uv_mutex_init(&audit->using_file) != 0) goto no_file_mutex;
  if (uv_mutex_init(&audit->using_queue) != 0) goto no_queue_mutex;
  if (uv_cond_init(&audit->wake) == 0) return audit;
  uv_mutex_destroy(&audit->using_queue);
no_queue_mutex:
  uv_mutex_destroy(&audit->using_file);
no_file_mutex:
  free(audit);
  return NULL;
}

/* Frees a list of entries, and returns their total size. */
static size_t free_entries(qs_audit_entry *entry) {
  size_t bytes = 0;
  for (qs_audit_entry *next; entry; entry = next) {
    next = entry->next;
    bytes += entry->size;
    free(entry);
  }
  return bytes;
}

static void release_file(qs_audit *audit) {
  if (!qs_database_in_memory(&audit->db)) qs_database_close(&audit->db);
  uv_mutex_unlock(&audit->using_file);
}

static uint64_t after_ms(uint64_t start, unsigned ms) {
  return start + ms * UINT64_C(1000000);
}

/* What cannot be written goes back to the head of the queue. Returns false if that was for a lock,
 * which is worth another attempt. */
static bool write_queue(qs_audit *audit) {
  bool locked = false;
  uv_mutex_lock(&audit->using_file);
  uv_mutex_lock(&audit->using_queue);
  qs_audit_entry *first = audit->first, *last = audit->last;
  audit->first = audit->last = NULL;
  audit->urgent = false;
  uv_mutex_unlock(&audit->using_queue);
  if (first) {
    qs_error failure = {0};
    qs_audit_batch batch = {first, audit->most_bytes};
    bool written = qs_database_write(&audit->db, qs_audit_insert, &batch, &failure);
    size_t freed = written ? free_entries(first) : 0;
    uv_mutex_lock(&audit->using_queue);
    audit->failure = failure;
    audit->locked = locked = audit->db.locked;
    audit->written_at = uv_hrtime();
    assert(audit->queued_bytes >= freed);
    audit->queued_bytes -= freed;
    if (!written) {
      last->next = audit->first;
      audit->first = first;
      if (!audit->last) audit->last = last;
      uv_cond_signal(&audit->wake);
    }
    uv_mutex_unlock(&audit->using_queue);
  }
  release_file(audit);
  return !locked;
}

/* Pauses between two attempts, so that another thread gets its turn at the file. Returns false once
 * `end` has passed. */
static bool pause_before(uint64_t end) {
  uv_sleep(10);
  return uv_hrtime() < end;
}

/* Waits until a batch is due. The caller holds `using_queue`. Returns false once the log is
 * stopped. */
static bool await_batch(qs_audit *audit) {
  while (!audit->first && !audit->stopped) uv_cond_wait(&audit->wake, &audit->using_queue);
  bool failing = audit->failure.code != QS_OK;
  uint64_t end = after_ms(uv_hrtime(), failing && !audit->locked ? RETRY_MS : BATCH_MS);
  while (!audit->stopped && (failing || audit->queued_bytes < HURRY_BYTES)) {
    uint64_t now = uv_hrtime();
    if (audit->urgent && !failing) end = after_ms(audit->written_at, BATCH_MS);
    if (now >= end) break;
    uv_cond_timedwait(&audit->wake, &audit->using_queue, end - now);
  }
  return !audit->stopped;
}

static void write_batches(void *context) {
  qs_audit *audit = context;
  for (;;) {
    uv_mutex_lock(&audit->using_queue);
    bool go_on = await_batch(audit);
    uv_mutex_unlock(&audit->using_queue);
    if (!go_on) return;
    write_queue(audit);
  }
}

static qs_audit_entry *new_entry(const char *session, const char *text, const char *replaces) {
  size_t text_size = strlen(text) + 1, session_size = session ? strlen(session) + 1 : 0;
  size_t replaces_size = replaces ? strlen(replaces) + 1 : 0;
  size_t size = sizeof(qs_audit_entry) + text_size + session_size + replaces_size;
  qs_audit_entry *entry = calloc(1, size);
  uv_timeval64_t now = {0};
  if (!entry) return NULL;
  uv_gettimeofday(&now);
  entry->time = now.tv_sec * 1000 + now.tv_usec / 1000;
  entry->size = size;
  memcpy(entry->text, text, text_size);
  if (session) entry->session = memcpy(entry->text + text_size, session, session_size);
  if (replaces)
    entry->replaces = memcpy(entry->text + text_size + session_size, replaces, replaces_size);
  return entry;
}

static void start_thread(qs_audit *audit) {
  if (!audit->has_thread)
    audit->has_thread = uv_thread_create(&audit->thread, write_batches, audit) == 0;
}

static void set_stopped(qs_audit *audit, bool stopped) {
  uv_mutex_lock(&audit->using_queue);
  audit->stopped = stopped;
  uv_cond_signal(&audit->wake);
  uv_mutex_unlock(&audit->using_queue);
}

static void end_thread(qs_audit *audit) {
  set_stopped(audit, true);
  if (audit->has_thread) uv_thread_join(&audit->thread);
  audit->has_thread = false;
}

/* Takes `entry`, which is NULL if memory ran out. */
static void enqueue(qs_audit *audit, qs_audit_entry *entry, bool urgent) {
  uv_mutex_lock(&audit->using_queue);
  bool stopped = audit->stopped;
  if (entry && audit->queued_bytes + entry->size <= MOST_QUEUED_BYTES) {
    audit->queued_bytes += entry->size;
    if (!audit->first || audit->queued_bytes >= HURRY_BYTES || (urgent && !audit->urgent))
      uv_cond_signal(&audit->wake);
    audit->urgent |= urgent;
    *(audit->last ? &audit->last->next : &audit->first) = entry;
    audit->last = entry;
  } else {
    audit->lost++;
    free(entry);
  }
  uv_mutex_unlock(&audit->using_queue);
  if (!stopped) start_thread(audit);
  if (!audit->has_thread) write_queue(audit);
}

/* Removes the entry with this text from the queue. Returns false if it is not there. */
static bool dequeue(qs_audit *audit, const char *text) {
  uv_mutex_lock(&audit->using_queue);
  qs_audit_entry *before = NULL, *entry = audit->first;
  for (; entry && !qs_equal(entry->text, text); entry = entry->next) before = entry;
  bool found = entry != NULL;
  if (found) {
    *(before ? &before->next : &audit->first) = entry->next;
    if (audit->last == entry) audit->last = before;
    audit->queued_bytes -= entry->size;
    free(entry);
  }
  uv_mutex_unlock(&audit->using_queue);
  return found;
}

void qs_audit_add(qs_audit *audit, const char *session, const char *text) {
  enqueue(audit, new_entry(session, text, NULL), false);
}

void qs_audit_begin(qs_audit *audit, const char *session, const char *text) {
  enqueue(audit, new_entry(session, text, NULL), true);
}

void qs_audit_finish(qs_audit *audit, const char *session, const char *text, const char *begun) {
  enqueue(audit, new_entry(session, text, dequeue(audit, begun) ? NULL : begun), false);
}

bool qs_audit_pending(qs_audit *audit) {
  uv_mutex_lock(&audit->using_queue);
  bool pending = audit->queued_bytes > 0;
  uv_mutex_unlock(&audit->using_queue);
  return pending;
}

void qs_audit_flush(qs_audit *audit) {
  bool stopped = audit->stopped; /* only this thread changes it */
  end_thread(audit);
  write_queue(audit);
  set_stopped(audit, stopped);
  if (!stopped && qs_audit_pending(audit)) start_thread(audit);
}

static void write_patiently(qs_audit *audit, unsigned wait_ms) {
  uint64_t end = after_ms(uv_hrtime(), wait_ms);
  while (!write_queue(audit) && pause_before(end)) continue;
}

void qs_audit_stop(qs_audit *audit) {
  unsigned wait_ms = audit->stopped ? 0 : EXIT_WAIT_MS;
  end_thread(audit);
  write_patiently(audit, wait_ms);
}

char *qs_audit_read(qs_audit *audit, const qs_audit_query *query, qs_error *err) {
  char *text = NULL;
  write_patiently(audit, READ_WAIT_MS);
  uint64_t end = after_ms(uv_hrtime(), READ_WAIT_MS);
  bool locked;
  do {
    qs_audit_reading reading = {query, cJSON_CreateObject()};
    locked = false;
    qs_fail_memory(err);
    if (cJSON_AddArrayToObject(reading.page, "entries")) {
      uv_mutex_lock(&audit->using_file);
      bool read = qs_database_read(&audit->db, qs_audit_select, &reading, err);
      locked = audit->db.locked;
      release_file(audit);
      if (read) text = cJSON_PrintUnformatted(reading.page);
    }
    cJSON_Delete(reading.page);
  } while (locked && pause_before(end));
  return text;
}

void qs_audit_notes(qs_audit *audit, cJSON *notes) {
  qs_arena arena = {0};
  uv_mutex_lock(&audit->using_queue);
  qs_error failure = audit->failure;
  unsigned long long lost = audit->lost;
  uv_mutex_unlock(&audit->using_queue);
  if (failure.code != QS_OK)
    qs_add_status_note(notes, "The audit log is not being written. New entries wait in memory.",
                       failure.message);
  if (lost)
    qs_add_status_note(
        notes,
        qs_arena_format(&arena, "%llu entries of the audit log were lost: too many waited.", lost),
        "Check the disk that holds the settings, then restart the app.");
  const char *damaged = qs_database_set_aside_file(&arena, &audit->db);
  if (damaged)
    qs_add_status_note(notes, "The audit log was damaged, so it was set aside and a new one begun.",
                       qs_arena_format(&arena, "Move or delete %s to dismiss this note.", damaged));
  qs_arena_free(&arena);
}

void qs_audit_free(qs_audit *audit) {
  if (!audit) return;
  end_thread(audit);
  write_queue(audit);
  free_entries(audit->first);
  qs_database_close(&audit->db);
  uv_cond_destroy(&audit->wake);
  uv_mutex_destroy(&audit->using_queue);
  uv_mutex_destroy(&audit->using_file);
  free(audit);
}
