#include "policy/resolver.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/windows_path.h"

enum { MOST_LINKS = 40, MOST_BYTES_IN_USE = 32 << 20 };

void qs_add_listed(qs_arena *arena, qs_strings *names, qs_listing wanted, const char *name,
                   qs_entry_type type) {
  if (qs_equal(name, ".") || qs_equal(name, "..") || (wanted == QS_LINKS && type != QS_LINK) ||
      (wanted == QS_FOLDERS && type != QS_FOLDER))
    return;
  const char *mark = wanted != QS_MARKED_NAMES ? ""
                     : type == QS_FOLDER       ? "/"
                     : type == QS_LINK         ? "/@"
                                               : "";
  qs_strings_add(arena, names,
                 mark[0] ? qs_arena_format(arena, "%s%s", name, mark) : qs_arena_copy(arena, name));
}

const char *qs_inner_path(const qs_resolver *resolver, const char *path) {
  return path && resolver->disk->windows ? qs_from_windows(resolver->arena, path) : path;
}

const char *qs_outer_path(const qs_resolver *resolver, const char *path) {
  return path && resolver->disk->windows ? qs_to_windows(resolver->arena, path) : path;
}

qs_entry qs_look(qs_resolver *resolver, const char *path) {
  size_t length = strlen(path);
  qs_table_entry *seen = qs_table_find(&resolver->seen, path, length);
  if (seen) return *(qs_entry *)seen->value;
  qs_entry entry = resolver->disk->look(resolver->disk, resolver->arena, path);
  qs_entry *kept = qs_arena_alloc(resolver->arena, sizeof *kept);
  seen = kept ? qs_table_add(resolver->arena, &resolver->seen, path, length) : NULL;
  if (seen) {
    *kept = entry;
    seen->value = kept;
  }
  return entry;
}

qs_resolved qs_resolve(qs_resolver *resolver, const char *absolute_path) {
  qs_arena *arena = resolver->arena;
  qs_resolved result = {.existing = "/"};
  const char *rest = absolute_path + strspn(absolute_path, "/");
  while (*rest && !arena->failed) {
    size_t length = strcspn(rest, "/");
    const char *name = qs_arena_slice(arena, rest, length);
    const char *next = name[0] == '.' ? qs_path_absolute(arena, result.existing, name)
                                      : qs_path_join(arena, result.existing, name);
    qs_entry entry = qs_look(resolver, next);
    if (entry.type == QS_MISSING || (entry.type == QS_LINK && result.links.count == MOST_LINKS)) {
      result.path = qs_path_absolute(arena, result.existing, rest);
      result.missing = next;
      return result;
    }
    rest += length;
    if (entry.real) next = entry.real;
    if (entry.type == QS_LINK) {
      qs_strings_add(arena, &result.links, next);
      if (entry.target[0] == '/') result.existing = "/";
      rest = qs_arena_format(arena, "%s%s", entry.target, rest);
    } else {
      result.existing = next;
    }
    rest += strspn(rest, "/");
  }
  result.path = result.existing;
  result.entry = qs_look(resolver, result.path);
  return result;
}

const char *qs_read_text(qs_resolver *resolver, const char *path) {
  qs_resolved file = qs_resolve(resolver, path);
  /* A command can make many large settings files, which are read inside the app. */
  if (resolver->arena->size > MOST_BYTES_IN_USE) resolver->arena->failed = true;
  if (file.entry.type != QS_FILE || resolver->arena->failed) return NULL;
  return resolver->disk->read(resolver->disk, resolver->arena, file.path);
}

const char *qs_as_spelt(qs_resolver *resolver, const char *path) {
  const char *folder = qs_resolve(resolver, qs_path_parent(resolver->arena, path)).path;
  const char *named = qs_path_absolute(resolver->arena, folder, qs_path_name(path));
  const char *real = qs_look(resolver, named).real;
  return real ? real : named;
}
