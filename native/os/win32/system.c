#include "os/win32/system.h"

#include <bcrypt.h>
#include <errno.h>
#include <process.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/windows_path.h"

enum { THREAD_STACK = 512 << 10, PIECE = 1 << 20 };

wchar_t *qs_wide(qs_arena *arena, const char *text) {
  int count = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
  wchar_t *wide = qs_arena_alloc(arena, ((size_t)count + 1) * sizeof *wide);
  if (wide) MultiByteToWideChar(CP_UTF8, 0, text, -1, wide, count);
  return wide ? wide : L"";
}

const char *qs_narrow(qs_arena *arena, const wchar_t *text, int length) {
  int size = WideCharToMultiByte(CP_UTF8, 0, text, length, NULL, 0, NULL, NULL);
  char *narrow = qs_arena_alloc(arena, (size_t)size + 1);
  if (narrow) WideCharToMultiByte(CP_UTF8, 0, text, length, narrow, size, NULL, NULL);
  return narrow ? narrow : "";
}

wchar_t *qs_long_path(qs_arena *arena, const char *path) {
  size_t volume = qs_volume_length(path);
  if (volume == 0) return L"";
  const char *text = qs_arena_format(arena, "//?%s%s", path, path[volume] ? "" : "/");
  wchar_t *wide = qs_wide(arena, text);
  for (wchar_t *at = wide; *at; at++)
    if (*at == L'/') *at = L'\\';
  return wide;
}

int qs_errno_of(DWORD error) {
  static const struct {
    DWORD error;
    int number;
  } known[] = {{ERROR_FILE_NOT_FOUND, ENOENT},
               {ERROR_PATH_NOT_FOUND, ENOENT},
               {ERROR_INVALID_NAME, ENOENT},
               {ERROR_BAD_NETPATH, ENOENT},
               {ERROR_BAD_NET_NAME, ENOENT},
               {ERROR_DIRECTORY, ENOTDIR},
               {ERROR_DIR_NOT_EMPTY, ENOTEMPTY},
               {ERROR_ACCESS_DENIED, EACCES},
               {ERROR_PRIVILEGE_NOT_HELD, EPERM},
               {ERROR_NOT_SAME_DEVICE, EXDEV},
               {ERROR_WRITE_PROTECT, EROFS},
               {ERROR_SHARING_VIOLATION, EBUSY},
               {ERROR_LOCK_VIOLATION, EBUSY},
               {ERROR_FILE_EXISTS, EEXIST},
               {ERROR_ALREADY_EXISTS, EEXIST},
               {ERROR_DISK_FULL, ENOSPC},
               {ERROR_HANDLE_DISK_FULL, ENOSPC},
               {ERROR_FILE_TOO_LARGE, EFBIG},
               {ERROR_FILENAME_EXCED_RANGE, ENAMETOOLONG},
               {ERROR_CANT_RESOLVE_FILENAME, ELOOP},
               {ERROR_BAD_EXE_FORMAT, ENOEXEC},
               {ERROR_NOT_ENOUGH_MEMORY, ENOMEM},
               {ERROR_OUTOFMEMORY, ENOMEM},
               {ERROR_NO_SYSTEM_RESOURCES, ENOMEM},
               {ERROR_TOO_MANY_OPEN_FILES, EMFILE}};
  for (size_t i = 0; i < QS_COUNT(known); i++)
    if (known[i].error == error) return known[i].number;
  return EIO;
}

bool qs_fail_win32(qs_error *err, const char *format, ...) {
  DWORD cause = GetLastError();
  qs_arena arena = {0};
  wchar_t text[200] = L"";
  char what[sizeof err->message - 300];
  va_list args;
  va_start(args, format);
  vsnprintf(what, sizeof what, format, args);
  va_end(args);
  FormatMessageW(FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS, NULL, cause, 0, text,
                 QS_COUNT(text), NULL);
  qs_fail(err, QS_EXECUTION_FAILED, "%s: %s (error %lu)", what,
          qs_trim(&arena, qs_narrow(&arena, text, -1)), cause);
  err->os_error = qs_errno_of(cause);
  qs_arena_free(&arena);
  return false;
}

void qs_close(HANDLE *handle) {
  DWORD cause = GetLastError();
  if (*handle) CloseHandle(*handle);
  *handle = NULL;
  SetLastError(cause);
}

HANDLE qs_open_entry(const char *path, DWORD access, DWORD sharing, DWORD disposition) {
  qs_arena arena = {0};
  HANDLE file = CreateFileW(qs_long_path(&arena, path), access, sharing, NULL, disposition,
                            FILE_FLAG_BACKUP_SEMANTICS | FILE_FLAG_OPEN_REPARSE_POINT, NULL);
  DWORD cause = arena.failed ? ERROR_NOT_ENOUGH_MEMORY : GetLastError();
  qs_arena_free(&arena);
  SetLastError(cause);
  return file == INVALID_HANDLE_VALUE ? NULL : file;
}

const char *qs_final_path(qs_arena *arena, HANDLE file) {
  DWORD size = GetFinalPathNameByHandleW(file, NULL, 0, FILE_NAME_NORMALIZED);
  wchar_t *wide = size ? qs_arena_alloc(arena, ((size_t)size + 1) * sizeof *wide) : NULL;
  DWORD length = wide ? GetFinalPathNameByHandleW(file, wide, size + 1, FILE_NAME_NORMALIZED) : 0;
  if (length < 6 || length > size) return NULL;
  /* After "\\?" it is a policy's form but for the slashes. */
  for (wchar_t *at = wide; *at; at++)
    if (*at == L'\\') *at = L'/';
  return qs_path_absolute(arena, "/", qs_narrow(arena, wide + 3, -1));
}

HANDLE qs_open_real(const char *path, DWORD access, DWORD sharing, DWORD disposition) {
  qs_arena arena = {0};
  HANDLE file = qs_open_entry(path, access, sharing, disposition);
  if (!file) return NULL;
  const char *found = qs_final_path(&arena, file);
  bool real = found && qs_equal_fold(found, path);
  qs_arena_free(&arena);
  if (real) return file;
  if (disposition == CREATE_NEW)
    SetFileInformationByHandle(file, FileDispositionInfo, &(FILE_DISPOSITION_INFO){TRUE},
                               sizeof(FILE_DISPOSITION_INFO));
  qs_close(&file);
  SetLastError(ERROR_CANT_RESOLVE_FILENAME);
  return NULL;
}

bool qs_read_all(HANDLE file, qs_buffer *out, size_t limit) {
  while (out->length <= limit && qs_buffer_reserve(out, 4096)) {
    size_t room = out->capacity - out->length - 1;
    DWORD got;
    if (!ReadFile(file, out->data + out->length, room < PIECE ? (DWORD)room : PIECE, &got, NULL))
      return false;
    if (got == 0) return true;
    out->length += got;
    out->data[out->length] = '\0';
  }
  SetLastError(out->failed ? ERROR_NOT_ENOUGH_MEMORY : ERROR_FILE_TOO_LARGE);
  return false;
}

bool qs_write_file(HANDLE file, const void *bytes, size_t length) {
  DWORD wrote;
  for (size_t done = 0; done < length; done += wrote)
    if (!WriteFile(file, (const char *)bytes + done,
                   length - done < PIECE ? (DWORD)(length - done) : PIECE, &wrote, NULL))
      return false;
  return true;
}

const char *qs_random_name(qs_arena *arena) {
  unsigned long long bits = 0;
  if (BCryptGenRandom(NULL, (PUCHAR)&bits, sizeof bits, BCRYPT_USE_SYSTEM_PREFERRED_RNG) != 0)
    arena->failed = true;
  return qs_arena_format(arena, "%016llx", bits);
}

HANDLE qs_start_thread(unsigned(__stdcall *work)(void *argument), void *argument) {
  return (HANDLE)_beginthreadex(NULL, THREAD_STACK, work, argument,
                                STACK_SIZE_PARAM_IS_A_RESERVATION, NULL);
}

qs_function qs_find_function(const wchar_t *library, const char *name) {
  HMODULE module = LoadLibraryExW(library, NULL, LOAD_LIBRARY_SEARCH_SYSTEM32);
  return module ? (qs_function)GetProcAddress(module, name) : NULL;
}
