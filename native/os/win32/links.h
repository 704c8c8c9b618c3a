/* Symlinks and junctions, by the handle of the link itself. */
#ifndef QS_OS_WIN32_LINKS_H
#define QS_OS_WIN32_LINKS_H

#include "os/win32/system.h"

/* What starts an absolute target. */
#define QS_NT_PREFIX "\\??\\"

typedef struct {
  const char *target; /* as it is stored; empty if it is malformed */
  bool is_junction;
} qs_link;

/* Other reparse points, such as OneDrive's, are the files that they seem to be. */
bool qs_is_link(DWORD attributes, DWORD tag);

/* These return false with the cause in GetLastError. */
bool qs_get_link(qs_arena *arena, HANDLE file, qs_link *link);

/* Turns an empty file or folder, open for writing, into a link. A symlink needs Developer Mode. */
bool qs_set_link(qs_arena *arena, HANDLE file, qs_link link);

#endif
