/* Opening and renaming relative to an open folder, which only the NT calls can do. No link is
 * followed, not even to find out where it leads. A function returns 0 or an errno. */
#ifndef QS_OS_WIN32_PLACES_H
#define QS_OS_WIN32_PLACES_H

#include "os/entries.h"
#include "os/win32/system.h"

/* An entry as its open folder and its name there, which is empty for the top of a volume. */
typedef struct {
  qs_arena arena;
  HANDLE folder;
  const wchar_t *name;
} qs_place;

/* Opens the folder that holds `path`. Call qs_leave_place also after a failure. */
int qs_find_place(const char *path, qs_place *place);

/* Closes the place and `entry`, which may be NULL, and returns `error`. */
int qs_leave_place(qs_place *place, HANDLE entry, int error);

typedef enum { QS_EXISTING, QS_NEW_FILE, QS_NEW_FOLDER, QS_NEW_PRIVATE_FOLDER } qs_opening;

/* Opens the entry itself, shared in every way. What is new has its folder's ACL, but a private
 * folder and all that is made in it are this user's alone. An 8.3 name gives ELOOP, as a link does,
 * because the rules were asked about another path. `*entry` is NULL after a failure. */
int qs_open_place(qs_place *place, DWORD access, qs_opening opening, HANDLE *entry);

/* Renames an entry that is open for DELETE. Replacing a file that is read-only or open needs NTFS
 * and Windows 10 1809. */
int qs_rename_to_place(HANDLE entry, qs_place *place, bool replace);

int qs_state_of(HANDLE entry, qs_state *state);

/* Converts a file time to nanoseconds since 1970. */
uint64_t qs_unix_ns(int64_t file_time);

/* Returns 0 if a call was `done`, and otherwise the errno for GetLastError. */
int qs_errno_unless(bool done);

#endif
