#include "undo/store.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/table.h"
#include "base/text.h"
#include "policy/path.h"

#define DIGITS "0123456789abcdefghijklmnopqrstuvwxyz"

enum {
  BASE = 36,
  TIME_DIGITS = 10,
  HASH_AT = QS_ID_LENGTH + 3,
  HASH_DIGITS = 12,
  NS_PER_MS = 1000000
};

/* ---- Names ---- */

static void put_digits(char *out, size_t count, uint64_t number) {
  for (; count > 0; number /= BASE) out[--count] = DIGITS[number % BASE];
}

qs_journal_name qs_new_journal_name(qs_journal_kind kind, const char *workspace, uint64_t salt) {
  qs_journal_name name = {{0}};
  put_digits(name.text, TIME_DIGITS, qs_wall_clock_ns() / 1000);
  put_digits(name.text + TIME_DIGITS, QS_ID_LENGTH - TIME_DIGITS, qs_hash(&salt, sizeof salt));
  snprintf(name.text + QS_ID_LENGTH, 4, ".%c.", kind);
  put_digits(name.text + HASH_AT, HASH_DIGITS, qs_hash(workspace, strlen(workspace)));
  return name;
}

static bool is_journal_name(const char *name) {
  return strlen(name) == HASH_AT + HASH_DIGITS && strspn(name, DIGITS) == QS_ID_LENGTH &&
         name[QS_ID_LENGTH] == '.' && strchr("cms", name[QS_ID_LENGTH + 1]) &&
         name[HASH_AT - 1] == '.' && strspn(name + HASH_AT, DIGITS) == HASH_DIGITS;
}

qs_journal_kind qs_kind_of(const char *name) {
  return (qs_journal_kind)name[QS_ID_LENGTH + 1];
}

uint64_t qs_time_of(const char *name) {
  char digits[TIME_DIGITS + 1] = "";
  memcpy(digits, name, TIME_DIGITS);
  return strtoull(digits, NULL, BASE) * 1000;
}

bool qs_is_of_workspace(const char *name, const char *workspace) {
  char hash[HASH_DIGITS];
  put_digits(hash, HASH_DIGITS, qs_hash(workspace, strlen(workspace)));
  return memcmp(name + HASH_AT, hash, HASH_DIGITS) == 0;
}

/* ---- Files ---- */

/* Makes `folder`, and up to `levels` missing folders above it. */
static bool make_folder(qs_arena *arena, const char *folder, int levels) {
  int error = qs_entry_make_folder(folder, 0700);
  if (error == ENOENT && levels > 0 &&
      make_folder(arena, qs_path_parent(arena, folder), levels - 1))
    error = qs_entry_make_folder(folder, 0700);
  return !error || error == EEXIST;
}

qs_file qs_create_journal(const qs_strings *stores, const char *name) {
  qs_arena arena = {0};
  qs_file file = QS_NO_FILE;
  for (size_t i = 0; file == QS_NO_FILE && i < stores->count && is_journal_name(name); i++) {
    const char *path = qs_path_join(&arena, stores->items[i], name);
    if (qs_file_open(path, QS_OPEN_NEW, &file) == ENOENT && !arena.failed &&
        make_folder(&arena, stores->items[i], 2))
      qs_file_open(path, QS_OPEN_NEW, &file);
  }
  /* A reader holds the lock only for a moment, to see whether anyone else does. */
  for (int tries = 0; file != QS_NO_FILE && tries < 1000 && !qs_file_try_lock(file); tries++)
    continue;
  qs_arena_free(&arena);
  return file;
}

int qs_open_journal(qs_arena *arena, const qs_strings *stores, const char *name, qs_open_mode mode,
                    qs_journal_file *journal) {
  int error = ENOENT;
  journal->file = QS_NO_FILE;
  for (size_t i = 0; error && i < stores->count && is_journal_name(name); i++) {
    journal->path = qs_path_join(arena, stores->items[i], name);
    error = qs_file_open(journal->path, mode, &journal->file);
  }
  return error;
}

typedef struct {
  qs_arena *arena;
  const char *folder;
  qs_stored_list list;
} listing;

static bool add_stored(void *context, const char *name, const qs_state *state) {
  listing *l = context;
  if (state->type != QS_FILE || !is_journal_name(name)) return true;
  const char *path = qs_path_join(l->arena, l->folder, name);
  qs_stored *items = qs_arena_grow(l->arena, l->list.items, l->list.count, sizeof *items);
  if (!items || l->arena->failed) return false;
  items[l->list.count++] = (qs_stored){path, qs_path_name(path), state->size, state->modified_ns};
  l->list.items = items;
  return true;
}

static int newest_first(const void *a, const void *b) {
  return strcmp(((const qs_stored *)b)->name, ((const qs_stored *)a)->name);
}

qs_stored_list qs_list_store(qs_arena *arena, const qs_strings *stores) {
  listing l = {.arena = arena};
  for (size_t i = 0; i < stores->count; i++) {
    int error = qs_entry_list(l.folder = stores->items[i], add_stored, &l);
    if (error && error != ENOENT && error != ENOTDIR && error != ELOOP && error != EACCES)
      arena->failed = true;
  }
  if (l.list.count > 0) qsort(l.list.items, l.list.count, sizeof(qs_stored), newest_first);
  return l.list;
}

int qs_load_journal(qs_arena *arena, const char *path, uint64_t length, qs_log *log) {
  qs_file file;
  *log = (qs_log){.file = {path, QS_NO_FILE}};
  int error = qs_file_open(path, QS_OPEN_READ, &file);
  if (!error) error = qs_read_journal(arena, file, length, log);
  qs_file_close(&file);
  return error;
}

bool qs_remove_journal(const char *path) {
  qs_file file;
  int error = qs_file_open(path, QS_OPEN_READ, &file);
  if (!error) error = qs_file_try_lock(file) ? qs_entry_remove(path) : EBUSY;
  qs_file_close(&file);
  return !error || error == ENOENT;
}

/* ---- Pruning ---- */

static bool is_older(const qs_stored *item, uint64_t milliseconds) {
  uint64_t now = qs_wall_clock_ns();
  return now > item->written_ns && (now - item->written_ns) / NS_PER_MS >= milliseconds;
}

/* By the limit that it was written under, since another app may have a shorter one. */
static bool has_expired(qs_arena *arena, const qs_stored *item) {
  qs_log log;
  int error = qs_load_journal(arena, item->path, 0, &log);
  cJSON *rules = error ? NULL : cJSON_Parse(log.rules);
  const cJSON *limit = qs_json_at(rules, "maxMs");
  bool expired = error == EINVAL ||
                 (cJSON_IsNumber(limit) && limit->valuedouble >= 0 && limit->valuedouble < 1e15 &&
                  is_older(item, (uint64_t)limit->valuedouble));
  cJSON_Delete(rules);
  return expired;
}

/* The journal of a command that is running, or was killed, may turn out to hold none. */
static bool has_changes_for_sure(qs_arena *arena, const qs_stored *item) {
  qs_log log;
  return !qs_load_journal(arena, item->path, 0, &log) && log.summary.finished &&
         log.summary.files > 0;
}

static int least_recent_first(const void *a, const void *b) {
  const qs_stored *x = a, *y = b;
  if (x->written_ns != y->written_ns) return x->written_ns < y->written_ns ? -1 : 1;
  return strcmp(x->name, y->name);
}

uint64_t qs_prune_store(const qs_undo_scope *scope) {
  qs_arena arena = {0};
  qs_table newest = {0};
  uint64_t total = 0;
  qs_stored_list list = qs_list_store(&arena, &scope->stores);
  if (list.count > 0) qsort(list.items, list.count, sizeof(qs_stored), least_recent_first);
  for (size_t i = list.count; i-- > 0;) {
    qs_stored *item = &list.items[i];
    const char *hash = item->name + HASH_AT;
    total += item->size;
    if (qs_kind_of(item->name) != QS_CHECKPOINT || qs_table_find(&newest, hash, HASH_DIGITS) ||
        !has_changes_for_sure(&arena, item))
      continue;
    qs_table_entry *entry = qs_table_add(&arena, &newest, hash, HASH_DIGITS);
    if (entry) entry->value = item;
  }
  for (size_t i = 0; i < list.count && !arena.failed; i++) {
    const qs_stored *item = &list.items[i];
    const qs_table_entry *entry = qs_table_find(&newest, item->name + HASH_AT, HASH_DIGITS);
    bool may_be_newest =
        qs_kind_of(item->name) == QS_CHECKPOINT && (!entry || item >= (qs_stored *)entry->value);
    bool old = is_older(item, scope->max_ms);
    bool goes = may_be_newest ? old && has_expired(&arena, item) : old || total > scope->max_bytes;
    if (goes && qs_remove_journal(item->path)) total -= item->size;
  }
  qs_arena_free(&arena);
  return total;
}
