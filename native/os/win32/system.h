/* Text, errors and files as Win32 has them. A `path` is in the form of policy/windows_path.h, and
 * no handle is NULL, never INVALID_HANDLE_VALUE. A failure leaves its cause in GetLastError. */
#ifndef QS_OS_WIN32_SYSTEM_H
#define QS_OS_WIN32_SYSTEM_H

#include <winsock2.h>

#include <windows.h>

#include "base/buffer.h"
#include "policy/resolver.h"

extern const qs_disk qs_real_disk;

/* Like the arena's other strings, these are empty after a failure. `length` may be -1. */
wchar_t *qs_wide(qs_arena *arena, const char *text);
const char *qs_narrow(qs_arena *arena, const wchar_t *text, int length);

/* With the prefix that lifts the limit of 260 characters, and turns off all reading of names. */
wchar_t *qs_long_path(qs_arena *arena, const char *path);

int qs_errno_of(DWORD error);

/* As qs_fail_errno. */
bool qs_fail_win32(qs_error *err, const char *format, ...) QS_PRINTF(2, 3);

/* Closes `*handle` unless it is NULL, and makes it so. Keeps the last error. */
void qs_close(HANDLE *handle);

enum { QS_SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* Opens a file or a folder, and a symlink or junction itself. */
HANDLE qs_open_entry(const char *path, DWORD access, DWORD sharing, DWORD disposition);

/* As that, but fails with ERROR_CANT_RESOLVE_FILENAME if the path leads anywhere else. */
HANDLE qs_open_real(const char *path, DWORD access, DWORD sharing, DWORD disposition);

/* Where an open file is; NULL on failure. */
const char *qs_final_path(qs_arena *arena, HANDLE file);

/* Appends the rest of a file. Fails with ERROR_FILE_TOO_LARGE past `limit` bytes. */
bool qs_read_all(HANDLE file, qs_buffer *out, size_t limit);
bool qs_write_file(HANDLE file, const void *bytes, size_t length);

/* Sixteen random hexadecimal digits. Sets the arena's `failed` if there are none to be had. */
const char *qs_random_name(qs_arena *arena);

/* Runs `work` on a new thread. The caller closes the handle. */
HANDLE qs_start_thread(unsigned(__stdcall *work)(void *argument), void *argument);

/* A function that not every Windows has; NULL if this one lacks it. */
typedef void (*qs_function)(void);
qs_function qs_find_function(const wchar_t *library, const char *name);

#endif
