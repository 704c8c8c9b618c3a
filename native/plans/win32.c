#include "plans/win32.h"

#include <string.h>

#include "base/text.h"
#include "plans/win32_command.h"
#include "policy/path.h"
#include "policy/windows_path.h"

/* Rights as in winnt.h. No grant has WRITE_DAC, WRITE_OWNER or FILE_DELETE_CHILD, and no denial has
 * the right to see attributes. */
enum {
  LOOK = 0x1200a0,
  LIST = 0x1200a1,
  READ = 0x1200a9,
  MODIFY = 0x1301bf,
  ANY_CHANGE = 0x0d0156,
  ANY_READING = 0x29,
  MOVE = 0x010000
};

const qs_effect_info qs_effects[QS_EFFECT_COUNT] = {
    [QS_GRANT_TO_LOOK] = {"allow attributes", LOOK, false, false, true},
    [QS_GRANT_TO_LIST] = {"allow list", LIST, false, false, true},
    [QS_GRANT_TO_CREATE] = {"allow new files", MODIFY, false, true, true},
    [QS_GRANT_TO_READ] = {"allow read", READ, false, true, true},
    [QS_GRANT_TO_WRITE] = {"allow write", MODIFY, false, true, true},
    [QS_REOPEN_TO_READ] = {"reopen read", READ, false, true, false},
    [QS_REOPEN_TO_WRITE] = {"reopen write", MODIFY, false, true, false},
    [QS_REFUSE_READING] = {"deny read", ANY_READING | ANY_CHANGE, true, true, false},
    [QS_REFUSE_WRITING] = {"deny write", ANY_CHANGE, true, true, false},
    [QS_REFUSE_CHANGING] = {"deny change", ANY_CHANGE, true, false, false},
    [QS_REFUSE_MOVING] = {"deny move", MOVE, true, false, false}};

typedef struct {
  qs_arena *arena;
  qs_resolver *resolver;
  const qs_compiled *compiled;
  const qs_policy *policy;
  qs_win32_plan plan;
  qs_table added;
  qs_strings narrowed; /* denied folders in which an exception may open something */
} planner;

/* An ACE there would be written to every file of the system or of the user. */
static bool is_too_wide(const planner *p, qs_effect effect, const char *path) {
  return qs_effects[effect].inherited &&
         (strlen(path) <= qs_volume_length(path) ||
          qs_path_below(p->policy->home, path, p->policy->ignore_case));
}

static void add_ace(planner *p, qs_effect effect, const char *path, const char *group,
                    bool optional) {
  const char *key = qs_arena_format(p->arena, "%d%s", effect, path);
  qs_entry entry = qs_look(p->resolver, path);
  if (entry.type == QS_MISSING || qs_table_find(&p->added, key, strlen(key))) return;
  if (is_too_wide(p, effect, path)) {
    if (optional) return;
    p->plan.refusal = qs_arena_format(
        p->arena,
        "a rule for %s would change the permissions of a whole drive or of the user's whole "
        "profile. Use a folder inside it as the workspace, and in the rules.",
        qs_to_windows(p->arena, path));
  }
  qs_table_add(p->arena, &p->added, key, strlen(key));
  qs_ace *aces = qs_arena_grow(p->arena, p->plan.aces, p->plan.ace_count, sizeof *aces);
  if (!aces) return;
  aces[p->plan.ace_count++] = (qs_ace){effect, path, group, entry.inode, optional};
  p->plan.aces = aces;
}

/* The folder above `path`; NULL above a volume. */
static const char *folder_above(qs_arena *arena, const char *path) {
  const char *parent = qs_path_parent(arena, path);
  return parent[1] && strlen(parent) >= qs_volume_length(path) ? parent : NULL;
}

/* ---- Denials ---- */

/* Whether a grant would reach `path`. */
static bool is_reached(const qs_policy *policy, const char *path, bool write) {
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if (rule->kind == QS_ALLOW_WRITE || (rule->kind == QS_ALLOW_READ && !write))
      if (qs_path_below(path, rule->path, policy->ignore_case) &&
          qs_folder_verdict(policy, rule->path, write).allowed)
        return true;
  return false;
}

static bool is_inside_grant(const qs_policy *policy, const qs_rule *rule) {
  return rule->kind >= QS_DENY_READ && !rule->pattern[0] &&
         is_reached(policy, rule->path, rule->kind != QS_DENY_READ);
}

bool qs_needs_denials(const qs_policy *policy) {
  for (size_t i = 0; i < policy->rule_count; i++)
    if (is_inside_grant(policy, &policy->rules[i])) return true;
  return false;
}

static void pin_folders(planner *p, const char *folder, const char *group) {
  for (; folder; folder = folder_above(p->arena, folder))
    if (is_reached(p->policy, folder, true)) add_ace(p, QS_REFUSE_MOVING, folder, group, false);
}

static const char *group_of(planner *p, const qs_rule *rule) {
  /* ACEs outlast a command, so a rule with other exceptions must have another SID. */
  uint64_t exceptions = 0;
  for (size_t i = 0; i < p->policy->exception_count; i++) {
    const qs_exception *it = &p->policy->exceptions[i];
    if (qs_exception_narrows(it, rule))
      exceptions = (exceptions * 31 + qs_hash(it->path, strlen(it->path))) * 31 +
                   qs_hash(it->pattern, strlen(it->pattern));
  }
  const char *group =
      qs_arena_format(p->arena, "%d %u %s %s", rule->kind, rule->flags, rule->path, rule->pattern);
  if (!exceptions) return group;
  return qs_arena_format(p->arena, "%s !%llx", group, (unsigned long long)exceptions);
}

static void add_start(planner *p, qs_strings *folders, const char *folder) {
  if (qs_look(p->resolver, folder).type == QS_FOLDER && !qs_strings_has(folders, folder))
    qs_strings_add(p->arena, folders, folder);
}

static void deny(planner *p, const qs_rule *rule, const char *path) {
  qs_entry_type type = qs_look(p->resolver, path).type;
  qs_effect effect = type == QS_LINK                             ? QS_REFUSE_CHANGING
                     : rule->kind == QS_DENY_READ                ? QS_REFUSE_READING
                     : rule->kind == QS_PIN && type == QS_FOLDER ? QS_REFUSE_MOVING
                                                                 : QS_REFUSE_WRITING;
  add_ace(p, effect, path, group_of(p, rule), false);
  pin_folders(p, folder_above(p->arena, path), group_of(p, rule));
  if (QS_ENTRY_NUMBER(rule->flags)) add_start(p, &p->narrowed, path);
}

/* An account can read what every user of the machine can, which is most things outside profiles. */
static bool is_open_to_all(const planner *p, const qs_rule *rule) {
  const qs_policy *policy = p->policy;
  return p->plan.way == QS_AS_ACCOUNT && rule->kind == QS_DENY_READ && !rule->pattern[0] &&
         !qs_path_below(rule->path, policy->home, policy->ignore_case) &&
         !qs_may_read(policy, rule->path).allowed;
}

static void deny_paths(planner *p) {
  for (size_t i = 0; i < p->policy->rule_count; i++) {
    const qs_rule *rule = &p->policy->rules[i];
    if (is_inside_grant(p->policy, rule) || is_open_to_all(p, rule)) deny(p, rule, rule->path);
  }
}

/* Returns whether what is below `path` is still to be searched. */
static bool deny_if_matched(planner *p, const char *path, bool writing_denied_above) {
  const qs_policy *policy = p->policy;
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    bool read = rule->kind == QS_DENY_READ;
    if (!rule->pattern[0] || (writing_denied_above && !read) ||
        !qs_rule_overrides(policy, rule, path) || !is_reached(policy, path, !read))
      continue;
    deny(p, rule, path);
    if (read) return false;
  }
  return true;
}

/* Whether a rule that beats any allowed folder covers `path` and all below it. */
static bool is_closed(const qs_policy *policy, const char *path, bool by_pattern) {
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if ((rule->pattern[0] || !by_pattern) && rule->kind != QS_PIN &&
        qs_rule_overrides(policy, rule, path))
      return true;
  return false;
}

/* Where patterns start, or the allowed folders below that. */
static qs_strings starts_of_patterns(planner *p) {
  const qs_policy *policy = p->policy;
  qs_strings folders = {0};
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    if (!rule->pattern[0]) continue;
    if (is_reached(policy, rule->path, false)) add_start(p, &folders, rule->path);
    for (const qs_rule *open = policy->rules; open < policy->rules + policy->rule_count; open++)
      if (open->kind <= QS_ALLOW_WRITE && !(open->flags & (QS_RULE_SYSTEM | QS_RULE_SCRATCH)) &&
          qs_path_below(open->path, rule->path, policy->ignore_case))
        add_start(p, &folders, open->path);
  }
  return folders;
}

/* Nearest first, and only so far: the start must not grow with the workspace. */
static void deny_matches(planner *p) {
  const qs_disk *disk = p->resolver->disk;
  qs_strings folders = starts_of_patterns(p);
  for (size_t next = 0; next < folders.count && next < QS_MOST_SEARCHED_FOLDERS; next++) {
    const char *folder = folders.items[next];
    bool denied = is_closed(p->policy, folder, true);
    qs_strings names = disk->list(disk, p->arena, folder, QS_ALL_NAMES), closed = {0};
    for (size_t i = 0; i < names.count; i++) {
      qs_arena scratch = {0};
      const char *path = qs_path_join(&scratch, folder, names.items[i]);
      if (!qs_may_write(p->policy, path).allowed &&
          !deny_if_matched(p, qs_arena_copy(p->arena, path), denied))
        qs_strings_add(p->arena, &closed, names.items[i]);
      if (scratch.failed) p->arena->failed = true;
      qs_arena_free(&scratch);
    }
    names = disk->list(disk, p->arena, folder, QS_FOLDERS);
    for (size_t i = 0; i < names.count; i++) {
      const char *path = qs_path_join(p->arena, folder, names.items[i]);
      if (!qs_strings_has(&closed, names.items[i]) && !qs_ends_with(path, "/.git/objects") &&
          !qs_strings_has(&p->policy->dependency_folders, names.items[i]))
        qs_strings_add(p->arena, &folders, path);
    }
  }
}

/* ---- Exceptions ---- */

typedef enum { NO_ACCESS, READ_ACCESS, WRITE_ACCESS } access_level;

/* What `path` has and hands down to the files in it. A pin holds for the entry alone. */
static access_level access_at(const qs_policy *policy, const char *path) {
  if (!qs_may_read(policy, path).allowed) return NO_ACCESS;
  bool write = qs_folder_verdict(policy, path, true).allowed && !is_closed(policy, path, false);
  return write ? WRITE_ACCESS : READ_ACCESS;
}

/* An account's grant does this by itself, since it names the same SID as the denial. */
static void lift_denial(planner *p, const char *path, bool write, bool optional) {
  if (p->plan.way != QS_AS_ACCOUNT)
    add_ace(p, write ? QS_REOPEN_TO_WRITE : QS_REOPEN_TO_READ, path, path, optional);
}

static void reopen(planner *p, const char *path, bool write) {
  lift_denial(p, path, write, false);
  if (p->plan.way != QS_BY_TOKEN_ALONE)
    add_ace(p, write ? QS_GRANT_TO_WRITE : QS_GRANT_TO_READ, path, path, false);
}

/* A folder's denial is inherited, so what is excepted inside it is opened again, and what is denied
 * inside that is closed again. */
static void reopen_exceptions(planner *p) {
  const qs_disk *disk = p->resolver->disk;
  for (size_t i = 0; i < p->compiled->root_count; i++)
    if (qs_may_hold_exceptions(p->policy, p->compiled->roots[i].place.path))
      add_start(p, &p->narrowed, p->compiled->roots[i].place.path);
  for (size_t next = 0; next < p->narrowed.count && next < QS_MOST_SEARCHED_FOLDERS; next++) {
    const char *folder = p->narrowed.items[next];
    access_level above = access_at(p->policy, folder);
    qs_strings names = disk->list(disk, p->arena, folder, QS_ALL_NAMES);
    for (size_t i = 0; i < names.count; i++) {
      const char *path = qs_path_join(p->arena, folder, names.items[i]);
      access_level own = access_at(p->policy, path);
      qs_entry_type type = qs_look(p->resolver, path).type;
      if (own > above && type != QS_LINK) reopen(p, path, own == WRITE_ACCESS);
      if (own < above || own == WRITE_ACCESS) deny_if_matched(p, path, false);
      if (p->narrowed.count < QS_MOST_SEARCHED_FOLDERS) add_start(p, &p->narrowed, path);
    }
  }
}

/* ---- Grants ---- */

static bool is_below_denial(const planner *p, const char *path) {
  for (const qs_ace *ace = p->plan.aces; ace < p->plan.aces + p->plan.ace_count; ace++)
    if (qs_effects[ace->effect].denies && qs_effects[ace->effect].inherited &&
        qs_path_below(path, ace->path, p->policy->ignore_case))
      return true;
  return false;
}

static void grant(planner *p, const qs_root *root) {
  const char *path = root->place.path;
  qs_verdict read = qs_may_read(p->policy, path);
  bool write = root->write && qs_folder_verdict(p->policy, path, true).allowed &&
               !is_closed(p->policy, path, false);
  /* The system's folders are open to containers and accounts, or else not the user's to open. */
  if (!read.allowed || (!write && qs_equal(read.rule, "system")) || !path[1]) return;
  bool optional = read.flags & QS_RULE_SYSTEM && !write;
  if (is_below_denial(p, path)) lift_denial(p, path, write, optional);
  if (p->plan.way == QS_BY_TOKEN_ALONE) return;
  /* %TEMP% may hold a million files, none of which is the command's. */
  bool temp = p->compiled->user_temp && qs_equal(path, p->compiled->user_temp) &&
              !qs_equal(path, p->policy->workspace);
  add_ace(p,
          !write ? QS_GRANT_TO_READ
          : temp ? QS_GRANT_TO_CREATE
                 : QS_GRANT_TO_WRITE,
          path, path, optional);
  /* Programs look at each folder on the way to resolve a path, and git lists those to its cwd. */
  for (const char *way = path; (way = folder_above(p->arena, way)) != NULL;) {
    bool listed = qs_path_within(p->policy->workspace, way);
    add_ace(p, listed ? QS_GRANT_TO_LIST : QS_GRANT_TO_LOOK, way, way, true);
  }
}

qs_win32_plan qs_plan_win32(qs_resolver *resolver, const qs_compiled *compiled, qs_win32_way way) {
  planner p = {.arena = resolver->arena,
               .resolver = resolver,
               .compiled = compiled,
               .policy = &compiled->policy,
               .plan = {.way = way, .refusal = ""}};
  deny_paths(&p);
  deny_matches(&p);
  reopen_exceptions(&p);
  for (size_t i = 0; i < compiled->root_count; i++) grant(&p, &compiled->roots[i]);
  return p.plan;
}

bool qs_fits_container(const char *shell) {
  qs_arena arena = {0};
  bool fits = !shell || qs_shell_kind_of(&arena, shell) != QS_POSIX_SHELL || arena.failed;
  qs_arena_free(&arena);
  return fits;
}

void qs_put_win32_plan(qs_buffer *out, const qs_win32_plan *plan) {
  qs_put_number(out, plan->way);
  qs_put_text(out, plan->refusal);
  qs_put_number(out, plan->ace_count);
  for (const qs_ace *ace = plan->aces; ace < plan->aces + plan->ace_count; ace++) {
    qs_put_number(out, ace->effect);
    qs_put_text(out, ace->path);
    qs_put_text(out, ace->group);
    qs_put_number(out, ace->identity);
    qs_put_number(out, ace->optional);
  }
}

qs_win32_plan qs_get_win32_plan(qs_reader *in, qs_arena *arena) {
  qs_win32_plan plan = {.way = (qs_win32_way)(qs_get_number(in) % QS_WAY_COUNT)};
  plan.refusal = qs_get_text(in);
  size_t count = qs_get_count(in);
  plan.aces = qs_arena_alloc(arena, count * sizeof *plan.aces);
  for (; plan.aces && plan.ace_count < count; plan.ace_count++) {
    qs_ace *ace = &plan.aces[plan.ace_count];
    ace->effect = (qs_effect)(qs_get_number(in) % QS_EFFECT_COUNT);
    ace->path = qs_get_text(in);
    ace->group = qs_get_text(in);
    ace->identity = qs_get_number(in);
    ace->optional = qs_get_number(in);
  }
  return plan;
}

unsigned qs_cpu_rate(const qs_limits *limits, unsigned cores) {
  uint64_t rate = limits->cpu_thousandths * 10 / cores;
  return !limits->cpu_thousandths || rate >= 10000 ? 0 : rate ? (unsigned)rate : 1;
}
