#include "plans/linux.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/view.h"

enum { MOST_SCANNED = 4000, MOST_BOUND = 32 };

/* Where bubblewrap shows the launcher what it is to mount. It is covered before any command runs.
 */
#define STAGE "/.qiming-stage"

static const char *const devices[] = {"/dev/null",   "/dev/zero",    "/dev/full",
                                      "/dev/random", "/dev/urandom", "/dev/tty",
                                      "/dev/ptmx",   "/dev/pts",     "/dev/shm"};

/* At one path, a later kind is mounted over an earlier one. */
typedef enum { PROC, DEV, PRIVATE_TMP, WRITABLE, READ_ONLY, STAND_IN, MASK } mount_kind;

typedef struct {
  mount_kind kind;
  const char *path, *source;
  qs_entry entry; /* of the host's file at `path` */
  bool staged;    /* the launcher mounts it, and not bubblewrap */
} mount;

typedef struct {
  qs_arena *arena;
  qs_resolver *resolver;
  const qs_compiled *compiled;
  const qs_policy *policy;
  const qs_plan_input *input;
  qs_linux_plan *plan;
  mount *mounts;
  size_t count;
  qs_strings symlinks;
  qs_table mounts_by_path;   /* the position of the last one there */
  qs_table rules_by_path;    /* a qs_policy with the rules there; the key is in lower case */
  const char *staged_folder; /* holds all the staged mounts; NULL if there is none */
} planner;

void qs_plan_provided(qs_arena *arena, bool isolated, qs_host_facts *facts) {
  qs_strings_add(arena, &facts->provided_read, "/proc");
  if (facts->shown_at) qs_strings_add(arena, &facts->provided_read, QS_VIEW_FOLDER);
  if (isolated) qs_strings_add(arena, &facts->provided_read, "/dev");
  for (size_t i = 0; i < QS_COUNT(devices); i++)
    qs_strings_add(arena, &facts->provided_write, devices[i]);
  facts->private_tmp = isolated;
}

/* Returns the value for a key, which is zeroed if it is new, or NULL if memory ran out. */
static void *value_at(planner *p, qs_table *table, const char *key, size_t size) {
  qs_table_entry *entry = qs_table_find(table, key, strlen(key));
  if (entry) return entry->value;
  void *value = qs_arena_alloc(p->arena, size);
  entry = value ? qs_table_add(p->arena, table, key, strlen(key)) : NULL;
  return entry ? (entry->value = value) : NULL;
}

/* The length of the folder above the first `length` bytes of `path`, or 0 above "/". */
static size_t step_up(const char *path, size_t length) {
  if (length <= 1) return 0;
  while (--length > 1 && path[length] != '/') continue;
  return length;
}

static const char *in_lower_case(qs_arena *arena, const char *path) {
  char *lower = qs_arena_alloc(arena, strlen(path) + 1);
  for (size_t i = 0; lower && path[i]; i++) lower[i] = qs_lower(path[i]);
  return lower ? lower : path;
}

static void index_rules(planner *p) {
  for (size_t i = 0; i < p->policy->rule_count; i++) {
    const qs_rule *rule = &p->policy->rules[i];
    qs_policy *there =
        value_at(p, &p->rules_by_path, in_lower_case(p->arena, rule->path), sizeof *there);
    if (there) qs_policy_add(p->arena, there, *rule);
  }
}

/* As qs_folder_verdict, in a time that does not grow with the rules for other folders. */
static qs_verdict folder_verdict(const planner *p, const char *path, bool write) {
  qs_arena arena = {0};
  qs_policy above = *p->policy;
  const char *key = in_lower_case(&arena, path);
  above.rules = NULL;
  above.rule_count = 0;
  for (size_t length = strlen(key); length > 0; length = step_up(key, length)) {
    const qs_table_entry *entry = qs_table_find(&p->rules_by_path, key, length);
    const qs_policy *there = entry ? entry->value : NULL;
    for (size_t i = 0; there && i < there->rule_count; i++)
      qs_policy_add(&arena, &above, there->rules[i]);
  }
  qs_verdict verdict = qs_folder_verdict(&above, path, write);
  p->arena->failed |= arena.failed;
  qs_arena_free(&arena);
  return verdict;
}

static void index_mount(planner *p, size_t position) {
  size_t *last = value_at(p, &p->mounts_by_path, p->mounts[position].path, sizeof *last);
  if (last) *last = position;
}

static void add_mount(planner *p, mount_kind kind, const char *path, const char *source) {
  mount *mounts = qs_arena_grow(p->arena, p->mounts, p->count, sizeof *mounts);
  if (!mounts) return;
  mounts[p->count++] = (mount){kind, path, source, qs_look(p->resolver, path), false};
  p->mounts = mounts;
  index_mount(p, p->count - 1);
}

static bool shows_host(const mount *m) {
  return m->kind == WRITABLE || m->kind == READ_ONLY;
}

/* The mount that `path` lies on, or NULL. */
static const mount *mount_of(const planner *p, const char *path) {
  for (size_t length = strlen(path); length > 0; length = step_up(path, length)) {
    const qs_table_entry *entry = qs_table_find(&p->mounts_by_path, path, length);
    if (entry) return &p->mounts[*(const size_t *)entry->value];
  }
  return NULL;
}

static bool is_shown(const planner *p, const char *path) {
  const mount *m = mount_of(p, path);
  return m && shows_host(m);
}

static int compare_mounts(const void *left, const void *right) {
  const mount *a = left, *b = right;
  int order = strcmp(a->path, b->path);
  return order != 0 ? order : (int)a->kind - (int)b->kind;
}

static void sort_mounts(planner *p) {
  if (p->count) qsort(p->mounts, p->count, sizeof *p->mounts, compare_mounts);
  p->mounts_by_path = (qs_table){0};
  for (size_t i = 0; i < p->count; i++) index_mount(p, i);
}

/* A mount inside one that already gives as much would only make renames across it fail. */
static void drop_needless_mounts(planner *p) {
  size_t count = p->count;
  sort_mounts(p);
  p->count = 0;
  p->mounts_by_path = (qs_table){0};
  for (size_t i = 0; i < count; i++) {
    const mount m = p->mounts[i], *above = mount_of(p, m.path);
    bool covered = above && shows_host(&m) && (above->kind == WRITABLE || above->kind == m.kind);
    if (covered) continue;
    p->mounts[p->count] = m;
    index_mount(p, p->count++);
  }
}

static bool is_open(const qs_policy *policy, const qs_root *root) {
  return qs_folder_verdict(policy, root->place.path, false).allowed &&
         !qs_path_within(root->place.path, "/proc");
}

static bool opens(const planner *p, const qs_root *root) {
  return folder_verdict(p, root->place.path, false).allowed &&
         !qs_path_within(root->place.path, "/proc");
}

/* Whether one of the layer's mounts is above `path`, or with `at` at that very path. */
static bool has_layer_mount(const qs_layer *layer, const char *path, bool at) {
  for (size_t i = 0; layer->kind == QS_LAYER_MOUNTED && i < layer->folder_count; i++) {
    const char *rest = qs_path_below(path, layer->folders[i].path, false);
    if (rest && at == !rest[0]) return true;
  }
  return false;
}

static void mount_roots(planner *p) {
  for (size_t i = 0; i < p->compiled->root_count; i++) {
    const qs_root *root = &p->compiled->roots[i];
    const qs_resolved *place = &root->place;
    if (!opens(p, root) || has_layer_mount(&p->compiled->layer, place->path, true)) continue;
    bool write = root->write && folder_verdict(p, place->path, true).allowed;
    if (place->entry.type != QS_MISSING) {
      add_mount(p, write ? WRITABLE : READ_ONLY, place->path, place->path);
    } else if (write && p->input->features.broker && place->existing[1] &&
               !qs_path_within(place->existing, "/dev") &&
               qs_look(p->resolver, place->existing).type == QS_FOLDER) {
      /* A missing path can be created only if the folder above it is writable, so the broker must
       * protect the rest of that folder. */
      qs_verdict above = folder_verdict(p, place->existing, false);
      add_mount(p, WRITABLE, place->existing, place->existing);
      if (!above.allowed || above.flags & QS_RULE_PROVIDED) p->plan->spec.watch_reads = true;
    }
  }
}

bool qs_denies_inside(const qs_compiled *compiled) {
  const qs_policy *policy = &compiled->policy;
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    if (rule->kind != QS_DENY_READ) continue;
    if (rule->pattern[0] || qs_path_within(rule->path, "/proc") ||
        qs_path_within(rule->path, "/dev"))
      return true;
    for (const qs_root *root = compiled->roots; root < compiled->roots + compiled->root_count;
         root++)
      if (qs_path_below(rule->path, root->place.path, policy->ignore_case) && is_open(policy, root))
        return true;
  }
  return false;
}

/* ---- Without a broker, mounts hold what they can: the paths that exist at the start ---- */

/* Returns whether what is below `path` is still to be searched. */
static bool cover_if_denied(planner *p, const char *path, bool protect) {
  const mount *m = mount_of(p, path);
  qs_entry_type type = qs_look(p->resolver, path).type;
  if (!m || !(shows_host(m) || m->kind == MASK) || type == QS_MISSING || type == QS_LINK)
    return false;
  mount_kind now = m->kind;
  mount_kind wanted = !qs_may_read(p->policy, path).allowed               ? MASK
                      : protect || !qs_may_write(p->policy, path).allowed ? READ_ONLY
                                                                          : WRITABLE;
  /* Only an exception opens something again inside a folder that is covered. */
  if (wanted > now || (wanted < now && p->policy->exception_count > 0))
    add_mount(p, wanted, path, wanted == MASK ? "/dev/null" : path);
  return (wanted <= now && wanted != MASK) || qs_may_hold_exceptions(p->policy, path);
}

static void cover_denied(planner *p) {
  const qs_policy *policy = p->policy;
  for (size_t i = 0; i < policy->rule_count; i++)
    if (policy->rules[i].kind >= QS_DENY_READ) cover_if_denied(p, policy->rules[i].path, false);
  /* Nearest first, and only so far: the start must not grow with the workspace. */
  qs_strings folders = {0};
  qs_strings_add(p->arena, &folders, policy->workspace);
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if (QS_ENTRY_NUMBER(rule->flags) && !rule->pattern[0])
      qs_strings_add(p->arena, &folders, rule->path);
  for (size_t next = 0, scanned = 0; next < folders.count && scanned < MOST_SCANNED; next++) {
    const qs_disk *disk = p->resolver->disk;
    qs_strings names = disk->list(disk, p->arena, folders.items[next], QS_ALL_NAMES);
    for (size_t i = 0; i < names.count && scanned++ < MOST_SCANNED; i++) {
      const char *path = qs_path_join(p->arena, folders.items[next], names.items[i]);
      if (!cover_if_denied(p, path, false) || qs_look(p->resolver, path).type != QS_FOLDER)
        continue;
      if (qs_equal(names.items[i], ".git")) {
        cover_if_denied(p, qs_path_join(p->arena, path, "hooks"), policy->guard_git);
        cover_if_denied(p, qs_path_join(p->arena, path, "config"), policy->guard_git);
      } else if (!qs_strings_has(&policy->dependency_folders, names.items[i])) {
        qs_strings_add(p->arena, &folders, path);
      }
    }
  }
}

/* ---- bubblewrap ---- */

/* One folder for each set of mounts inside it, as their mount points are left there. */
static void add_private_tmp(planner *p) {
  uint64_t inside = 0;
  for (size_t i = 0; i < p->count; i++)
    if (qs_path_within(p->mounts[i].path, "/tmp"))
      inside ^= qs_hash(p->mounts[i].path, strlen(p->mounts[i].path));
  p->plan->private_tmp = qs_arena_format(p->arena, "%s/private-%llx", p->input->session_folder,
                                         (unsigned long long)inside);
  add_mount(p, PRIVATE_TMP, "/tmp", p->plan->private_tmp);
}

static void add_stand_in(planner *p, const char *path, const char *name) {
  qs_resolved place = qs_resolve(p->resolver, path);
  if (place.entry.type == QS_FILE && is_shown(p, place.path))
    add_mount(p, STAND_IN, place.path, qs_path_join(p->arena, p->input->session_folder, name));
}

/* In a user namespace root's files seem to be nobody's, and ssh refuses to include such a file. */
static void add_own_copy(planner *p, const char *path) {
  qs_resolved file = qs_resolve(p->resolver, path);
  const char *text =
      qs_may_read(p->policy, file.path).allowed ? qs_read_text(p->resolver, path) : NULL;
  if (!text || !is_shown(p, file.path) || mount_of(p, file.path)->kind != READ_ONLY) return;
  const char *copy = qs_arena_format(p->arena, "%s/copy-%llx", p->input->session_folder,
                                     (unsigned long long)qs_hash(text, strlen(text)));
  qs_add_path_pair(p->arena, &p->plan->copies, file.path, copy);
  add_mount(p, STAND_IN, file.path, copy);
}

static void add_own_copies(planner *p) {
  const qs_disk *disk = p->resolver->disk;
  for (size_t i = 0; i < p->compiled->own_copies.count; i++) {
    const char *path = p->compiled->own_copies.items[i];
    qs_resolved place = qs_resolve(p->resolver, path);
    qs_strings names = {0};
    if (place.entry.type == QS_FOLDER) names = disk->list(disk, p->arena, place.path, QS_ALL_NAMES);
    for (size_t n = 0; n < names.count; n++)
      add_own_copy(p, qs_path_join(p->arena, place.path, names.items[n]));
    add_own_copy(p, path);
  }
}

static void add_option(planner *p, const char *option, const char *first, const char *second) {
  const char *words[] = {option, first, second};
  for (size_t i = 0; i < QS_COUNT(words) && words[i]; i++)
    qs_strings_add(p->arena, &p->plan->options, words[i]);
}

static void add_mount_option(planner *p, const mount *m) {
  if (m->staged)
    add_option(p, "--dir", m->path, NULL);
  else if (m->kind == PROC || m->kind == DEV)
    add_option(p, m->kind == PROC ? "--proc" : "--dev", m->path, NULL);
  else if (m->kind == MASK && m->entry.type == QS_FOLDER)
    add_option(p, "--tmpfs", m->path, NULL);
  else if (shows_host(m) && qs_path_within(m->path, "/dev") && !qs_path_within(m->path, "/dev/shm"))
    add_option(p, "--dev-bind", m->source, m->path);
  else
    add_option(p, m->kind == WRITABLE || m->kind == PRIVATE_TMP ? "--bind" : "--ro-bind", m->source,
               m->path);
}

/* Whether bubblewrap can make an entry at `path`, which nothing of the host's shows. */
static bool is_blank(const planner *p, const char *path) {
  const mount *m = mount_of(p, path);
  return !m || m->kind == MASK || m->kind == PRIVATE_TMP;
}

static void add_symlink(planner *p, const char *link, const char *target) {
  if (!is_blank(p, link) || qs_strings_has(&p->symlinks, link)) return;
  qs_strings_add(p->arena, &p->symlinks, link);
  add_option(p, "--symlink", target, link);
}

/* A path must lead inside where it leads outside, so the symlinks on its way are made there too. */
static void add_links(planner *p, const qs_strings *links) {
  for (size_t i = 0; i < links->count; i++)
    add_symlink(p, links->items[i], qs_look(p->resolver, links->items[i]).target);
}

static void add_empty_folder(planner *p, const char *path, const qs_strings *links) {
  if (is_blank(p, path)) add_option(p, "--dir", path, NULL);
  add_links(p, links);
}

/* A symlink where bubblewrap can make one, since a stand-in of the broker's slows every open. */
static void add_ssh_stand_ins(planner *p, bool can_link) {
  const qs_ssh *ssh = &p->compiled->ssh;
  for (size_t i = 0; i < ssh->stand_in_count; i++) {
    const qs_stand_in *it = &ssh->stand_ins[i];
    if (can_link && !mount_of(p, it->path) && !qs_path_within_any(it->path, &p->symlinks))
      add_symlink(p, it->path, it->replacement);
    else if (!qs_equal(it->replacement, ssh->closed))
      qs_add_path_pair(p->arena, &p->plan->spec.stand_ins, it->path, it->replacement);
  }
}

/* The entries that are no mounts of bubblewrap's. */
static void add_entries(planner *p) {
  const qs_compiled *compiled = p->compiled;
  const qs_layer *layer = &compiled->layer;
  for (size_t i = 0; i < compiled->root_count; i++)
    if (opens(p, &compiled->roots[i])) add_links(p, &compiled->roots[i].place.links);
  for (size_t i = 0; i < compiled->empty_folders.count; i++) {
    qs_resolved place = qs_resolve(p->resolver, compiled->empty_folders.items[i]);
    if (place.entry.type == QS_FOLDER) add_empty_folder(p, place.path, &place.links);
  }
  for (size_t i = 0; layer->kind == QS_LAYER_MOUNTED && i < layer->folder_count; i++)
    add_empty_folder(p, layer->folders[i].path, &layer->folders[i].links);
  for (size_t i = 0; !p->input->shown_at && i < layer->stand_in_count; i++)
    add_symlink(p, layer->stand_ins[i].path, layer->stand_ins[i].replacement);
  add_ssh_stand_ins(p, true);
}

/* Takes the mount that `path` lies on, and those above it, off the stage. */
static void unstage_above(planner *p, const char *path) {
  for (size_t length = strlen(path); length > 0; length = step_up(path, length)) {
    const qs_table_entry *entry = qs_table_find(&p->mounts_by_path, path, length);
    if (entry) p->mounts[*(const size_t *)entry->value].staged = false;
  }
}

/* bubblewrap reads the whole table of mounts after each one that it makes. So where there are many,
 * it binds the folder above them all, and the launcher mounts them from there. That leaves out what
 * the launcher needs to start, and any mount that has another in it. */
static void stage_mounts(planner *p) {
  const qs_layer *layer = &p->compiled->layer;
  if (p->count <= MOST_BOUND || layer->kind != QS_LAYER_MOUNTED || layer->folder_count == 0 ||
      !p->input->features.broker || !p->plan->spec.own_root || p->input->shown_at)
    return;
  for (mount *m = p->mounts; m < p->mounts + p->count; m++)
    m->staged = shows_host(m) && m->entry.type == QS_FOLDER && mount_of(p, m->path) == m &&
                !qs_path_within(m->path, "/dev") && !has_layer_mount(layer, m->path, false);
  for (const mount *m = p->mounts; m < p->mounts + p->count; m++)
    unstage_above(p, mount_of(p, m->path) == m ? qs_path_parent(p->arena, m->path) : m->path);
  for (const qs_rule *rule = p->policy->rules; rule < p->policy->rules + p->policy->rule_count;
       rule++)
    if (rule->flags & (QS_RULE_SYSTEM | QS_RULE_SCRATCH)) unstage_above(p, rule->path);
  for (size_t i = 0; i < layer->folder_count; i++) unstage_above(p, layer->folders[i].path);
  unstage_above(p, layer->tree);
  unstage_above(p, p->policy->workspace);
  unstage_above(p, qs_resolve(p->resolver, p->input->helper).path);
  size_t count = 0;
  const char *folder = NULL;
  for (const mount *m = p->mounts; m < p->mounts + p->count; m++) {
    if (!m->staged) continue;
    if (count++ == 0) folder = m->path;
    while (!p->arena->failed && !qs_path_within(m->path, folder))
      folder = qs_path_parent(p->arena, folder);
  }
  if (count > MOST_BOUND) p->staged_folder = folder;
  for (size_t i = 0; !p->staged_folder && i < p->count; i++) p->mounts[i].staged = false;
}

static void add_stage(planner *p) {
  add_option(p, "--bind", p->staged_folder, STAGE "/writable");
  add_option(p, "--ro-bind", p->staged_folder, STAGE "/read-only");
  add_option(p, "--dir", STAGE "/empty", NULL);
}

static void add_options(planner *p) {
  /* The session helper adds the network. The capability is for each command's own namespaces. */
  static const char *const fixed[] = {"--unshare-user",
                                      "--unshare-pid",
                                      "--unshare-ipc",
                                      "--as-pid-1",
                                      "--die-with-parent",
                                      "--cap-drop",
                                      "ALL",
                                      "--cap-add",
                                      "CAP_SYS_ADMIN",
                                      "--chdir",
                                      "/"};
  for (size_t i = 0; i < QS_COUNT(fixed); i++) add_option(p, fixed[i], NULL, NULL);
  for (size_t i = 0; i < p->count; i++) add_mount_option(p, &p->mounts[i]);
  add_entries(p);
  if (p->staged_folder) add_stage(p);
  for (size_t i = 0; i < p->count; i++)
    if (p->mounts[i].kind == MASK && p->mounts[i].entry.type == QS_FOLDER)
      add_option(p, "--remount-ro", p->mounts[i].path, NULL);
  /* A yes can need a new mount point there. The broker and Landlock keep the command off it. */
  if (p->plan->spec.own_root && !p->plan->spec.asks) add_option(p, "--remount-ro", "/", NULL);
}

/* Moves the workspace's mounts, and takes the helper out of the user's folders. */
static void show_elsewhere(planner *p) {
  const char *search_path = qs_environment_get(&p->compiled->environment, "PATH");
  const char *python = qs_find_program(p->resolver, search_path, "python3");
  for (mount *m = p->mounts; m < p->mounts + p->count; m++)
    m->path = qs_shown_path(p->arena, p->policy, p->input->shown_at, m->path);
  add_mount(p, STAND_IN, QS_VIEW_HELPER, p->input->helper);
  p->plan->helper = QS_VIEW_HELPER;
  p->plan->spec.policy = qs_show_workspace(p->arena, p->policy, p->input->shown_at);
  if (python) add_option(p, "--symlink", python, QS_VIEW_FOLDER "/bin/python");
}

/* ---- Landlock ---- */

static void add_grant(planner *p, const char *path, bool write, const qs_entry *entry) {
  qs_spec *spec = &p->plan->spec;
  qs_grant *grants = qs_arena_grow(p->arena, spec->grants, spec->grant_count, sizeof *grants);
  if (!grants) return;
  grants[spec->grant_count++] =
      (qs_grant){path, write, entry ? entry->device : 0, entry ? entry->inode : 0};
  spec->grants = grants;
}

static void add_grants(planner *p) {
  /* In bubblewrap there is nothing to see but the mounts. */
  add_grant(p, p->input->features.isolated ? "/" : "/proc", false, NULL);
  for (size_t i = 0; i < QS_COUNT(devices); i++) add_grant(p, devices[i], true, NULL);
  for (const mount *m = p->mounts; m < p->mounts + p->count; m++) {
    if (m->kind == PRIVATE_TMP) add_grant(p, m->path, true, NULL);
    if (shows_host(m) && mount_of(p, m->path) == m)
      add_grant(p, m->path, m->kind == WRITABLE, &m->entry);
  }
}

/* ---- The layer ---- */

static void add_layer_mount(planner *p, qs_layer_mount mount) {
  qs_layer_mounts *all = &p->plan->layer;
  qs_layer_mount *items = qs_arena_grow(p->arena, all->items, all->count, sizeof mount);
  if (!items) return;
  items[all->count++] = mount;
  all->items = items;
}

static int compare_layer_mounts(const void *left, const void *right) {
  return strcmp(((const qs_layer_mount *)left)->path, ((const qs_layer_mount *)right)->path);
}

/* A mount point in the layer is also in the tree, and the mount would follow a rename there. */
static void pin_in_tree(planner *p, const qs_layer *layer, const char *path) {
  const qs_layer_folder *holder = NULL;
  for (const qs_layer_folder *f = layer->folders; f < layer->folders + layer->folder_count; f++)
    if (qs_path_within(path, f->path) && (!holder || qs_path_within(f->path, holder->path)))
      holder = f;
  assert(holder);
  const char *top = qs_path_join(p->arena, layer->tree, holder->name);
  for (const char *way = qs_path_join(p->arena, top, qs_path_below(path, holder->path, false));
       qs_path_within(way, top) && !qs_equal(way, top); way = qs_path_parent(p->arena, way))
    qs_policy_add(p->arena, &p->plan->spec.policy,
                  (qs_rule){.kind = QS_PIN,
                            .path = way,
                            .label = QS_PROTECTED("on-the-way", "this leads to a mounted folder")});
}

/* Only commands have the layer at those paths, so only their copy of the policy says so. The host's
 * own file calls must never take the user's folders for writable. */
static void mount_layer(planner *p, const qs_layer *layer) {
  qs_policy *policy = &p->plan->spec.policy;
  policy->rules = NULL;
  policy->rule_count = 0;
  for (size_t i = 0; i < p->policy->rule_count; i++)
    qs_policy_add(p->arena, policy, p->policy->rules[i]);
  for (const qs_layer_folder *f = layer->folders; f < layer->folders + layer->folder_count; f++) {
    add_layer_mount(p, (qs_layer_mount){f->path, f->name, f->cache ? f->cache : "",
                                        f->cache ? f->cache_inode : 0, ""});
    if (qs_path_within(f->path, layer->tree) ||
        (has_layer_mount(layer, f->path, false) && is_blank(p, f->path)))
      continue;
    qs_policy_add(p->arena, policy,
                  (qs_rule){.kind = QS_ALLOW_WRITE,
                            .flags = QS_RULE_PROVIDED | QS_RULE_SCRATCH,
                            .path = f->path,
                            .label = "caches"});
    add_grant(p, f->path, true, NULL);
  }
  for (const mount *m = p->mounts; m < p->mounts + p->count; m++) {
    if (!has_layer_mount(layer, m->path, false)) continue;
    add_layer_mount(p, (qs_layer_mount){m->path, "", "", 0, ""});
    pin_in_tree(p, layer, m->path);
    if (m->kind == READ_ONLY)
      qs_policy_add(p->arena, policy,
                    (qs_rule){.kind = QS_DENY_WRITE,
                              .flags = QS_RULE_SYSTEM,
                              .path = m->path,
                              .label = QS_OUTSIDE_WRITE});
  }
  p->plan->layer.root = layer->root;
  p->plan->layer.tree = layer->tree;
  qsort(p->plan->layer.items, p->plan->layer.count, sizeof(qs_layer_mount), compare_layer_mounts);
}

static void mount_staged(planner *p) {
  for (const mount *m = p->mounts; m < p->mounts + p->count; m++) {
    if (!m->staged) continue;
    const char *source =
        qs_path_join(p->arena, m->kind == WRITABLE ? STAGE "/writable" : STAGE "/read-only",
                     qs_path_below(m->path, p->staged_folder, false));
    add_layer_mount(p, (qs_layer_mount){m->path, "", "", 0, source});
  }
  add_layer_mount(p, (qs_layer_mount){STAGE, "", "", 0, STAGE "/empty"});
}

static void add_layer(planner *p) {
  const qs_layer *layer = &p->compiled->layer;
  qs_spec *spec = &p->plan->spec;
  if (layer->kind == QS_LAYER_MOUNTED && layer->folder_count > 0) mount_layer(p, layer);
  if (p->staged_folder) mount_staged(p);
  if (layer->kind != QS_LAYER_LINKED) return;
  spec->redirects_lookups = layer->redirects_lookups;
  for (size_t i = 0; i < layer->folder_count; i++)
    qs_add_path_pair(p->arena, &spec->linked_caches, layer->folders[i].cache,
                     layer->folders[i].path);
  for (size_t i = 0; !spec->features.isolated && i < layer->stand_in_count; i++)
    qs_add_path_pair(p->arena, &spec->stand_ins, layer->stand_ins[i].path,
                     layer->stand_ins[i].replacement);
}

void qs_plan_linux(qs_resolver *resolver, const qs_compiled *compiled, const qs_plan_input *input,
                   qs_linux_plan *plan) {
  planner p = {.arena = resolver->arena,
               .resolver = resolver,
               .compiled = compiled,
               .policy = &compiled->policy,
               .input = input,
               .plan = plan};
  const qs_features *features = &input->features;
  qs_spec *spec = &plan->spec;
  *plan = (qs_linux_plan){.helper = input->helper,
                          .spec = {.policy = compiled->policy, .features = *features}};
  spec->report_reads = input->report_reads;
  spec->terminal = input->terminal;
  spec->asks = input->asks && features->broker;
  index_rules(&p);
  mount_roots(&p);
  spec->watch_reads =
      features->broker && (spec->watch_reads || input->report_reads || qs_denies_inside(compiled));
  if (features->isolated) {
    const char *helper = qs_resolve(resolver, input->helper).path;
    add_mount(&p, PROC, "/proc", NULL);
    add_mount(&p, DEV, "/dev", NULL);
    if (!input->shown_at) add_mount(&p, READ_ONLY, helper, helper);
    if (compiled->private_tmp) add_private_tmp(&p);
  }
  drop_needless_mounts(&p);
  if (features->isolated) {
    spec->own_root = !is_shown(&p, "/");
    if (!features->broker) cover_denied(&p);
    add_stand_in(&p, "/etc/hosts", QS_HOSTS_FILE);
    add_stand_in(&p, "/etc/resolv.conf", QS_RESOLVER_FILE);
    add_own_copies(&p);
    if (input->shown_at) show_elsewhere(&p);
    sort_mounts(&p);
    stage_mounts(&p);
    add_options(&p);
  } else {
    add_ssh_stand_ins(&p, false);
  }
  add_grants(&p);
  add_layer(&p);
  for (const mount *m = p.mounts; m < p.mounts + p.count; m++)
    if (m->kind >= WRITABLE)
      plan->identity = plan->identity * 31 + m->entry.inode + (m->entry.device << 40);
}
