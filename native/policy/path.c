#include "policy/path.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

/* What a path becomes once its arena has failed, since its parts may be wrong by then. No system
 * takes a name this long, so nothing can be done to it. The rules treat it as they do "/". */
#define SIXTY_FOUR "out-of-memory---out-of-memory---out-of-memory---out-of-memory---"
static const char lost[] = "/" SIXTY_FOUR SIXTY_FOUR SIXTY_FOUR SIXTY_FOUR "/lost";

const char *qs_path_below(const char *path, const char *folder, bool fold) {
  if (folder[0] == '/' && !folder[1]) return path[0] == '/' ? path + 1 : NULL;
  for (; *folder; path++, folder++)
    if (*path != *folder && !(fold && qs_lower(*path) == qs_lower(*folder))) return NULL;
  return *path == '/' ? path + 1 : *path ? NULL : path;
}

bool qs_path_within(const char *path, const char *folder) {
  return qs_path_below(path, folder, false) != NULL;
}

bool qs_path_within_any(const char *path, const qs_strings *folders) {
  for (size_t i = 0; i < folders->count; i++)
    if (qs_path_within(path, folders->items[i])) return true;
  return false;
}

const char *qs_path_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

const char *qs_path_parent(qs_arena *arena, const char *path) {
  size_t length = (size_t)(qs_path_name(path) - path);
  return length <= 1 ? "/" : qs_arena_slice(arena, path, length - 1);
}

const char *qs_path_join(qs_arena *arena, const char *folder, const char *rest) {
  size_t head = qs_equal(folder, "/") ? 0 : strlen(folder), tail = strlen(rest);
  if (tail == 0) return folder;
  char *path = qs_arena_alloc(arena, head + tail + 2);
  if (arena->failed) return lost;
  memcpy(path, folder, head + 1);
  path[head] = '/';
  memcpy(path + head + 1, rest, tail + 1);
  return path;
}

const char *qs_path_absolute(qs_arena *arena, const char *base, const char *path) {
  if (path[0] != '/') path = qs_path_join(arena, base, path);
  char *clean = qs_arena_alloc(arena, strlen(path) + 2);
  if (arena->failed) return lost;
  size_t used = 0;
  while (*path) {
    size_t length = strcspn(path, "/");
    if (length == 2 && path[0] == '.' && path[1] == '.') {
      while (used > 0 && clean[--used] != '/') continue;
    } else if (length > 1 || (length == 1 && path[0] != '.')) {
      clean[used++] = '/';
      memcpy(clean + used, path, length);
      used += length;
    }
    path += length + (path[length] == '/');
  }
  clean[used] = '\0';
  return used ? clean : "/";
}

const char *qs_layer_name(qs_arena *arena, const char *workspace) {
  char name[25];
  snprintf(name, sizeof name, "%s", qs_path_name(workspace));
  for (char *c = name; *c; c++)
    if (!(qs_lower(*c) >= 'a' && qs_lower(*c) <= 'z') && !(*c >= '0' && *c <= '9')) *c = '_';
  return qs_arena_format(arena, "%s.%016llx", name,
                         (unsigned long long)qs_hash(workspace, strlen(workspace)));
}

#define TEMPORARY_PREFIX ".qiming-"

void qs_temporary_name(char name[QS_TEMPORARY_NAME_BYTES], uint64_t unique) {
  snprintf(name, QS_TEMPORARY_NAME_BYTES, TEMPORARY_PREFIX "%016llx", (unsigned long long)unique);
}

bool qs_is_temporary_name(const char *name) {
  return qs_starts_with(name, TEMPORARY_PREFIX) && strlen(name) == QS_TEMPORARY_NAME_BYTES - 1;
}
