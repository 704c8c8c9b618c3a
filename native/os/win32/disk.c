/* The real disk. */
#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "os/win32/links.h"
#include "policy/path.h"
#include "policy/windows_path.h"

enum { MOST_TEXT = 1 << 20 };

static void note_failure(qs_arena *arena) {
  int cause = qs_errno_of(GetLastError());
  if (cause == ENOMEM || cause == EMFILE || GetLastError() == ERROR_CRC) arena->failed = true;
}

/* NULL unless it is a link to a path. A volume that is mounted on a folder is part of that. */
static const char *target_of(qs_arena *arena, HANDLE file, const char *path) {
  qs_link link;
  if (!qs_get_link(arena, file, &link)) return NULL;
  if (!link.target[0]) return QS_DEVICES;
  const char *target = qs_from_windows(arena, link.target);
  if (qs_starts_with(target, QS_DEVICES "/Volume{") && !strchr(target + sizeof QS_DEVICES, '/'))
    return NULL;
  return qs_on_volume_of(arena, path, target);
}

/* File times move in ticks of 16 ms, and on FAT of two seconds. */
static uint64_t stamp_of(HANDLE file) {
  FILE_BASIC_INFO times;
  FILETIME now;
  GetSystemTimeAsFileTime(&now);
  if (!GetFileInformationByHandleEx(file, FileBasicInfo, &times, sizeof times)) return 0;
  uint64_t changed = (uint64_t)times.ChangeTime.QuadPart;
  uint64_t tick = changed % 10000000 ? 400000 : 21000000;
  return changed + tick < ((uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime) ? changed : 0;
}

static qs_entry look(const qs_disk *disk, qs_arena *arena, const char *path) {
  (void)disk;
  BY_HANDLE_FILE_INFORMATION about;
  /* The root, and what stands between it and a share, are folders only here. */
  if (qs_volume_length(path) == 0)
    return (qs_entry){.type = !path[1] || qs_path_within(path, "/UNC") ? QS_FOLDER : QS_MISSING};
  HANDLE file = qs_open_entry(path, FILE_READ_ATTRIBUTES, QS_SHARE_ALL, OPEN_EXISTING);
  if (!file || !GetFileInformationByHandle(file, &about)) {
    note_failure(arena);
    qs_close(&file);
    return (qs_entry){.type = QS_MISSING};
  }
  qs_entry entry = {.type = about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY ? QS_FOLDER : QS_FILE,
                    .executable = true,
                    .device = about.dwVolumeSerialNumber,
                    .inode = (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow,
                    .stamp = stamp_of(file),
                    .real = qs_final_path(arena, file)};
  if (about.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT)
    entry.target = target_of(arena, file, path);
  if (entry.target) entry.type = QS_LINK;
  if (entry.real && qs_equal(entry.real, path)) entry.real = NULL;
  qs_close(&file);
  return entry;
}

static const char *read_text(const qs_disk *disk, qs_arena *arena, const char *path) {
  (void)disk;
  qs_buffer bytes = {0};
  const char *text = NULL;
  HANDLE file = qs_open_entry(path, GENERIC_READ, QS_SHARE_ALL, OPEN_EXISTING);
  if (file && (qs_read_all(file, &bytes, MOST_TEXT) || GetLastError() == ERROR_FILE_TOO_LARGE))
    text = qs_arena_slice(arena, bytes.data, bytes.length);
  else
    note_failure(arena);
  qs_close(&file);
  qs_buffer_free(&bytes);
  return text;
}

static qs_strings list(const qs_disk *disk, qs_arena *arena, const char *path, qs_listing wanted) {
  (void)disk;
  qs_strings names = {0};
  WIN32_FIND_DATAW found;
  HANDLE search =
      FindFirstFileExW(qs_long_path(arena, qs_path_join(arena, path, "*")), FindExInfoBasic, &found,
                       FindExSearchNameMatch, NULL, FIND_FIRST_EX_LARGE_FETCH);
  if (search == INVALID_HANDLE_VALUE) {
    note_failure(arena);
    return names;
  }
  do {
    qs_entry_type type = qs_is_link(found.dwFileAttributes, found.dwReserved0) ? QS_LINK
                         : found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY   ? QS_FOLDER
                                                                               : QS_FILE;
    qs_add_listed(arena, &names, wanted, qs_narrow(arena, found.cFileName, -1), type);
  } while (names.count < QS_MOST_LISTED && !arena->failed && FindNextFileW(search, &found));
  FindClose(search);
  return names;
}

/* A folder can be made case-sensitive. Ignoring it there too only denies more. */
static bool ignores_case(const qs_disk *disk, const char *folder) {
  (void)disk, (void)folder;
  return true;
}

const qs_disk qs_real_disk = {look, read_text, list, ignores_case, true};
