/* Brings a layer's tree up to date: the copies of the user's settings, and the symlinks. After a
 * failure here a command lacks a setting or a cached package, but no rule is weakened. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backends/folders.h"
#include "base/text.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "os/posix/layer_tree.h"
#include "policy/path.h"

enum {
  DEEPEST = 32,
  MOST_LISTED_BYTES = 1 << 22,
  MOST_TOP_ENTRIES = 1000,
  MOST_COPIED_BYTES = 1 << 20
};

static int open_folder_of(qs_arena *arena, int tree, const char *name) {
  return qs_make_way(tree, qs_path_parent(arena, qs_path_join(arena, "/", name)) + 1);
}

static bool is_in_place(int folder, const char *name, const qs_layer_entry *entry) {
  if (entry->is_link) return qs_links_to(folder, name, entry->text);
  qs_buffer text = {0};
  struct stat status;
  int fd = openat(folder, name, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
  bool same = fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
              status.st_mode & S_IRUSR && qs_read_all(fd, &text, strlen(entry->text)) &&
              text.length == strlen(entry->text) &&
              (text.length == 0 || qs_equal(text.data, entry->text));
  qs_close(&fd);
  qs_buffer_free(&text);
  return same;
}

/* A file takes another's place in one step, since a command may be reading it. */
static bool put_entry(int folder, const char *name, const qs_layer_entry *entry) {
  size_t length = strlen(entry->text);
  if (!entry->is_link && qs_replace_file(folder, name, entry->text, length, NULL)) return true;
  qs_free_name(folder, name);
  return entry->is_link ? symlinkat(entry->text, folder, name) == 0
                        : qs_replace_file(folder, name, entry->text, length, NULL);
}

/* The entry is also looked at through the resolver. A command that changes it then has the policy
 * compiled again, and so the entry is put back before the next command. */
static void keep_entry(qs_resolver *resolver, const qs_layer *layer, int tree,
                       const qs_layer_entry *entry) {
  qs_arena *arena = resolver->arena;
  const char *name = qs_path_name(entry->name),
             *path = qs_path_join(arena, layer->tree, entry->name);
  int folder = open_folder_of(arena, tree, entry->name);
  if (folder >= 0 && !arena->failed && !is_in_place(folder, name, entry))
    put_entry(folder, name, entry);
  qs_close(&folder);
  if (qs_look(resolver, qs_as_spelt(resolver, path)).type == QS_FILE) qs_read_text(resolver, path);
}

static bool is_wanted(const qs_layer *layer, const char *name) {
  for (size_t i = 0; i < layer->entry_count; i++)
    if (qs_equal(layer->entries[i].name, name)) return true;
  return false;
}

/* A file beside the tree lists the entries that the host put in it, each followed by a NUL. Those
 * that are no longer wanted go: the user may have deleted a settings file. */
static void remove_unwanted(qs_arena *arena, const qs_layer *layer, int root, int tree) {
  const char *list = qs_arena_format(arena, "%s.entries", qs_path_name(layer->tree));
  qs_buffer before = {0}, now = {0};
  int fd = openat(root, list, O_RDONLY | O_CLOEXEC);
  if (fd >= 0) qs_read_all(fd, &before, MOST_LISTED_BYTES);
  qs_close(&fd);
  for (size_t at = 0; at < before.length; at += strlen(before.data + at) + 1) {
    const char *name = before.data + at;
    int folder = is_wanted(layer, name) ? -1 : open_folder_of(arena, tree, name);
    if (folder >= 0) unlinkat(folder, qs_path_name(name), 0);
    qs_close(&folder);
  }
  for (size_t i = 0; i < layer->entry_count; i++)
    qs_buffer_add(&now, layer->entries[i].name, strlen(layer->entries[i].name) + 1);
  if (!now.failed && !qs_buffer_equal(&before, &now))
    qs_replace_file(root, list, now.data, now.length, NULL);
  qs_buffer_free(&before);
  qs_buffer_free(&now);
}

/* Has the folders that the broker unfolded show what the user's cache has gained and lost since the
 * time `since`. Takes over `folder`. */
static void refresh_links(int folder, qs_buffer *cache, time_t since, int depth) {
  struct stat users, ours;
  if (folder < 0 || cache->failed || depth == DEEPEST || lstat(cache->data, &users) != 0 ||
      !S_ISDIR(users.st_mode) || fstat(folder, &ours) != 0) {
    qs_close(&folder);
    return;
  }
  if (depth == 0 || users.st_ctime >= since) {
    qs_drop_outdated(folder, cache->data);
    qs_link_cache_entries(folder, cache->data);
  }
  /* Most file systems give a folder with no folders in it two links. */
  DIR *entries = ours.st_nlink == 2 ? NULL : fdopendir(folder);
  if (!entries) qs_close(&folder);
  size_t length = cache->length;
  for (const struct dirent *entry; entries && (entry = readdir(entries)) != NULL;) {
    const char *name = entry->d_name;
    if (entry->d_type == DT_LNK || entry->d_type == DT_REG || qs_equal(name, ".") ||
        qs_equal(name, ".."))
      continue;
    qs_buffer_add_text(cache, "/");
    qs_buffer_add_text(cache, name);
    refresh_links(openat(folder, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), cache,
                  since, depth + 1);
    qs_buffer_truncate(cache, length);
  }
  if (entries) closedir(entries);
}

/* The files at a cache's top are its locks and databases. SQLite would follow a symlink itself, and
 * then write by the user's path, so these are copied. */
static void copy_top_files(qs_arena *arena, const qs_policy *policy, int folder,
                           const char *cache) {
  qs_strings names = qs_real_disk.list(&qs_real_disk, arena, cache, QS_MARKED_NAMES);
  qs_drop_outdated(folder, cache);
  for (size_t i = 0; i < names.count && names.count <= MOST_TOP_ENTRIES; i++) {
    const char *name = names.items[i], *path = qs_path_join(arena, cache, name);
    qs_buffer bytes = {0};
    struct stat status;
    if (strchr(name, '/') || fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) == 0 ||
        !qs_may_read(policy, path).allowed)
      continue;
    int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW | O_CLOEXEC);
    if (fd >= 0 && qs_read_all(fd, &bytes, MOST_COPIED_BYTES))
      qs_replace_file(folder, name, bytes.data, bytes.length, NULL);
    qs_close(&fd);
    qs_buffer_free(&bytes);
  }
}

static void link_caches(qs_arena *arena, const qs_compiled *compiled, int root, int tree) {
  const qs_layer *layer = &compiled->layer;
  const char *stamp = qs_arena_format(arena, "%s.linked", qs_path_name(layer->tree));
  struct stat last = {0};
  fstatat(root, stamp, &last, 0);
  qs_replace_file(root, stamp, "", 0, NULL);
  for (const qs_layer_folder *f = layer->folders; f < layer->folders + layer->folder_count; f++) {
    qs_buffer cache = {0};
    qs_buffer_add_text(&cache, f->cache);
    int folder = qs_make_way(tree, f->name);
    copy_top_files(arena, &compiled->policy, folder, f->cache);
    refresh_links(folder, &cache, last.st_mtime, 0);
    qs_buffer_free(&cache);
  }
}

bool qs_prepare_layer(qs_resolver *resolver, const qs_compiled *compiled, qs_error *err) {
  const qs_layer *layer = &compiled->layer;
  qs_arena *arena = resolver->arena;
  if (!layer->root) return true;
  if (arena->failed) return qs_fail_memory(err);
  int root = open(layer->root, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  int birth = openat(root, QS_LAYER_BIRTH_FILE, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  qs_close(&birth);
  bool is_new = mkdirat(root, qs_path_name(layer->tree), S_IRWXU) == 0;
  int tree = root < 0 ? -1 : qs_make_way(root, qs_path_name(layer->tree));
  if (tree < 0) {
    qs_close(&root);
    return qs_fail_errno(err, "could not make %s", layer->tree);
  }
  for (size_t i = 0; is_new && i < layer->named_folders.count; i++) {
    int folder = qs_make_way(tree, layer->named_folders.items[i]);
    qs_close(&folder);
  }
  remove_unwanted(arena, layer, root, tree);
  for (size_t i = 0; i < layer->entry_count; i++)
    keep_entry(resolver, layer, tree, &layer->entries[i]);
  if (layer->kind == QS_LAYER_LINKED && layer->folder_count > 0)
    link_caches(arena, compiled, root, tree);
  qs_close(&tree);
  qs_close(&root);
  return true;
}
