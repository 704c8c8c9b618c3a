#include "helper/clean/layer_files.h"

#include "base/text.h"
#include "helper/win32/sweep.h"
#include "os/win32/system.h"
#include "policy/path.h"
#include "policy/windows_path.h"

void qs_lower_priority(void) {
  SetPriorityClass(GetCurrentProcess(), PROCESS_MODE_BACKGROUND_BEGIN);
}

const char *qs_own_path(qs_arena *arena, const char *path) {
  return qs_path_absolute(arena, "/", qs_from_windows(arena, path));
}

/* The roots are the user's alone by inheritance. */
qs_strings qs_list_folders(qs_arena *arena, const char *root) {
  if (qs_real_disk.look(&qs_real_disk, arena, root).type != QS_FOLDER) return (qs_strings){0};
  return qs_real_disk.list(&qs_real_disk, arena, root, QS_FOLDERS);
}

bool qs_session_has_marker(qs_arena *arena, const char *session, const char *marker) {
  if (GetFileAttributesW(qs_long_path(arena, qs_path_join(arena, session, marker))) ==
      INVALID_FILE_ATTRIBUTES)
    return false;
  HANDLE lock = qs_open_entry(qs_path_join(arena, session, "lock"), GENERIC_READ, 0, OPEN_EXISTING);
  bool held = !lock && qs_errno_of(GetLastError()) != qs_errno_of(ERROR_FILE_NOT_FOUND);
  qs_close(&lock);
  return held;
}

/* A FILETIME counts tenths of a microsecond since 1601. */
static int64_t seconds_of(FILETIME time) {
  uint64_t ticks = (uint64_t)time.dwHighDateTime << 32 | time.dwLowDateTime;
  return (int64_t)(ticks / 10000000) - INT64_C(11644473600);
}

/* The file's time is the last use. Only a small, regular file counts. */
static void read_workspace(qs_arena *arena, qs_layer_usage *layer, const char *path) {
  BY_HANDLE_FILE_INFORMATION about;
  qs_buffer text = {0};
  HANDLE file = qs_open_entry(path, GENERIC_READ, QS_SHARE_ALL, OPEN_EXISTING);
  if (file && GetFileInformationByHandle(file, &about) &&
      !(about.dwFileAttributes & (FILE_ATTRIBUTE_DIRECTORY | FILE_ATTRIBUTE_REPARSE_POINT)) &&
      qs_read_all(file, &text, QS_LONGEST_WORKSPACE)) {
    layer->last_used = seconds_of(about.ftLastWriteTime);
    size_t length = text.length - (text.length > 0 && text.data[text.length - 1] == '\n');
    if (length > 0) layer->workspace = qs_arena_slice(arena, text.data, length);
  }
  qs_close(&file);
  qs_buffer_free(&text);
}

/* A listing gives each file's length, which stands for its size on the disk. */
static void measure(qs_layer_usage *layer, const char *folder, int depth) {
  qs_arena arena = {0};
  WIN32_FIND_DATAW found;
  HANDLE search = INVALID_HANDLE_VALUE;
  if (depth < QS_DEEPEST_MEASURED)
    search =
        FindFirstFileExW(qs_long_path(&arena, qs_path_join(&arena, folder, "*")), FindExInfoBasic,
                         &found, FindExSearchNameMatch, NULL, FIND_FIRST_EX_LARGE_FETCH);
  for (bool more = search != INVALID_HANDLE_VALUE; more; more = FindNextFileW(search, &found)) {
    if (found.dwFileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) continue;
    layer->bytes += (uint64_t)found.nFileSizeHigh << 32 | found.nFileSizeLow;
    if (!(found.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY)) continue;
    const char *name = qs_narrow(&arena, found.cFileName, -1);
    const char *below = qs_path_join(&arena, folder, name);
    if (!qs_equal(name, ".") && !qs_equal(name, "..") && !arena.failed)
      measure(layer, below, depth + 1);
  }
  if (search == INVALID_HANDLE_VALUE || arena.failed) layer->partly_measured = true;
  if (search != INVALID_HANDLE_VALUE) FindClose(search);
  qs_arena_free(&arena);
}

void qs_measure_layer(qs_arena *arena, qs_layer_usage *layer) {
  WIN32_FILE_ATTRIBUTE_DATA about;
  const char *path = qs_path_join(arena, layer->root, layer->name);
  if (!GetFileAttributesExW(qs_long_path(arena, path), GetFileExInfoStandard, &about)) return;
  layer->last_used = seconds_of(about.ftLastWriteTime);
  read_workspace(arena, layer, qs_path_join(arena, path, QS_LAYER_WORKSPACE_FILE));
  measure(layer, path, 0);
}

bool qs_rename_layer(qs_arena *arena, const char *root, const char *from, const char *to) {
  return MoveFileExW(qs_long_path(arena, qs_path_join(arena, root, from)),
                     qs_long_path(arena, qs_path_join(arena, root, to)), 0);
}

bool qs_remove_layer(qs_arena *arena, const char *root, const char *name) {
  const char *path = qs_path_join(arena, root, name);
  return !arena->failed && qs_remove_tree(path);
}
