#include "os/win32/links.h"

#include <string.h>

#include "base/text.h"

#include <winioctl.h>

/* REPARSE_DATA_BUFFER, which only the driver kit declares. A symlink has flags before its names. */
typedef struct {
  DWORD tag;
  WORD length, reserved, target_at, target_size, shown_at, shown_size;
  wchar_t names[MAXIMUM_REPARSE_DATA_BUFFER_SIZE / sizeof(wchar_t)];
} reparse_data;

enum { FLAGS_LENGTH = 2, IS_RELATIVE = 1 };

bool qs_is_link(DWORD attributes, DWORD tag) {
  return attributes & FILE_ATTRIBUTE_REPARSE_POINT &&
         (tag == IO_REPARSE_TAG_SYMLINK || tag == IO_REPARSE_TAG_MOUNT_POINT);
}

bool qs_get_link(qs_arena *arena, HANDLE file, qs_link *link) {
  reparse_data data;
  DWORD size;
  if (!DeviceIoControl(file, FSCTL_GET_REPARSE_POINT, NULL, 0, &data, sizeof data, &size, NULL))
    return false;
  SetLastError(ERROR_NOT_A_REPARSE_POINT);
  if (!qs_is_link(FILE_ATTRIBUTE_REPARSE_POINT, data.tag)) return false;
  link->is_junction = data.tag == IO_REPARSE_TAG_MOUNT_POINT;
  size_t at = data.target_at / sizeof(wchar_t) + (link->is_junction ? 0 : FLAGS_LENGTH);
  size_t length = data.target_size / sizeof(wchar_t);
  bool sound = length > 0 && at + length <= QS_COUNT(data.names);
  link->target = sound ? qs_narrow(arena, data.names + at, (int)length) : "";
  return true;
}

bool qs_set_link(qs_arena *arena, HANDLE file, qs_link link) {
  reparse_data data = {.tag =
                           link.is_junction ? IO_REPARSE_TAG_MOUNT_POINT : IO_REPARSE_TAG_SYMLINK};
  bool absolute = qs_starts_with(link.target, QS_NT_PREFIX);
  const wchar_t *target = qs_wide(arena, link.target);
  size_t at = link.is_junction ? 0 : FLAGS_LENGTH, length = wcslen(target);
  SetLastError(arena->failed ? ERROR_NOT_ENOUGH_MEMORY : ERROR_FILENAME_EXCED_RANGE);
  if (arena->failed || at + 2 * (length + 1) > QS_COUNT(data.names)) return false;

  /* Explorer and `dir` show the second name, which has no prefix before a drive. */
  size_t prefix = sizeof QS_NT_PREFIX - 1;
  size_t hidden = absolute && length > prefix && target[prefix + 1] == L':' ? prefix : 0;
  if (!link.is_junction && !absolute) data.names[0] = IS_RELATIVE;
  data.target_size = (WORD)(length * sizeof *target);
  data.shown_at = (WORD)(data.target_size + sizeof *target);
  data.shown_size = (WORD)((length - hidden) * sizeof *target);
  memcpy(data.names + at, target, data.target_size);
  memcpy(data.names + at + length + 1, target + hidden, data.shown_size);
  DWORD size = (DWORD)(offsetof(reparse_data, names) + (at + 1) * sizeof *target + data.shown_at +
                       data.shown_size);
  data.length = (WORD)(size - offsetof(reparse_data, target_at));
  return DeviceIoControl(file, FSCTL_SET_REPARSE_POINT, &data, size, NULL, 0, &size, NULL);
}
