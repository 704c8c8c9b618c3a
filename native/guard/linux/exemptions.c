#include "guard/linux/exemptions.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/text.h"
#include "os/posix/disk.h"
#include "os/posix/io.h"
#include "policy/path.h"
#include "policy/view.h"

#define MOVED_IN_RULE                                                                              \
  QS_PROTECTED("on-the-way", "denyWrite is relaxed in a repository that this session made, so "    \
                             "nothing older can be moved into it; copy it instead")
#define MOVED_OVER_RULE                                                                            \
  QS_PROTECTED("on-the-way", "denyWrite is relaxed in a repository that this session made, so it " \
                             "cannot take the place of an older folder")

typedef enum {
  /* About an entry, wherever it moves: */
  MADE,       /* the session made it */
  MIXED,      /* something older was moved into this folder, or below it */
  REPOSITORY, /* this folder had a repository that the session made */
  /* About a path: */
  STOOD, /* something older stood here */
  PLACED /* the session put a manifest here, where no older one had stood */
} fact_kind;

/* The time of birth tells an entry from an earlier one with the same inode number. */
typedef struct {
  uint64_t device, inode, born_ns;
} identity;

typedef struct {
  bool absent;
  int error;       /* why it could not be looked at, or 0 */
  mode_t type;     /* 0 if it is absent, or could not be looked at */
  bool identified; /* false too where the file system keeps no time of birth */
  identity id;
} entry;

static const char *const manifests[] = {"go.mod", "composer.json"};

static entry not_found(void) {
  bool absent = errno == ENOENT || errno == ENOTDIR;
  return (entry){.absent = absent, .error = absent ? 0 : errno};
}

static entry look_at(int folder, const char *name) {
  struct statx status;
  if (statx(folder, name, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH, STATX_TYPE | STATX_INO | STATX_BTIME,
            &status) != 0)
    return not_found();
  uint64_t born_ns = (uint64_t)status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec;
  return (entry){
      .type = status.stx_mode & S_IFMT,
      .identified = status.stx_mask & STATX_BTIME && born_ns != 0,
      .id = {(uint64_t)status.stx_dev_major << 32 | status.stx_dev_minor, status.stx_ino, born_ns}};
}

static entry look(const char *path) {
  entry found = look_at(AT_FDCWD, path);
  if (found.type || errno != ENAMETOOLONG) return found;
  int fd = qs_open_path(path, O_PATH | O_NOFOLLOW);
  found = fd < 0 ? not_found() : look_at(fd, "");
  qs_close(&fd);
  return found;
}

/* A closed folder is no failure, since it only shows that what is in it is not known to be new. */
static entry noting_error(const qs_exemptions *e, entry found) {
  if (e->error && found.error && found.error != EACCES) *e->error = found.error;
  return found;
}

static qs_fact about_entry(fact_kind kind, const entry *subject) {
  return (qs_fact){kind, &subject->id, sizeof subject->id, false};
}

static qs_fact about_path(const qs_exemptions *e, fact_kind kind, const char *path) {
  return (qs_fact){kind, path, strlen(path), e->policy->ignore_case};
}

static bool is_made(const qs_exemptions *e, const entry *subject) {
  return subject->identified && qs_history_has(e->history, about_entry(MADE, subject));
}

static bool is_older(const qs_exemptions *e, const entry *subject) {
  return !subject->absent && !is_made(e, subject);
}

static bool is_usable(const qs_exemptions *e) {
  return e->history && !qs_history_is_invalid(e->history);
}

static bool is_arriving(const qs_exemptions *e, const char *path) {
  return e->to && qs_path_within(path, e->to);
}

/* What will be at `path` after the move. */
static entry look_ahead(const qs_exemptions *e, qs_arena *arena, const char *path) {
  if (!is_arriving(e, path)) return noting_error(e, look(path));
  const char *rest = qs_path_below(path, e->to, false);
  return noting_error(e, look(rest[0] ? qs_path_join(arena, e->from, rest) : e->from));
}

/* An exemption covers what is in a folder. It does not lift an entry that matches the folder. */
static bool is_matched(const qs_exemptions *e, const char *folder) {
  qs_policy strict = *e->policy;
  strict.exempt = NULL;
  strict.approved = NULL;
  return qs_may_write(&strict, folder).by_pattern;
}

/* ---- vendor ---- */

bool qs_is_manifest(const char *path) {
  for (size_t i = 0; i < QS_COUNT(manifests); i++)
    if (qs_equal_fold(qs_path_name(path), manifests[i])) return true;
  return false;
}

/* A session makes its TMPDIR before it changes anything. */
static bool predates_session(const qs_policy *policy, const entry *subject) {
  const char *folder = qs_session_temp(policy);
  if (!folder) return false;
  entry temp = look(folder);
  return subject->identified && temp.identified && subject->id.born_ns < temp.id.born_ns;
}

/* Editors and git replace a file to change it, so a manifest goes by its path. */
static bool is_older_manifest(const qs_exemptions *e, const char *path) {
  entry found = noting_error(e, look(path));
  if (!S_ISREG(found.type) || qs_history_has(e->history, about_path(e, PLACED, path))) return false;
  return !qs_history_is_partial(e->history) || predates_session(e->policy, &found) ||
         qs_history_has(e->history, about_path(e, STOOD, path));
}

static bool is_vendored(const qs_exemptions *e, qs_arena *arena, const char *path) {
  const char *rest = qs_path_below(path, e->policy->workspace, e->policy->ignore_case);
  for (const char *end; rest && (end = strchr(rest, '/')) != NULL; rest = end + 1) {
    if (!qs_starts_with(rest, "vendor/")) continue;
    const char *vendor = qs_arena_slice(arena, path, (size_t)(end - path));
    for (size_t i = 0; i < QS_COUNT(manifests); i++) {
      const char *manifest = qs_path_join(arena, qs_path_parent(arena, vendor), manifests[i]);
      if (!is_arriving(e, manifest) && is_older_manifest(e, manifest))
        return !is_matched(e, vendor);
    }
  }
  return false;
}

/* ---- New repositories ---- */

/* Whether nothing older is at `path`, has been there, or is about to be. `found` is what look_ahead
 * gives for that path. */
static bool is_new_place(const qs_exemptions *e, const char *path, const entry *found) {
  entry replaced = is_arriving(e, path) ? noting_error(e, look(path)) : *found;
  return !is_older(e, found) && !is_older(e, &replaced) &&
         !qs_history_has(e->history, about_path(e, STOOD, path));
}

/* A folder stays a repository once it was seen as one, since `rm -r` may take ".git" first. */
static bool holds_new_repository(const qs_exemptions *e, qs_arena *arena, const char *path,
                                 const entry *folder) {
  if (!S_ISDIR(folder->type) || qs_history_has(e->history, about_entry(MIXED, folder)))
    return false;
  if (qs_history_has(e->history, about_entry(REPOSITORY, folder))) return true;
  entry git = look_ahead(e, arena, qs_path_join(arena, path, ".git"));
  if (!is_made(e, &git)) return false;
  if (!S_ISREG(git.type) && !look_ahead(e, arena, qs_path_join(arena, path, ".git/HEAD")).type)
    return false;
  qs_history_add(e->history, about_entry(REPOSITORY, folder));
  return true;
}

static bool is_in_new_repository(const qs_exemptions *e, qs_arena *arena, const char *path) {
  for (const char *at = path; at[0] && at[1]; at = qs_path_parent(arena, at)) {
    entry found = look_ahead(e, arena, at);
    if (!is_new_place(e, at, &found)) return false;
    if (at != path && holds_new_repository(e, arena, at, &found) && !is_matched(e, at)) return true;
  }
  return false;
}

/* Whether a new repository is at `path` now. */
static bool is_new_repository(const qs_exemptions *e, qs_arena *arena, const char *path,
                              const entry *found) {
  const qs_exemptions now = {.policy = e->policy, .history = e->history};
  return is_new_place(&now, path, found) && holds_new_repository(&now, arena, path, found);
}

/* Whether the exemption makes a difference at `path`, under the rules of this command. */
static bool exemption_matters(const qs_policy *policy, const char *path) {
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if (rule->kind == QS_DENY_WRITE && rule->flags & QS_RULE_SKIPS_DEPENDENCIES &&
        qs_path_within(path, rule->path))
      return true;
  return false;
}

const char *qs_admit_older(const qs_exemptions *e) {
  if (!is_usable(e)) return NULL;
  qs_arena arena = {0};
  const char *rule = NULL;
  /* Nothing is recorded until all the folders that the move enters have been looked at. */
  for (int recording = 0; recording <= 1 && !rule; recording++) {
    for (const char *at = qs_path_parent(&arena, e->to);
         !rule && at[0] && !qs_path_within(e->from, at); at = qs_path_parent(&arena, at)) {
      entry folder = look(at);
      if (recording && is_made(e, &folder))
        qs_history_add(e->history, about_entry(MIXED, &folder));
      else if (!recording && exemption_matters(e->policy, e->to) &&
               is_new_repository(e, &arena, at, &folder))
        rule = MOVED_IN_RULE;
    }
  }
  if (arena.failed) qs_history_invalidate(e->history);
  qs_arena_free(&arena);
  return rule;
}

const char *qs_replacement_refusal(const qs_exemptions *e) {
  if (!is_usable(e) || !exemption_matters(e->policy, e->to)) return NULL;
  qs_arena arena = {0};
  entry moved = look(e->from), replaced = look(e->to);
  bool refused = is_older(e, &replaced) && is_new_repository(e, &arena, e->from, &moved);
  qs_arena_free(&arena);
  return refused ? MOVED_OVER_RULE : NULL;
}

bool qs_is_exempt(void *exemptions, const char *path) {
  const qs_exemptions *e = exemptions;
  if (!is_usable(e)) return false;
  qs_arena arena = {0};
  path = qs_without_alias(&arena, e->policy, path);
  bool exempt = is_vendored(e, &arena, path) || is_in_new_repository(e, &arena, path);
  exempt = exempt && !arena.failed;
  if (arena.failed && e->error) *e->error = ENOMEM;
  qs_arena_free(&arena);
  return exempt;
}

/* ---- Records ---- */

bool qs_session_made(const qs_exemptions *e, const char *path) {
  if (!e->history) return false;
  entry found = look(path);
  return is_made(e, &found);
}

bool qs_session_made_at(const qs_exemptions *e, int folder, const char *name) {
  if (!e->history) return false;
  entry found = look_at(folder, name);
  return is_made(e, &found);
}

void qs_record_made(const qs_exemptions *e, int folder, const char *name) {
  if (!is_usable(e)) return;
  entry made = look_at(folder, name);
  if (made.identified) qs_history_add(e->history, about_entry(MADE, &made));
}

void qs_record_arrival(const qs_exemptions *e, const char *path) {
  if (is_usable(e) && qs_is_manifest(path) && !is_older_manifest(e, path) &&
      !qs_history_has(e->history, about_path(e, STOOD, path)))
    qs_history_add(e->history, about_path(e, PLACED, path));
}

void qs_record_departure(const qs_exemptions *e, const char *path) {
  if (!is_usable(e)) return;
  entry found = look(path);
  if (!is_older(e, &found)) return;
  if (qs_is_manifest(path) && !is_older_manifest(e, path))
    qs_history_add(e->history, about_path(e, PLACED, path));
  qs_history_add(e->history, about_path(e, STOOD, path));
}

void qs_record_older_departure(const qs_exemptions *e, const char *path) {
  if (is_usable(e)) qs_history_add(e->history, about_path(e, STOOD, path));
}
