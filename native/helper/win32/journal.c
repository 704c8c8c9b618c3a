#include "helper/win32/journal.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "ipc/protocol.h"
#include "policy/path.h"
#include "policy/windows_path.h"

enum { MOST_BYTES = 256 << 20 };

#define JOURNAL "aces"

typedef struct {
  qs_effect effect;
  const char *sid, *path;
  uint64_t identity;
  bool failed; /* to be added, perhaps halfway */
} entry;

/* ACLs are changed by reading and writing them whole, so one session helper does it at a time. */
static HANDLE lock_all(qs_arena *arena, const char *folder) {
  const char *path = qs_path_join(arena, qs_path_parent(arena, folder), "lock");
  HANDLE file = qs_open_entry(path, GENERIC_READ | GENERIC_WRITE,
                              FILE_SHARE_READ | FILE_SHARE_WRITE, OPEN_ALWAYS);
  if (file && !LockFileEx(file, LOCKFILE_EXCLUSIVE_LOCK, 0, 1, 0, &(OVERLAPPED){0}))
    qs_close(&file);
  return file;
}

static void unlock_all(HANDLE *lock) {
  if (*lock) UnlockFileEx(*lock, 0, 1, 0, &(OVERLAPPED){0});
  qs_close(lock);
}

static const char *key_of(qs_arena *arena, const entry *e) {
  return qs_arena_format(arena, "%s %d %llx %s", e->sid, e->effect, (unsigned long long)e->identity,
                         e->path);
}

/* A last entry that was cut short was never applied. Returns the size of those before it. */
static size_t read_entries(qs_arena *arena, const qs_buffer *bytes, qs_table *entries) {
  size_t at = 0;
  for (size_t size; bytes->length - at >= QS_FRAME_HEADER &&
                    (size = qs_frame_size(bytes->data + at)) > 0 && size <= bytes->length - at;
       at += size) {
    qs_reader in;
    entry *e = qs_arena_alloc(arena, sizeof *e);
    if (!e) break;
    e->effect = (qs_effect)(qs_frame_open(bytes->data + at, &in) % QS_EFFECT_COUNT);
    e->sid = qs_arena_copy(arena, qs_get_text(&in));
    e->path = qs_arena_copy(arena, qs_get_text(&in));
    e->identity = qs_get_number(&in);
    if (in.failed) break;
    const char *key = key_of(arena, e);
    qs_table_entry *kept = qs_table_find(entries, key, strlen(key))
                               ? NULL
                               : qs_table_add(arena, entries, key, strlen(key));
    if (kept) kept->value = e;
  }
  return at;
}

static size_t read_journal(qs_arena *arena, HANDLE file, qs_table *entries) {
  qs_buffer bytes = {0};
  if (!qs_read_all(file, &bytes, MOST_BYTES)) arena->failed = true;
  size_t whole = read_entries(arena, &bytes, entries);
  qs_buffer_free(&bytes);
  return whole;
}

/* Those of every session but the one in `except`. Returns how many have a journal. */
static size_t read_others(qs_arena *arena, const char *root, const char *except,
                          qs_table *entries) {
  qs_strings names = qs_real_disk.list(&qs_real_disk, arena, root, QS_FOLDERS);
  size_t count = 0;
  for (size_t i = 0; i < names.count; i++) {
    if (!qs_starts_with(names.items[i], QS_SESSION_PREFIX) || qs_equal(names.items[i], except))
      continue;
    HANDLE file = qs_open_entry(qs_arena_format(arena, "%s/%s/" JOURNAL, root, names.items[i]),
                                GENERIC_READ, QS_SHARE_ALL, OPEN_EXISTING);
    if (file && entries) read_journal(arena, file, entries);
    count += file != NULL;
    qs_close(&file);
  }
  return count;
}

/* ---- Adding ---- */

static bool find_salt(qs_ace_journal *journal, qs_arena *arena) {
  const char *root = qs_path_parent(arena, journal->folder),
             *path = qs_path_join(arena, root, "salt");
  const char *salt =
      read_others(arena, root, "", NULL) > 0 ? qs_real_disk.read(&qs_real_disk, arena, path) : NULL;
  bool found = salt && salt[0];
  if (!found) {
    salt = qs_arena_format(arena, "%s%s", qs_random_name(arena), qs_random_name(arena));
    HANDLE file = qs_open_entry(path, GENERIC_WRITE, 0, CREATE_ALWAYS);
    found = file && qs_write_file(file, salt, strlen(salt));
    qs_close(&file);
  }
  journal->salt = qs_arena_copy(&journal->arena, salt);
  return found && !arena->failed && !journal->arena.failed;
}

/* An earlier session helper of this session may have left one. */
static bool open_journal(qs_ace_journal *journal, qs_arena *arena) {
  qs_table earlier = {0};
  HANDLE lock = lock_all(arena, journal->folder);
  if (lock && (journal->account || find_salt(journal, arena)))
    journal->file = qs_open_entry(qs_path_join(arena, journal->folder, JOURNAL),
                                  GENERIC_READ | GENERIC_WRITE, FILE_SHARE_READ, OPEN_ALWAYS);
  if (journal->file) {
    LARGE_INTEGER end = {.QuadPart = (LONGLONG)read_journal(arena, journal->file, &earlier)};
    if (arena->failed || !SetFilePointerEx(journal->file, end, NULL, FILE_BEGIN) ||
        !SetEndOfFile(journal->file))
      qs_close(&journal->file);
  }
  DWORD cause = GetLastError();
  unlock_all(&lock);
  SetLastError(cause);
  return journal->file != NULL;
}

static bool change_at(const entry *e, qs_ace_action action) {
  return qs_change_acl(e->path, e->effect, e->sid, action);
}

static bool is_applied(const qs_ace_journal *journal, const char *key) {
  const qs_table_entry *found = qs_table_find(&journal->applied, key, strlen(key));
  return found && found->value && !((const entry *)found->value)->failed;
}

static entry entry_of(const qs_ace_journal *journal, qs_arena *arena, const qs_ace *ace) {
  const char *sid = journal->account;
  if (!sid) sid = qs_sid_for(arena, journal->salt, ace->effect, ace->group);
  return (entry){ace->effect, sid, ace->path, ace->identity, false};
}

static bool write_down(qs_ace_journal *journal, qs_arena *arena, const entry *entries,
                       const bool *due, size_t count) {
  qs_buffer frames = {0};
  for (size_t i = 0; i < count; i++) {
    const char *key = key_of(arena, &entries[i]);
    if (!due[i] || qs_table_find(&journal->applied, key, strlen(key))) continue;
    size_t frame = qs_frame_begin(&frames, entries[i].effect);
    qs_put_text(&frames, entries[i].sid);
    qs_put_text(&frames, entries[i].path);
    qs_put_number(&frames, entries[i].identity);
    qs_frame_end(&frames, frame);
  }
  bool wrote = !frames.failed && !arena->failed &&
               (frames.length == 0 || (qs_write_file(journal->file, frames.data, frames.length) &&
                                       FlushFileBuffers(journal->file)));
  /* Opening it again cuts off half an entry. */
  if (!wrote) qs_close(&journal->file);
  qs_buffer_free(&frames);
  return wrote;
}

/* A crash may have left a denial on a folder and not on all below it, so each session helper hands
 * it down itself once. A file that has gone since the plan was made needs no ACE. */
static bool add_one(qs_ace_journal *journal, qs_arena *arena, const entry *e, bool optional,
                    qs_error *err) {
  const char *key = key_of(arena, e);
  qs_table_entry *place = qs_table_find(&journal->applied, key, strlen(key));
  entry *kept = qs_arena_alloc(&journal->arena, sizeof *kept);
  if (!place) place = qs_table_add(&journal->arena, &journal->applied, key, strlen(key));
  if (!place || !kept) return qs_fail_memory(err);
  *kept = (entry){e->effect, qs_arena_copy(&journal->arena, e->sid),
                  qs_arena_copy(&journal->arena, e->path), e->identity, false};
  place->value = kept;
  bool added = change_at(e, qs_effects[e->effect].denies ? QS_REAPPLY_ACE : QS_ADD_ACE);
  if (!added && !optional && qs_errno_of(GetLastError()) != ENOENT) {
    kept->failed = true;
    return qs_fail_win32(
        err,
        "could not %s for the command at %s, whose permissions this user must be able to change",
        qs_effects[e->effect].name, qs_to_windows(arena, e->path));
  }
  return true;
}

static bool apply(qs_ace_journal *journal, const qs_win32_plan *plan, qs_arena *arena,
                  entry *entries, qs_error *err) {
  bool *due = qs_arena_alloc(arena, plan->ace_count + 1), any = false;
  if (!due) return qs_fail_memory(err);
  for (size_t i = 0; i < plan->ace_count; i++) {
    const qs_ace *ace = &plan->aces[i];
    entries[i] = entry_of(journal, arena, ace);
    const char *key = key_of(arena, &entries[i]);
    due[i] = !is_applied(journal, key) || (!ace->optional && !change_at(&entries[i], QS_CHECK_ACE));
    any = any || due[i];
  }
  if (!any) return true;
  HANDLE lock = lock_all(arena, journal->folder);
  bool done = (lock && write_down(journal, arena, entries, due, plan->ace_count)) ||
              qs_fail_win32(err, "could not write the session's journal");
  for (size_t i = 0; done && i < plan->ace_count; i++)
    done = !due[i] || add_one(journal, arena, &entries[i], plan->aces[i].optional, err);
  unlock_all(&lock);
  return done;
}

bool qs_apply_aces(qs_ace_journal *journal, const qs_win32_plan *plan, qs_arena *arena,
                   qs_strings *capabilities, qs_strings *restricting, qs_error *err) {
  entry *entries = qs_arena_alloc(arena, (plan->ace_count + 1) * sizeof *entries);
  if (!entries) return qs_fail_memory(err);
  AcquireSRWLockExclusive(&journal->lock);
  bool done = (journal->file || open_journal(journal, arena) ||
               qs_fail_win32(err, "could not open the session's journal")) &&
              apply(journal, plan, arena, entries, err);
  ReleaseSRWLockExclusive(&journal->lock);
  for (size_t i = 0; done && !journal->account && i < plan->ace_count; i++) {
    qs_strings *sids = qs_effects[entries[i].effect].by_capability ? capabilities : restricting;
    if (!qs_strings_has(sids, entries[i].sid)) qs_strings_add(arena, sids, entries[i].sid);
  }
  return done && (!arena->failed || qs_fail_memory(err));
}

/* ---- Taking back ---- */

void qs_close_ace_journal(qs_ace_journal *journal) {
  AcquireSRWLockExclusive(&journal->lock); /* never released */
  qs_close(&journal->file);
}

/* The user may have moved the file, with its ACE, within its volume. */
static bool remove_from_moved(qs_arena *arena, const entry *e) {
  FILE_ID_DESCRIPTOR id = {.dwSize = sizeof id, .Type = FileIdType};
  id.FileId.QuadPart = (LONGLONG)e->identity;
  HANDLE volume = qs_open_entry(qs_arena_slice(arena, e->path, qs_volume_length(e->path)),
                                FILE_READ_ATTRIBUTES, QS_SHARE_ALL, OPEN_EXISTING);
  HANDLE file = volume ? OpenFileById(volume, &id, FILE_READ_ATTRIBUTES, QS_SHARE_ALL, NULL,
                                      FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT)
                       : NULL;
  if (file == INVALID_HANDLE_VALUE) file = NULL;
  entry moved = *e;
  moved.path = file ? qs_final_path(arena, file) : NULL;
  /* A volume that is away may come back. */
  bool done = volume && (!moved.path || qs_equal(moved.path, e->path) ||
                         !change_at(&moved, QS_CHECK_ACE) || change_at(&moved, QS_REMOVE_ACE));
  qs_close(&file);
  qs_close(&volume);
  return done;
}

/* It may never have been added. */
static bool remove_at(const entry *e) {
  return change_at(e, QS_REMOVE_ACE) || !change_at(e, QS_CHECK_ACE);
}

static bool remove_all(qs_arena *arena, const char *folder, HANDLE file) {
  qs_table own = {0}, others = {0}, places = {0};
  bool done = true;
  read_journal(arena, file, &own);
  read_others(arena, qs_path_parent(arena, folder), qs_path_name(folder), &others);
  /* A file that replaced another under its name has the same ACE. */
  for (const qs_table_entry *at = others.first; at; at = at->next) {
    const entry *e = at->value;
    const char *place = qs_arena_format(arena, "%s %s", e->sid, e->path);
    if (!qs_table_find(&places, place, strlen(place)))
      qs_table_add(arena, &places, place, strlen(place));
  }
  /* Grants go first, so that nothing is open without its denials if this is cut short. */
  for (int denials = 0; denials <= 1 && !arena->failed; denials++) {
    for (const qs_table_entry *at = own.first; at; at = at->next) {
      const entry *e = at->value;
      const char *place = qs_arena_format(arena, "%s %s", e->sid, e->path);
      if (qs_effects[e->effect].denies != (bool)denials || arena->failed ||
          qs_table_find(&others, at->key, strlen(at->key)))
        continue;
      if (!qs_table_find(&places, place, strlen(place))) done = remove_at(e) && done;
      done = remove_from_moved(arena, e) && done;
    }
  }
  return done && !arena->failed;
}

bool qs_retain_aces(qs_ace_journal *journal, const qs_win32_plan *plan, qs_error *err) {
  qs_arena arena = {0};
  qs_table wanted = {0};
  for (const qs_ace *ace = plan->aces; ace < plan->aces + plan->ace_count; ace++) {
    entry e = entry_of(journal, &arena, ace);
    const char *key = key_of(&arena, &e);
    qs_table_add(&arena, &wanted, key, strlen(key));
  }
  AcquireSRWLockExclusive(&journal->lock);
  HANDLE lock = lock_all(&arena, journal->folder);
  bool done = lock || qs_fail_win32(err, "could not open the session's journal");
  for (qs_table_entry *at = journal->applied.first; at && done; at = at->next) {
    const entry *e = at->value;
    if (!e || qs_table_find(&wanted, at->key, strlen(at->key))) continue;
    done = (remove_at(e) && remove_from_moved(&arena, e)) ||
           qs_fail_win32(err, "could not take back an earlier command's access to %s",
                         qs_to_windows(&arena, e->path));
    if (done) at->value = NULL;
  }
  unlock_all(&lock);
  ReleaseSRWLockExclusive(&journal->lock);
  qs_arena_free(&arena);
  return done;
}

bool qs_revoke_aces(const char *folder) {
  qs_arena arena = {0};
  const char *path = qs_path_join(&arena, folder, JOURNAL);
  HANDLE lock = lock_all(&arena, folder);
  HANDLE file = lock ? qs_open_entry(path, GENERIC_READ, FILE_SHARE_READ, OPEN_EXISTING) : NULL;
  bool done =
      file ? remove_all(&arena, folder, file) : lock && qs_errno_of(GetLastError()) == ENOENT;
  qs_close(&file);
  if (done) DeleteFileW(qs_long_path(&arena, path));
  unlock_all(&lock);
  qs_arena_free(&arena);
  return done;
}
