#include "os/entries.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "os/win32/links.h"
#include "os/win32/places.h"
#include "policy/path.h"

enum { LISTING_BYTES = 64 << 10, PIECE = 1 << 20, LONGEST_TICK_MS = 32 };

static int open_path(const char *path, DWORD access, qs_opening opening, qs_place *at,
                     HANDLE *entry) {
  int error = qs_find_place(path, at);
  *entry = NULL;
  return error ? error : qs_open_place(at, access, opening, entry);
}

static int state_at(qs_place *at, qs_state *state) {
  HANDLE entry;
  int error = qs_open_place(at, 0, QS_EXISTING, &entry);
  if (!error) error = qs_state_of(entry, state);
  qs_close(&entry);
  return error;
}

int qs_entry_state(const char *path, qs_state *state) {
  qs_place at;
  int error = qs_find_place(path, &at);
  *state = (qs_state){0};
  if (!error) error = state_at(&at, state);
  bool missing = error == ENOENT || error == ENOTDIR || error == ELOOP;
  return qs_leave_place(&at, NULL, missing ? 0 : error);
}

/* A folder's own record of a file lags while the file is open or has other names, so each entry is
 * opened. One that refuses even that is neither a file to keep nor a folder to enter. */
static int visit_listed(HANDLE folder, const FILE_ID_BOTH_DIR_INFO *listed, qs_entry_visitor *visit,
                        void *context) {
  qs_place at = {.folder = folder};
  qs_state state = {.type = QS_SPECIAL};
  const char *name =
      qs_narrow(&at.arena, listed->FileName, (int)(listed->FileNameLength / sizeof(wchar_t)));
  at.name = qs_wide(&at.arena, name);
  int error = qs_equal(name, ".") || qs_equal(name, "..") ? ENOENT : state_at(&at, &state);
  if (!error || error == EACCES || error == EBUSY)
    error = visit(context, name, &state) ? 0 : ECANCELED;
  qs_arena_free(&at.arena);
  return error == ENOENT ? 0 : error;
}

int qs_entry_list(const char *path, qs_entry_visitor *visit, void *context) {
  qs_place at;
  qs_state state = {0};
  HANDLE folder;
  int error = open_path(path, FILE_LIST_DIRECTORY, QS_EXISTING, &at, &folder);
  if (!error) error = qs_state_of(folder, &state);
  if (!error && state.type != QS_FOLDER) error = ENOTDIR;
  char *batch = error ? NULL : qs_arena_alloc(&at.arena, LISTING_BYTES);
  if (!error && !batch) error = ENOMEM;
  while (!error) {
    if (!GetFileInformationByHandleEx(folder, FileIdBothDirectoryInfo, batch, LISTING_BYTES)) {
      DWORD cause = GetLastError();
      error = qs_errno_unless(cause == ERROR_NO_MORE_FILES || cause == ERROR_FILE_NOT_FOUND);
      break;
    }
    for (size_t offset = 0, step = 1; !error && step > 0; offset += step) {
      const FILE_ID_BOTH_DIR_INFO *listed = (const void *)(batch + offset);
      error = visit_listed(folder, listed, visit, context);
      step = listed->NextEntryOffset;
    }
  }
  return qs_leave_place(&at, folder, error);
}

int qs_entry_make_folder(const char *path, uint32_t mode) {
  qs_place at;
  HANDLE folder;
  qs_opening opening = mode & 077 ? QS_NEW_FOLDER : QS_NEW_PRIVATE_FOLDER;
  int error = open_path(path, FILE_LIST_DIRECTORY, opening, &at, &folder);
  return qs_leave_place(&at, folder, error);
}

/* ---- Attributes, removing and moving ---- */

/* Returns EALREADY if there is nothing to change. On a folder the attribute forbids no writing. */
static int set_read_only(qs_place *at, bool read_only) {
  FILE_BASIC_INFO was = {0};
  HANDLE entry;
  int error = qs_open_place(at, FILE_WRITE_ATTRIBUTES, QS_EXISTING, &entry);
  if (!error)
    error = qs_errno_unless(GetFileInformationByHandleEx(entry, FileBasicInfo, &was, sizeof was));
  if (!error && read_only == ((was.FileAttributes & FILE_ATTRIBUTE_READONLY) != 0))
    error = EALREADY;
  /* Times of 0 stay as they are, and so would attributes of 0. */
  FILE_BASIC_INFO now = {.FileAttributes = (was.FileAttributes ^ FILE_ATTRIBUTE_READONLY) |
                                           FILE_ATTRIBUTE_NORMAL};
  if (!error)
    error = qs_errno_unless(SetFileInformationByHandle(entry, FileBasicInfo, &now, sizeof now));
  qs_close(&entry);
  return error;
}

int qs_entry_set_mode(const char *path, const qs_state *like) {
  qs_place at;
  qs_state state = {0};
  int error = qs_find_place(path, &at);
  if (!error) error = state_at(&at, &state);
  if (!error && state.type == QS_FILE) error = set_read_only(&at, !(like->mode & 0200));
  return qs_leave_place(&at, NULL, error == EALREADY ? 0 : error);
}

/* The first way frees the name at once, but needs NTFS and Windows 10 1809. */
static int remove_open(HANDLE entry) {
  const FILE_INFO_BY_HANDLE_CLASS extended = 21; /* FileDispositionInfoEx, which MinGW hides */
  FILE_DISPOSITION_INFO_EX at_once = {FILE_DISPOSITION_FLAG_DELETE |
                                      FILE_DISPOSITION_FLAG_POSIX_SEMANTICS |
                                      FILE_DISPOSITION_FLAG_IGNORE_READONLY_ATTRIBUTE};
  FILE_DISPOSITION_INFO on_close = {TRUE};
  return qs_errno_unless(
      SetFileInformationByHandle(entry, extended, &at_once, sizeof at_once) ||
      SetFileInformationByHandle(entry, FileDispositionInfo, &on_close, sizeof on_close));
}

int qs_entry_remove(const char *path) {
  qs_place at;
  HANDLE entry;
  int error = open_path(path, DELETE, QS_EXISTING, &at, &entry);
  if (!error && (error = remove_open(entry)) == EACCES && !set_read_only(&at, false) &&
      (error = remove_open(entry)) != 0)
    set_read_only(&at, true);
  return qs_leave_place(&at, entry, error);
}

static int move_open(HANDLE entry, const char *to, bool replace) {
  qs_place at;
  qs_state state;
  int error = qs_find_place(to, &at);
  if (!error && state_at(&at, &state) == ELOOP) error = EEXIST; /* it is another's 8.3 name */
  if (!error && (error = qs_rename_to_place(entry, &at, replace)) == EACCES && replace &&
      !set_read_only(&at, false) && (error = qs_rename_to_place(entry, &at, replace)) != 0)
    set_read_only(&at, true);
  return qs_leave_place(&at, NULL, error);
}

int qs_entry_move(const char *from, const char *to, bool replace) {
  qs_place at;
  HANDLE entry;
  int error = open_path(from, DELETE, QS_EXISTING, &at, &entry);
  return qs_leave_place(&at, entry, error ? error : move_open(entry, to, replace));
}

/* ---- Links ----
 *
 * The text says which of Windows' three kinds a link is. A junction's starts with QS_NT_PREFIX, for
 * which a symlink has WIN32_PREFIX. A symlink to a folder has one more backslash at its end. */

#define WIN32_PREFIX "\\\\?\\"

static const char *swap_prefix(qs_arena *arena, const char *text, const char *old,
                               const char *new) {
  return qs_starts_with(text, old) ? qs_arena_format(arena, "%s%s", new, text + strlen(old)) : text;
}

int qs_entry_read_link(const char *path, qs_buffer *text) {
  qs_place at;
  qs_link link = {"", false};
  BY_HANDLE_FILE_INFORMATION about = {0};
  HANDLE entry;
  int error = open_path(path, 0, QS_EXISTING, &at, &entry);
  if (!error)
    error = qs_errno_unless(qs_get_link(&at.arena, entry, &link) &&
                            GetFileInformationByHandle(entry, &about));
  if (!error && link.is_junction) {
    qs_buffer_add_text(text, link.target);
  } else if (!error) {
    qs_buffer_add_text(text, swap_prefix(&at.arena, link.target, QS_NT_PREFIX, WIN32_PREFIX));
    if (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) qs_buffer_add_text(text, "\\");
  }
  return qs_leave_place(&at, entry, text->failed || at.arena.failed ? ENOMEM : error);
}

int qs_entry_make_link(const char *path, const char *text) {
  qs_place at;
  HANDLE entry;
  size_t length = strlen(text);
  qs_link link = {text, qs_starts_with(text, QS_NT_PREFIX)};
  bool to_folder = length > 0 && text[length - 1] == '\\';
  int error = open_path(path, GENERIC_WRITE | DELETE,
                        link.is_junction || to_folder ? QS_NEW_FOLDER : QS_NEW_FILE, &at, &entry);
  if (!link.is_junction)
    link.target = swap_prefix(&at.arena, qs_arena_slice(&at.arena, text, length - to_folder),
                              WIN32_PREFIX, QS_NT_PREFIX);
  if (!error && (error = qs_errno_unless(qs_set_link(&at.arena, entry, link))) != 0)
    remove_open(entry);
  return qs_leave_place(&at, entry, error);
}

/* ---- Open files ---- */

int qs_file_open(const char *path, qs_open_mode mode, qs_file *file) {
  qs_place at;
  qs_state state = {0};
  HANDLE entry;
  int error = open_path(path, GENERIC_READ | (mode == QS_OPEN_READ ? 0 : GENERIC_WRITE),
                        mode == QS_OPEN_NEW ? QS_NEW_FILE : QS_EXISTING, &at, &entry);
  if (!error) error = qs_state_of(entry, &state);
  if (!error && state.type != QS_FILE) error = state.type == QS_LINK ? ELOOP : EINVAL;
  *file = error ? QS_NO_FILE : (qs_file)entry;
  return qs_leave_place(&at, error ? entry : NULL, error);
}

void qs_file_close(qs_file *file) {
  if (*file != QS_NO_FILE) CloseHandle((HANDLE)*file);
  *file = QS_NO_FILE;
}

int qs_file_state(qs_file file, qs_state *state) {
  return qs_state_of((HANDLE)file, state);
}

static OVERLAPPED position(uint64_t offset) {
  OVERLAPPED at = {0};
  at.Offset = (DWORD)offset;
  at.OffsetHigh = (DWORD)(offset >> 32);
  return at;
}

static DWORD piece_of(size_t length) {
  return length < PIECE ? (DWORD)length : PIECE;
}

int qs_file_read(qs_file file, uint64_t offset, void *bytes, size_t length) {
  DWORD got;
  for (size_t done = 0; done < length; done += got) {
    OVERLAPPED at = position(offset + done);
    if (!ReadFile((HANDLE)file, (char *)bytes + done, piece_of(length - done), &got, &at))
      return qs_errno_unless(false);
    if (got == 0) return EIO;
  }
  return 0;
}

int qs_file_write(qs_file file, uint64_t offset, const void *bytes, size_t length) {
  DWORD put;
  for (size_t done = 0; done < length; done += put) {
    OVERLAPPED at = position(offset + done);
    if (!WriteFile((HANDLE)file, (const char *)bytes + done, piece_of(length - done), &put, &at))
      return qs_errno_unless(false);
    if (put == 0) return ENOSPC;
  }
  return 0;
}

int qs_file_truncate(qs_file file, uint64_t size) {
  FILE_END_OF_FILE_INFO end = {.EndOfFile.QuadPart = (LONGLONG)size};
  return qs_errno_unless(
      SetFileInformationByHandle((HANDLE)file, FileEndOfFileInfo, &end, sizeof end));
}

/* Windows keeps others from the bytes that are locked, so the lock is on one that no file has. */
#define LOCKED_BYTE (UINT64_C(1) << 62)

bool qs_file_try_lock(qs_file file) {
  OVERLAPPED at = position(LOCKED_BYTE);
  /* On a disk that has no locks, nobody can be seen to hold one. */
  return LockFileEx((HANDLE)file, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0,
                    &at) ||
         GetLastError() != ERROR_LOCK_VIOLATION;
}

void qs_file_unlock(qs_file file) {
  OVERLAPPED at = position(LOCKED_BYTE);
  UnlockFileEx((HANDLE)file, 0, 1, 0, &at);
}

uint64_t qs_file_free_space(qs_file file) {
  qs_arena arena = {0};
  ULARGE_INTEGER space;
  const char *path = qs_final_path(&arena, (HANDLE)file);
  bool known = path && GetDiskFreeSpaceExW(qs_long_path(&arena, qs_path_parent(&arena, path)),
                                           &space, NULL, NULL);
  qs_arena_free(&arena);
  return known ? space.QuadPart : UINT64_MAX;
}

/* ---- File times ---- */

static uint64_t nanoseconds(FILETIME time) {
  return qs_unix_ns((int64_t)time.dwHighDateTime << 32 | time.dwLowDateTime);
}

uint64_t qs_wall_clock_ns(void) {
  FILETIME now;
  GetSystemTimePreciseAsFileTime(&now);
  return nanoseconds(now);
}

void qs_outwait_tick(uint64_t file_time_ns) {
  FILETIME now;
  for (int tries = 0; tries < LONGEST_TICK_MS; tries++) {
    GetSystemTimeAsFileTime(&now);
    if (nanoseconds(now) > file_time_ns) return;
    Sleep(1);
  }
}
