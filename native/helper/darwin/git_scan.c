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

enum { MOST_CHECKED_BYTES = 1 << 20 };

typedef struct {
  const qs_policy *policy;
  qs_git_scan *scan;
  size_t folders_left;
  bool too_large;
  qs_strings work_trees, git_folders;
} scanner;

void qs_git_scan_add(qs_git_scan *scan, const char *path, qs_git_file file) {
  if (qs_git_scan_at(scan, path)) return;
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

static bool read_file(const char *path, qs_buffer *text) {
  qs_file file;
  bool read = qs_file_open(path, QS_OPEN_READ, &file) == 0 &&
              qs_read_all((int)file, text, MOST_CHECKED_BYTES);
  qs_file_close(&file);
  return read;
}

/* Adds the entry at `path` unless it is a folder, and returns its type. */
static qs_entry_type add_entry(scanner *s, const char *path, qs_git_role role, bool named) {
  qs_state state = {0};
  if (qs_entry_state(path, &state) != 0) add_unseen(s, path);
  if (state.type == QS_MISSING || state.type == QS_FOLDER) return state.type;
  qs_git_file file = {role, state.type, state.mode & 0777, named, {0}};
  if (state.type == QS_LINK ? qs_entry_read_link(path, &file.text) != 0
                            : state.type != QS_FILE || !read_file(path, &file.text)) {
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

static void add_hooks(scanner *s, qs_arena *arena, const char *path, bool named) {
  if (qs_ends_with(path, ".sample") || qs_ends_with(path, QS_SET_ASIDE) ||
      add_entry(s, path, QS_GIT_HOOK, named) != QS_FOLDER)
    return;
  listing found = list(s, arena, path, true);
  const qs_strings *lists[] = {&found.folders, &found.links, &found.others};
  for (size_t n = 0; n < QS_COUNT(lists); n++)
    for (size_t i = 0; i < lists[n]->count; i++) add_hooks(s, arena, lists[n]->items[i], named);
}

static void add_git_folder(scanner *s, qs_arena *arena, const char *folder) {
  const char *hooks = qs_path_join(arena, folder, "hooks");
  add_entry(s, qs_path_join(arena, folder, "config"), QS_GIT_CONFIG, false);
  add_entry(s, qs_path_join(arena, folder, "config.worktree"), QS_GIT_CONFIG, false);
  add_entry(s, qs_path_join(arena, folder, "commondir"), QS_GIT_COMMONDIR, false);
  if (add_entry(s, hooks, QS_GIT_HOOKS_FOLDER, false) == QS_FOLDER) {
    qs_git_scan_add(s->scan, hooks, (qs_git_file){.role = QS_GIT_HOOKS_FOLDER, .type = QS_FOLDER});
    add_hooks(s, arena, hooks, false);
  }
  qs_strings_add(&s->scan->arena, &s->git_folders, qs_arena_copy(&s->scan->arena, folder));
}

static void scan_folder(scanner *s, const char *path, bool in_git) {
  qs_arena arena = {0};
  qs_git_view view = {.arena = &arena};
  listing found = list(s, &arena, path, false);
  if (found.has_dot_git) {
    add_entry(s, qs_path_join(&arena, path, ".git"), QS_GIT_POINTER, false);
    qs_strings_add(&s->scan->arena, &s->work_trees, qs_arena_copy(&s->scan->arena, path));
  }
  if ((found.may_be_git || qs_equal_fold(qs_path_name(path), ".git")) &&
      qs_is_git_folder(&view, path)) {
    in_git = true;
    add_git_folder(s, &arena, path);
  }
  for (size_t i = 0; in_git && i < found.links.count; i++) {
    const char *link = found.links.items[i];
    if (!qs_ends_with(link, QS_SET_ASIDE) && qs_git_folder_above(&view, link))
      add_entry(s, link, QS_GIT_NOTHING, false);
  }
  if (view.error) add_unseen(s, path);
  for (size_t i = 0; i < found.folders.count; i++) scan_folder(s, found.folders.items[i], in_git);
  s->scan->arena.failed = s->scan->arena.failed || arena.failed;
  qs_arena_free(&arena);
}

/* ---- What the settings name ---- */

static void add_named(scanner *s, qs_resolver *resolver, const qs_strings *paths) {
  for (size_t i = 0; i < paths->count; i++) {
    qs_resolved place = qs_resolve(resolver, paths->items[i]);
    qs_strings_add(resolver->arena, &place.links, place.path);
    for (size_t n = 0; n < place.links.count; n++)
      if (qs_in_project(s->policy, place.links.items[n]))
        add_hooks(s, resolver->arena, place.links.items[n], true);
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
  add_named(s, &resolver, &places.hooks);
  add_named(s, &resolver, &places.settings);
  if (arena.failed) add_unseen(s, folder);
  qs_arena_free(&arena);
}

bool qs_scan_git_files(const qs_policy *policy, size_t most_folders, qs_git_scan *scan) {
  scanner s = {.policy = policy, .scan = scan, .folders_left = most_folders};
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
