/* Windows' paths, in the one form that a policy holds: "C:\app" is "/C:/app", and "\\nas\pub" is
 * "/UNC/nas/pub". What Windows reads as one file is one path here, as far as its text can tell. The
 * disk settles the rest: junctions, 8.3 names, substituted drives and letter case. */
#ifndef QS_POLICY_WINDOWS_PATH_H
#define QS_POLICY_WINDOWS_PATH_H

#include "base/arena.h"

#ifdef _WIN32
#define QS_ON_WINDOWS true
#else
#define QS_ON_WINDOWS false
#endif

/* Devices and names in the object manager are put here, where no rule allows anything. */
#define QS_DEVICES "/DEVICE"

/* Converts any Windows spelling to the form above, which it also accepts. A relative path stays
 * relative, and ".." is kept. An alternate data stream becomes the file that holds it. */
const char *qs_from_windows(qs_arena *arena, const char *path);

/* Converts a path back to the spelling that Windows programs use. */
const char *qs_to_windows(qs_arena *arena, const char *path);

/* The length of "/C:" or "/UNC/nas/pub" at the start of `path`; 0 if it has neither. */
size_t qs_volume_length(const char *path);

/* Puts a path that starts with a slash and has no volume on that of `base`. */
const char *qs_on_volume_of(qs_arena *arena, const char *base, const char *path);

#endif
