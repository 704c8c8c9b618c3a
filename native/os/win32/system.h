/* Text, errors and files as Win32 has them. A `path` is in the form of policy/windows_path.h. A
 * function that returns a handle gives it to the caller to close, and returns NULL on failure,
 * never INVALID_HANDLE_VALUE. A failure leaves its cause in GetLastError. */
#ifndef QS_OS_WIN32_SYSTEM_H
#define QS_OS_WIN32_SYSTEM_H

#include <winsock2.h>

#include <windows.h>

#include "base/buffer.h"
#include "policy/resolver.h"

extern const qs_disk qs_real_disk;

/* These convert between UTF-8 and UTF-16 in `arena`, and return an empty string on failure.
 * `length` is -1 for text that ends with a NUL. */
wchar_t *qs_wide(qs_arena *arena, const char *text);
const char *qs_narrow(qs_arena *arena, const wchar_t *text, int length);

/* Converts a path, adding the prefix that lifts the limit of 260 characters and stops Windows from
 * reinterpreting names. */
wchar_t *qs_long_path(qs_arena *arena, const char *path);

int qs_errno_of(DWORD error);

/* Works like qs_fail_errno for GetLastError. */
bool qs_fail_win32(qs_error *err, const char *format, ...) QS_PRINTF(2, 3);

/* Closes `*handle`, if it is not NULL, and sets it to NULL. The last error is kept. */
void qs_close(HANDLE *handle);

enum { QS_SHARE_ALL = FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE };

/* Opens a file or a folder. A symlink or junction is opened itself, not followed. */
HANDLE qs_open_entry(const char *path, DWORD access, DWORD sharing, DWORD disposition);

/* Works like qs_open_entry, but fails with ERROR_CANT_RESOLVE_FILENAME if a link on the way leads
 * anywhere else. */
HANDLE qs_open_real(const char *path, DWORD access, DWORD sharing, DWORD disposition);

/* Returns the real path of an open file in `arena`, or NULL. */
const char *qs_final_path(qs_arena *arena, HANDLE file);

/* Appends the rest of a file. Fails with ERROR_FILE_TOO_LARGE past `limit` bytes. */
bool qs_read_all(HANDLE file, qs_buffer *out, size_t limit);
bool qs_write_file(HANDLE file, const void *bytes, size_t length);

/* Returns sixteen random hexadecimal digits. If the system gives no randomness, it fails the arena.
 */
const char *qs_random_name(qs_arena *arena);

/* Runs `work` on a new thread. The caller closes the handle. */
HANDLE qs_start_thread(unsigned(__stdcall *work)(void *argument), void *argument);

/* A function that not every Windows has; NULL if this one lacks it. */
typedef void (*qs_function)(void);
qs_function qs_find_function(const wchar_t *library, const char *name);

#endif
