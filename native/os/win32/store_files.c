/* The paths here are as Windows writes them. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "os/store_files.h"
#include "os/win32/system.h"
#include "policy/path.h"
#include "policy/windows_path.h"

enum { LOCK_WAIT_MS = 2000 };

static const char *inner(qs_arena *arena, const char *path) {
  return qs_path_absolute(arena, "/", qs_from_windows(arena, path));
}

static int finish(qs_arena *arena, bool done) {
  int error = done ? 0 : qs_errno_of(GetLastError());
  qs_arena_free(arena);
  return error;
}

int qs_file_stamp(const char *path, qs_stamp *stamp) {
  qs_arena arena = {0};
  BY_HANDLE_FILE_INFORMATION about;
  HANDLE file = CreateFileW(qs_long_path(&arena, inner(&arena, path)), FILE_READ_ATTRIBUTES,
                            QS_SHARE_ALL, NULL, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
  if (file == INVALID_HANDLE_VALUE) file = NULL;
  bool found = file && GetFileInformationByHandle(file, &about);
  *stamp = (qs_stamp){0};
  if (found)
    *stamp = (qs_stamp){
        about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? QS_STAMP_OTHER : QS_STAMP_FILE,
        about.dwVolumeSerialNumber, (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
        (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
        ((uint64_t)about.ftLastWriteTime.dwHighDateTime << 32 |
         about.ftLastWriteTime.dwLowDateTime) *
            100};
  qs_close(&file);
  int error = finish(&arena, found);
  return error == ENOENT ? 0 : error;
}

int qs_file_make_parents(const char *path) {
  qs_arena arena = {0};
  const char *file = inner(&arena, path), *slash = file + qs_volume_length(file);
  bool made = true;
  while (made && *slash && (slash = strchr(slash + 1, '/')) != NULL) {
    const wchar_t *folder =
        qs_long_path(&arena, qs_arena_slice(&arena, file, (size_t)(slash - file)));
    made = GetFileAttributesW(folder) != INVALID_FILE_ATTRIBUTES ||
           CreateDirectoryW(folder, NULL) || GetLastError() == ERROR_ALREADY_EXISTS;
  }
  return finish(&arena, made);
}

/* A file has its folder's ACL, which in a user's profile is that user's alone. */
int qs_file_make_private(const char *path) {
  (void)path;
  return 0;
}

int qs_file_rename(const char *from, const char *to) {
  qs_arena arena = {0};
  return finish(&arena,
                MoveFileExW(qs_long_path(&arena, inner(&arena, from)),
                            qs_long_path(&arena, inner(&arena, to)), MOVEFILE_REPLACE_EXISTING));
}

int qs_file_errno(int system_error) {
  return system_error ? qs_errno_of((DWORD)system_error) : 0;
}

/* A folder cannot be locked, so a mutex has its name. */
intptr_t qs_folder_lock(const char *path) {
  qs_arena arena = {0};
  const char *folder = qs_tidy(&arena, qs_path_parent(&arena, inner(&arena, path)));
  const char *name = qs_arena_format(&arena, "Local\\qiming-%016llx",
                                     (unsigned long long)qs_hash(folder, strlen(folder)));
  HANDLE mutex = CreateMutexW(NULL, FALSE, qs_wide(&arena, name));
  if (mutex) WaitForSingleObject(mutex, LOCK_WAIT_MS);
  qs_arena_free(&arena);
  return (intptr_t)mutex;
}

void qs_folder_unlock(intptr_t lock) {
  if (!lock) return;
  ReleaseMutex((HANDLE)lock);
  CloseHandle((HANDLE)lock);
}
