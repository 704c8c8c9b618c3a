/* git's files are asked for by name and not picked from a listing, because the disk takes many
 * spellings for one name. */
#include "helper/darwin/git_scan.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "guard/posix/git_content.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"

enum { MOST_CHECKED_BYTES = 1 << 20, MOST_BYTES_IN_ALL = 128 << 20 };

typedef struct {
  const qs_policy *policy;
  const qs_git_scan *before;
  qs_git_scan *scan;
  size_t folders_left, bytes;
  bool too_large;
  const char *bare; /* for the files that are added now */
  qs_strings work_trees, git_folders;
} scanner;

void qs_git_scan_add(qs_git_scan *scan, const char *path, qs_git_file file) {
  const qs_table_entry *known = qs_table_find(&scan->files, path, strlen(path));
  if (known) {
    qs_git_file *first = known->value;
    if (file.origin < first->origin) first->origin = file.origin;
    return;
  }
  qs_git_file *copy = qs_arena_alloc(&scan->arena, sizeof *copy);
  char *text = qs_arena_alloc(&scan->arena, file.text.length + 1);
  qs_table_entry *entry =
      copy && text ? qs_table_add(&scan->arena, &scan->files, path, strlen(path)) : NULL;
  if (!entry) return;
  if (file.text.length) memcpy(text, file.text.data, file.text.length);
  text[file.text.length] = '\0';
  *copy = file;
  copy->text = (qs_buffer){.data = text, .length = file.text.length};
  entry->value = copy;
}

const qs_git_file *qs_git_scan_at(const qs_git_scan *scan, const char *path) {
  const qs_table_entry *entry = qs_table_find(&scan->files, path, strlen(path));
  return entry ? entry->value : NULL;
}

bool qs_git_unchanged(const qs_git_scan *before, const qs_git_scan *now, const char *path) {
  const qs_git_file *was = qs_git_scan_at(before, path), *file = qs_git_scan_at(now, path);
  return was && file && was->type == file->type && (was->mode & 0100) == (file->mode & 0100) &&
         qs_buffer_equal(&was->text, &file->text);
}

static void add_unseen(scanner *s, const char *path) {
  qs_git_scan_add(s->scan, path, (qs_git_file){.type = QS_FOLDER});
}

/* ---- Folders ---- */

typedef struct {
  qs_strings folders, links, others;
  bool has_dot_git, may_be_git;
} listing;

/* git can use a folder that cannot be listed, so a command could hide a repository in one. */
static void open_up(qs_git_scan *scan, const char *path) {
  qs_state state;
  qs_opened_folder *folder = qs_arena_alloc(&scan->arena, sizeof *folder);
  if (!folder || qs_entry_state(path, &state) != 0 || state.type != QS_FOLDER) return;
  *folder = (qs_opened_folder){qs_arena_copy(&scan->arena, path), state, scan->opened};
  state.mode |= 0500;
  if (state.mode != folder->was.mode && qs_entry_set_mode(path, &state) == 0) scan->opened = folder;
}

static DIR *open_folder(qs_git_scan *scan, const char *path) {
  struct stat status;
  int fd = qs_open_real(path, O_RDONLY | O_DIRECTORY);
  if (fd < 0 ? errno == EACCES : fstat(fd, &status) == 0 && !(status.st_mode & S_IXUSR)) {
    qs_close(&fd);
    open_up(scan, path);
    fd = qs_open_real(path, O_RDONLY | O_DIRECTORY);
  }
  DIR *folder = fd < 0 ? NULL : fdopendir(fd);
  if (!folder) qs_close(&fd);
  return folder;
}

static unsigned type_of(DIR *folder, const struct dirent *entry) {
  struct stat status;
  if (entry->d_type != DT_UNKNOWN) return entry->d_type;
  if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0) return DT_DIR;
  return S_ISDIR(status.st_mode) ? DT_DIR : S_ISLNK(status.st_mode) ? DT_LNK : DT_REG;
}

/* The disk takes some letters outside ASCII for "s", "k" and "fi". */
static bool may_matter(const char *name) {
  for (const char *at = name; *at; at++)
    if (*at & 0x80) return true;
  return qs_git_name_matters(name);
}

/* Gives whole paths, and those of plain files only with `all`. It asks for no entry's status, which
 * would take most of the time. */
static listing list(scanner *s, qs_arena *arena, const char *path, bool all) {
  listing found = {0};
  s->too_large = s->too_large || s->folders_left-- == 0;
  if (s->too_large) return found;
  DIR *folder = open_folder(s->scan, path);
  if (!folder) {
    if (errno != ENOENT && errno != ENOTDIR && errno != ELOOP) add_unseen(s, path);
    return found;
  }
  for (const struct dirent *entry; (errno = 0, entry = readdir(folder)) != NULL;) {
    const char *name = entry->d_name;
    if (qs_equal(name, ".") || qs_equal(name, "..")) continue;
    unsigned type = type_of(folder, entry);
    found.has_dot_git = found.has_dot_git || qs_equal_fold(name, ".git");
    found.may_be_git = found.may_be_git || may_matter(name);
    qs_strings *kind = type == DT_DIR ? &found.folders : type == DT_LNK ? &found.links : NULL;
    if (kind || all)
      qs_strings_add(arena, kind ? kind : &found.others, qs_path_join(arena, path, name));
  }
  if (errno) add_unseen(s, path);
  closedir(folder);
  return found;
}

/* ---- Files ---- */

static bool read_file(scanner *s, const char *path, qs_buffer *text) {
  qs_file file = QS_NO_FILE;
  bool read = s->bytes < MOST_BYTES_IN_ALL && qs_file_open(path, QS_OPEN_READ, &file) == 0 &&
              qs_read_all((int)file, text, MOST_CHECKED_BYTES);
  qs_file_close(&file);
  if (read) s->bytes += text->length;
  return read;
}

/* Adds the entry at `path`, and returns its type. Only a hooks folder is added if it is a folder or
 * is missing. */
static qs_entry_type add_entry(scanner *s, const char *path, qs_git_role role,
                               qs_git_origin origin) {
  qs_state state = {0};
  if (qs_entry_state(path, &state) != 0) add_unseen(s, path);
  qs_git_file file = {role, state.type, state.mode & 0777, origin, {0}, s->bare};
  if (state.type == QS_MISSING || state.type == QS_FOLDER) {
    if (role != QS_GIT_HOOKS_FOLDER) return state.type;
    qs_buffer_add(&file.text, &state.inode, sizeof state.inode);
  } else if (state.type == QS_LINK ? qs_entry_read_link(path, &file.text) != 0
                                   : state.type != QS_FILE || !read_file(s, path, &file.text)) {
    file.type = QS_SPECIAL;
    qs_buffer_free(&file.text);
    qs_buffer_add_text(&file.text, qs_arena_format(&s->scan->arena, "%" PRIu64 " %" PRIu64,
                                                   state.inode, state.changed_ns));
  }
  if (file.text.failed) s->scan->arena.failed = true;
  qs_git_scan_add(s->scan, path, file);
  qs_buffer_free(&file.text);
  return state.type;
}

static void add_hooks(scanner *s, qs_arena *arena, const char *path, qs_git_origin origin) {
  if (qs_ends_with(path, ".sample") || qs_ends_with(path, QS_SET_ASIDE) ||
      add_entry(s, path, QS_GIT_HOOK, origin) != QS_FOLDER)
    return;
  listing found = list(s, arena, path, true);
  const qs_strings *lists[] = {&found.folders, &found.links, &found.others};
  for (size_t n = 0; n < QS_COUNT(lists); n++)
    for (size_t i = 0; i < lists[n]->count; i++) add_hooks(s, arena, lists[n]->items[i], origin);
}

static void add_git_folder(scanner *s, qs_arena *arena, const char *folder) {
  const char *hooks = qs_path_join(arena, folder, "hooks");
  add_entry(s, qs_path_join(arena, folder, "config"), QS_GIT_CONFIG, QS_BY_PLACE);
  add_entry(s, qs_path_join(arena, folder, "config.worktree"), QS_GIT_CONFIG, QS_BY_PLACE);
  add_entry(s, qs_path_join(arena, folder, "commondir"), QS_GIT_COMMONDIR, QS_BY_PLACE);
  if (add_entry(s, hooks, QS_GIT_HOOKS_FOLDER, QS_BY_PLACE) == QS_FOLDER)
    add_hooks(s, arena, hooks, QS_BY_PLACE);
}

static void scan_folder(scanner *s, const char *path, bool in_git) {
  qs_arena arena = {0};
  qs_git_view view = {.arena = &arena};
  const char *outer = s->bare;
  bool is_dot_git = qs_equal_fold(qs_path_name(path), ".git");
  listing found = list(s, &arena, path, false);
  if (found.has_dot_git) {
    s->bare = NULL;
    add_entry(s, qs_path_join(&arena, path, ".git"), QS_GIT_POINTER, QS_BY_PLACE);
    qs_strings_add(&s->scan->arena, &s->work_trees, qs_arena_copy(&s->scan->arena, path));
    s->bare = outer;
  }
  if ((found.may_be_git || is_dot_git) && qs_is_git_folder(&view, path)) {
    const char *folder = qs_arena_copy(&s->scan->arena, path);
    qs_strings_add(&s->scan->arena, &s->git_folders, folder);
    s->bare = in_git || is_dot_git ? NULL : folder;
    in_git = true;
    add_git_folder(s, &arena, path);
  }
  for (size_t i = 0; in_git && i < found.links.count; i++)
    if (qs_git_folder_above(&view, found.links.items[i]))
      add_entry(s, found.links.items[i], QS_GIT_NOTHING, QS_BY_PLACE);
  if (view.error) add_unseen(s, path);
  for (size_t i = 0; i < found.folders.count; i++) scan_folder(s, found.folders.items[i], in_git);
  s->bare = outer;
  s->scan->arena.failed = s->scan->arena.failed || arena.failed;
  qs_arena_free(&arena);
}

/* ---- What the settings name ---- */

/* Adds the symlinks on the way to each path, and with the role of a hook all that is there. */
static void add_named(scanner *s, qs_resolver *resolver, const qs_strings *paths,
                      qs_git_role role) {
  for (size_t i = 0; i < paths->count; i++) {
    qs_resolved place = qs_resolve(resolver, paths->items[i]);
    qs_git_origin origin = QS_BY_SETTINGS;
    for (size_t n = 0; n < place.links.count; n++) {
      const char *link = place.links.items[n];
      if (!qs_in_project(s->policy, link)) continue;
      add_entry(s, link, role, origin);
      if (!qs_git_unchanged(s->before, s->scan, link)) origin = QS_BEHIND_NEW_LINK;
    }
    if (role == QS_GIT_HOOK && qs_in_project(s->policy, place.path))
      add_hooks(s, resolver->arena, place.path, origin);
  }
}

/* `folder` is a work tree or a git folder. */
static void add_places(scanner *s, const char *folder, bool is_work_tree) {
  qs_arena arena = {0};
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = &arena};
  qs_git_places places = {0};
  const char *own = is_work_tree ? qs_git_folder_of(&resolver, folder) : folder;
  if (!is_work_tree || own)
    qs_git_add_repository(&resolver, s->policy->home, is_work_tree ? folder : NULL, own, &places);
  if (is_work_tree) qs_strings_add(&arena, &places.routes, qs_path_join(&arena, folder, ".git"));
  add_named(s, &resolver, &places.hooks, QS_GIT_HOOK);
  add_named(s, &resolver, &places.settings, QS_GIT_HOOK);
  add_named(s, &resolver, &places.routes, QS_GIT_NOTHING);
  if (arena.failed) add_unseen(s, folder);
  qs_arena_free(&arena);
}

bool qs_scan_git_files(const qs_policy *policy, size_t most_folders, const qs_git_scan *before,
                       qs_git_scan *scan) {
  scanner s = {.policy = policy, .before = before, .scan = scan, .folders_left = most_folders};
  scan_folder(&s, policy->workspace, false);
  if (policy->linked_repository[0]) scan_folder(&s, policy->linked_repository, false);
  for (size_t i = 0; i < s.work_trees.count; i++) add_places(&s, s.work_trees.items[i], true);
  for (size_t i = 0; i < s.git_folders.count; i++) add_places(&s, s.git_folders.items[i], false);
  return !s.too_large && !scan->arena.failed;
}

void qs_git_scan_free(qs_git_scan *scan) {
  /* The deepest comes first, while the way to it is still open. */
  for (const qs_opened_folder *folder = scan->opened; folder; folder = folder->earlier)
    qs_entry_set_mode(folder->path, &folder->was);
  qs_arena_free(&scan->arena);
  *scan = (qs_git_scan){0};
}
