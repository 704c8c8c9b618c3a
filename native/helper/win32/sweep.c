#include "helper/win32/sweep.h"

#include "os/win32/system.h"
#include "policy/path.h"

enum { DEEPEST = 400 };

static bool remove_tree(const char *path, int depth) {
  qs_arena arena = {0};
  const wchar_t *name = qs_long_path(&arena, path);
  DWORD attributes = GetFileAttributesW(name);
  bool folder = attributes & FILE_ATTRIBUTE_DIRECTORY, gone = attributes == INVALID_FILE_ATTRIBUTES;
  if (!gone && folder && !(attributes & FILE_ATTRIBUTE_REPARSE_POINT) && depth < DEEPEST) {
    qs_strings names = qs_real_disk.list(&qs_real_disk, &arena, path, QS_ALL_NAMES);
    for (size_t i = 0; i < names.count; i++) {
      const char *below = qs_path_join(&arena, path, names.items[i]);
      if (!arena.failed) remove_tree(below, depth + 1);
    }
  }
  if (!gone && attributes & FILE_ATTRIBUTE_READONLY)
    SetFileAttributesW(name, FILE_ATTRIBUTE_NORMAL);
  gone = gone || (folder ? RemoveDirectoryW(name) : DeleteFileW(name));
  qs_arena_free(&arena);
  return gone;
}

bool qs_remove_tree(const char *path) {
  return remove_tree(path, 0);
}
