#include "helper/darwin/git_check.h"

#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/text.h"
#include "guard/posix/git_content.h"
#include "guard/posix/lfs_hooks.h"
#include "helper/darwin/apple.h"
#include "os/posix/disk.h"
#include "policy/git_config.h"
#include "policy/path.h"

enum { MOST_ROUNDS = 6 };

#define UNSEEN_RULE                                                                                \
  QS_PROTECTED("unchecked", "this could not be searched for git's hooks and settings")

typedef struct {
  const qs_policy *policy;
  const qs_git_scan *before;
  qs_refusals *refusals;
  qs_arena arena;
  const char *own_folder; /* the git folder of the workspace's own repository */
  const char *held_hooks; /* or NULL */
} checker;

/* ---- Judging ---- */

static const char *content_refusal(checker *c, const char *path, qs_git_role role,
                                   const qs_git_file *was, const qs_buffer *text) {
  qs_arena arena = {0};
  qs_git_view view = {.arena = &arena};
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = &arena};
  const qs_buffer none = {0};
  qs_git_edit edit = {
      .path = path, .role = role, .before = was ? &was->text : &none, .after = text};
  const char *rule = qs_git_edit_refusal(&view, &resolver, c->policy, &edit);
  if (arena.failed || view.error) rule = QS_GIT_SETTINGS_RULE;
  if (rule) rule = qs_arena_copy(&c->arena, rule);
  qs_arena_free(&arena);
  return rule;
}

/* Returns the rule against a file that is new or has changed, or NULL. `was` is the regular file
 * that it replaces, or NULL. */
static const char *refusal_of(checker *c, const char *path, const qs_git_file *was,
                              const qs_git_file *file) {
  const char *name = qs_path_name(path);
  if (file->role == QS_GIT_NOTHING)
    /* Another command's `git init` may be finding out whether the disk has symlinks. */
    return file->origin == QS_BY_PLACE && qs_equal(file->text.data, "testing") && name[0] == 't' &&
                   strlen(name) == 7
               ? NULL
               : QS_GIT_SYMLINK_RULE;
  if (file->role == QS_GIT_HOOKS_FOLDER) return file->type == QS_LINK ? QS_GIT_HOOK_RULE : NULL;
  if (file->role != QS_GIT_HOOK)
    return file->type == QS_FILE ? content_refusal(c, path, file->role, was, &file->text)
                                 : QS_GIT_SETTINGS_RULE;
  if (c->held_hooks && qs_path_within(path, c->held_hooks)) return NULL;
  /* The profile has kept commands from a place that the policy protects. */
  if (file->origin != QS_BY_PLACE && qs_reason_is_protected(qs_may_write(c->policy, path).rule))
    return NULL;
  bool of_lfs = !was && file->type == QS_FILE && qs_is_lfs_hook_name(name) &&
                qs_is_lfs_hook(name, &file->text);
  return of_lfs ? NULL : QS_GIT_HOOK_RULE;
}

/* ---- Mending ---- */

/* A command can lock a file or its folder against a rename. */
static bool force_rename(qs_arena *arena, const char *path, const char *to) {
  const char *folder = qs_path_parent(arena, path);
  qs_state state;
  if (qs_entry_move(path, to, false) == 0) return true;
  qs_unlock(folder);
  qs_unlock(path);
  if (qs_entry_state(folder, &state) != 0 || state.type != QS_FOLDER) return false;
  state.mode |= 0700;
  qs_entry_set_mode(folder, &state);
  return qs_entry_move(path, to, false) == 0;
}

static void put_file(const char *path, const qs_buffer *text, uint32_t mode) {
  qs_file file;
  if (qs_file_open(path, QS_OPEN_NEW, &file) != 0) return;
  if (qs_file_write(file, 0, text->data, text->length) == 0)
    fchmod((int)file, (mode_t)mode);
  else
    qs_entry_remove(path);
  qs_file_close(&file);
}

static void add_quoted(qs_buffer *out, const char *text, size_t length) {
  qs_buffer_add_text(out, "\"");
  for (const char *at = text; at < text + length; at++) {
    if (*at == '"' || *at == '\\' || *at == '\n') qs_buffer_add_text(out, "\\");
    qs_buffer_add(out, *at == '\n' ? "n" : at, 1);
  }
  qs_buffer_add_text(out, "\"");
}

static void add_setting(qs_buffer *out, const qs_git_setting *setting) {
  const char *first = strchr(setting->key, '.'), *last = strrchr(setting->key, '.');
  if (!first) return;
  qs_buffer_add_text(out, "[");
  qs_buffer_add(out, setting->key, (size_t)(first - setting->key));
  if (last > first) {
    qs_buffer_add_text(out, " ");
    add_quoted(out, first + 1, (size_t)(last - first) - 1);
  }
  qs_buffer_add_text(out, "]\n\t");
  qs_buffer_add_text(out, last + 1);
  if (setting->value) {
    qs_buffer_add_text(out, " = ");
    add_quoted(out, setting->value, strlen(setting->value));
  }
  qs_buffer_add_text(out, "\n");
}

/* A new clone would lose its remote along with the one key that a hook manager set. */
static void put_harmless_settings(checker *c, const char *path, const qs_git_file *file) {
  const qs_git_config none = {0};
  qs_git_config all = {0};
  qs_buffer text = {0};
  qs_git_config_parse(&c->arena, file->text.data, file->text.length, &all);
  for (size_t i = 0; i < all.count; i++)
    if (!qs_git_config_unsafe_change(&none, &(qs_git_config){&all.items[i], 1},
                                     &c->policy->harmless_git_keys))
      add_setting(&text, &all.items[i]);
  if (text.length && !text.failed && !content_refusal(c, path, QS_GIT_CONFIG, NULL, &text))
    put_file(path, &text, file->mode | 0600);
  qs_buffer_free(&text);
}

/* A symlink holds nothing to protect, and a folder may be on the way to a rule's path. */
static bool lifts_denial(const qs_policy *policy, const char *path, const char *to) {
  qs_verdict write = qs_may_write(policy, path);
  qs_state state = {0};
  qs_entry_state(path, &state);
  if (state.type == QS_LINK) return false;
  if (state.type == QS_FOLDER && !qs_may_link(policy, path).allowed) return true;
  return (!qs_may_read(policy, path).allowed && qs_may_read(policy, to).allowed) ||
         (!write.allowed && !qs_reason_is_protected(write.rule) &&
          qs_may_write(policy, to).allowed);
}

typedef enum { MOVED, STUCK, DENIED } outcome;

/* Renames the entry unless that would take it from under a deny rule, and adds the violation. */
static outcome move_aside(checker *c, const char *path, const char *rule) {
  uint64_t number = 0;
  qs_buffer target = {0};
  getentropy(&number, sizeof number);
  const char *name = qs_arena_format(
      &c->arena, "%.100s.%012" PRIx64 QS_SET_ASIDE,
      qs_equal(qs_path_name(path), ".git") ? "git" : qs_path_name(path), number >> 16);
  const char *to = qs_path_join(&c->arena, qs_path_parent(&c->arena, path), name);
  outcome result = lifts_denial(c->policy, path, to)   ? DENIED
                   : force_rename(&c->arena, path, to) ? MOVED
                                                       : STUCK;
  /* git would write through a symlink of any name, so only its text is kept. */
  if (result == MOVED && qs_entry_read_link(to, &target) == 0 && qs_entry_remove(to) == 0)
    put_file(to, &target, 0644);
  qs_buffer_free(&target);
  qs_refusals_add(c->refusals, QS_OP_WRITE, path,
                  result == MOVED
                      ? qs_arena_format(&c->arena, "%s (set aside as %s)", rule, name)
                      : qs_arena_format(&c->arena, "%s (it could NOT be set aside)", rule));
  return result;
}

/* Returns false if the file is to stay as it is. */
static bool set_aside(checker *c, const char *path, const qs_git_file *file, const char *rule) {
  const qs_git_file *was = qs_git_scan_at(c->before, path);
  outcome result = move_aside(c, path, rule);
  if (result != MOVED) return result == STUCK;
  if (was && was->type == QS_FILE)
    put_file(path, &was->text, was->mode);
  else if (was && was->type == QS_LINK)
    qs_entry_make_link(path, was->text.data);
  else if (file->role == QS_GIT_CONFIG && file->type == QS_FILE)
    put_harmless_settings(c, path, file);
  return true;
}

/* A folder that has only now got the shape of a repository may be the user's, with a "hooks" or a
 * "config" that has nothing to do with git. So it loses the shape, and keeps its files. Returns
 * whether `folder` is such a one, and is a repository no more. */
static bool take_new_shape(checker *c, const char *folder, const char *rule) {
  static const char *const names[] = {"HEAD", "worktrees"};
  qs_git_view view = {.arena = &c->arena};
  const qs_git_file *hooks = qs_git_scan_at(c->before, qs_path_join(&c->arena, folder, "hooks"));
  if (hooks && hooks->role == QS_GIT_HOOKS_FOLDER) return false;
  for (size_t i = 0; i < QS_COUNT(names) && qs_is_git_folder(&view, folder); i++)
    if (qs_git_view_has(&view, folder, names[i]))
      move_aside(c, qs_path_join(&c->arena, folder, names[i]), rule);
  return !qs_is_git_folder(&view, folder) && !view.error;
}

/* Returns whether it found anything to set aside. */
static bool check_files(checker *c, const qs_git_scan *now, qs_git_origin origin) {
  bool found = false;
  for (const qs_table_entry *entry = now->files.first; entry; entry = entry->next) {
    const qs_git_file *file = entry->value, *was = qs_git_scan_at(c->before, entry->key);
    if (file->origin != origin || qs_git_unchanged(c->before, now, entry->key)) continue;
    if (file->role == QS_GIT_NOTHING && file->type == QS_FOLDER) {
      qs_refusals_add(c->refusals, QS_OP_WRITE, entry->key, UNSEEN_RULE);
      continue;
    }
    const char *rule = refusal_of(c, entry->key, was && was->type == QS_FILE ? was : NULL, file);
    if (rule && ((file->bare && take_new_shape(c, file->bare, rule)) ||
                 set_aside(c, entry->key, file, rule)))
      found = true;
  }
  return found;
}

/* Other repositories can be deleted whatever they hold. This one keeps the user's settings. */
static void keep_own_settings(checker *c) {
  const char *path = qs_path_join(&c->arena, c->own_folder, "config");
  const qs_git_file *was = qs_git_scan_at(c->before, path);
  qs_state state;
  if (!was || was->type != QS_FILE || qs_entry_state(path, &state) != 0 ||
      state.type != QS_MISSING || qs_entry_state(c->own_folder, &state) != 0 ||
      state.type != QS_FOLDER)
    return;
  const char *rule = content_refusal(c, path, QS_GIT_CONFIG, was, &(qs_buffer){0});
  if (!rule) return;
  put_file(path, &was->text, was->mode);
  qs_refusals_add(c->refusals, QS_OP_WRITE, path, rule);
}

bool qs_check_git_files(const qs_policy *policy, bool hooks_held, const qs_git_scan *before,
                        qs_git_scan *now, qs_refusals *refusals) {
  checker c = {.policy = policy, .before = before, .refusals = refusals};
  c.own_folder = policy->linked_repository[0] ? policy->linked_repository
                                              : qs_path_join(&c.arena, policy->workspace, ".git");
  const char *hooks = qs_path_join(&c.arena, c.own_folder, "hooks");
  keep_own_settings(&c);
  bool whole = false;
  for (int round = 0; round < MOST_ROUNDS && !whole; round++) {
    qs_git_scan_free(now);
    bool seen = qs_scan_git_files(policy, SIZE_MAX, before, now);
    c.held_hooks = hooks_held && qs_git_unchanged(before, now, hooks) ? hooks : NULL;
    /* What settings name counts only once they have passed, or they could name the user's files. */
    whole = !check_files(&c, now, QS_BY_PLACE) && !check_files(&c, now, QS_BY_SETTINGS) && seen;
  }
  if (!whole) qs_refusals_add(refusals, QS_OP_WRITE, policy->workspace, UNSEEN_RULE);
  qs_arena_free(&c.arena);
  return whole;
}
