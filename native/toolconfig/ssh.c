/* sshAgent: finds the user's agent, and decides which copies stand in for which of ssh's files. */
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "policy/git_places.h"
#include "policy/path.h"
#include "policy/pattern.h"
#include "toolconfig/ssh_files.h"
#include "toolconfig/steps.h"

enum { DEEPEST_INCLUDE = 8, MOST_CONFIGS = 256, MOST_STAND_INS = 512, MOST_OWN_KEYS = 4 };

/* ssh would try to write known_hosts, and the address that it sees for a name is made up. */
#define FIXED_OPTIONS "UpdateHostKeys no\nCheckHostIP no\n"

typedef struct {
  qs_compiler *c;
  qs_ssh *ssh;
  const char *folder; /* ~/.ssh */
  unsigned depth, configs;
} builder;

/* The option opens what a rule on ~/.ssh or above hides, and nothing that another rule names. */
static bool is_singled_out(const builder *b, const char *real) {
  const qs_policy *policy = b->c->policy;
  const char *folder = qs_resolve(b->c->resolver, b->folder).path;
  if (qs_may_read(policy, real).allowed) return false;
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if (rule->kind == QS_DENY_READ &&
        (rule->pattern[0]
             ? qs_rule_overrides(policy, rule, real) &&
                   !qs_rule_overrides(policy, rule, qs_path_join(b->c->arena, folder, "-"))
             : qs_path_within(real, rule->path) && !qs_path_within(folder, rule->path)))
      return true;
  return false;
}

static const char *read_source(const builder *b, const char *path) {
  qs_resolved file = qs_resolve(b->c->resolver, path);
  return file.entry.type == QS_FILE && !is_singled_out(b, file.path)
             ? qs_read_text(b->c->resolver, file.path)
             : NULL;
}

/* A copy is named after its text, so commands that run with an older one keep it. */
static const char *add_copy(builder *b, const char *text) {
  qs_arena *arena = b->c->arena;
  const char *path = qs_arena_format(arena, "%s/%016llx", b->c->facts->ssh_folder,
                                     (unsigned long long)qs_hash(text, strlen(text)));
  if (qs_strings_has(&b->ssh->copies, path)) return path;
  qs_strings_add(arena, &b->ssh->copies, path);
  qs_strings_add(arena, &b->ssh->texts, text);
  return path;
}

static void add_stand_in(builder *b, const char *path, const char *replacement) {
  qs_ssh *ssh = b->ssh;
  for (size_t i = 0; i < ssh->stand_in_count; i++)
    if (qs_equal(ssh->stand_ins[i].path, path)) return;
  qs_stand_in *all =
      ssh->stand_in_count < MOST_STAND_INS
          ? qs_arena_grow(b->c->arena, ssh->stand_ins, ssh->stand_in_count, sizeof *all)
          : NULL;
  if (!all) return;
  all[ssh->stand_in_count++] = (qs_stand_in){path, replacement};
  ssh->stand_ins = all;
}

/* git takes "~" from HOME and ssh takes it from the account, so a file is shown in both homes. */
static void show(builder *b, const char *path, const char *copy, bool even_if_readable) {
  qs_compiler *c = b->c;
  const char *rest = qs_path_below(path, c->facts->home, false), *other = c->facts->account.home;
  if (even_if_readable || !qs_may_read(c->policy, qs_resolve(c->resolver, path).path).allowed)
    add_stand_in(b, path, copy);
  if (rest && other && other[0] == '/' && !qs_equal(other, c->facts->home))
    add_stand_in(b, qs_path_absolute(c->arena, other, rest), copy);
}

/* `path` names either half of a key. Only the file that ends in ".pub" is ever read. */
static void add_public_key(builder *b, const char *path) {
  qs_arena *arena = b->c->arena;
  if (qs_ends_with(path, ".pub")) path = qs_arena_slice(arena, path, strlen(path) - strlen(".pub"));
  const char *public_half = qs_arena_format(arena, "%s.pub", path);
  const char *text = read_source(b, public_half);
  const char *key = text ? qs_ssh_public_key(arena, text) : NULL;
  if (!key) return;
  show(b, public_half, add_copy(b, key), false);
  if (qs_resolve(b->c->resolver, path).entry.type == QS_FILE) show(b, path, b->ssh->closed, false);
}

static void add_known_hosts(builder *b, const char *path) {
  const char *text = read_source(b, path);
  if (text) show(b, path, add_copy(b, qs_ssh_known_hosts(b->c->arena, text)), false);
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Adds the paths below `folder` that `pattern` matches, in order, as glob(3) would. */
static void expand(builder *b, const char *folder, const char *pattern, qs_strings *found) {
  qs_compiler *c = b->c;
  const char *part = qs_arena_slice(c->arena, pattern, strcspn(pattern, "/"));
  qs_strings names = {0};
  if (found->count >= MOST_STAND_INS || c->arena->failed) return;
  if (!part[0]) {
    qs_strings_add(c->arena, found, folder);
    return;
  }
  if (!qs_is_pattern(part) || qs_pattern_problem(part)) {
    expand(b, qs_path_join(c->arena, folder, part), qs_next_part(pattern), found);
    return;
  }
  qs_resolved place = qs_resolve(c->resolver, folder);
  if (place.entry.type != QS_FOLDER) return;
  qs_strings listed =
      c->resolver->disk->list(c->resolver->disk, c->arena, place.path, QS_ALL_NAMES);
  for (size_t i = 0; i < listed.count; i++)
    if ((listed.items[i][0] != '.' || part[0] == '.') &&
        qs_pattern_matches_name(part, listed.items[i], false))
      qs_strings_add(c->arena, &names, listed.items[i]);
  if (names.count) qsort((void *)names.items, names.count, sizeof *names.items, compare_paths);
  for (size_t i = 0; i < names.count; i++)
    expand(b, qs_path_join(c->arena, folder, names.items[i]), qs_next_part(pattern), found);
}

/* Returns an absolute path, or NULL for a relative one if there is no `base`. */
static const char *locate(const builder *b, const char *base, const char *path) {
  static const char *const homes[] = {"~/", "%d/", "${HOME}/"};
  for (size_t i = 0; i < QS_COUNT(homes); i++)
    if (qs_starts_with(path, homes[i]))
      return qs_path_absolute(b->c->arena, b->c->facts->home, path + strlen(homes[i]));
  return base || path[0] == '/' ? qs_path_absolute(b->c->arena, base ? base : "/", path) : NULL;
}

static qs_ssh_file_handler on_named_file;

static const char *read_config(builder *b, const char *path) {
  const char *text =
      b->depth < DEEPEST_INCLUDE && b->configs++ < MOST_CONFIGS ? read_source(b, path) : NULL;
  b->depth++;
  text = text ? qs_ssh_config(b->c->arena, text, on_named_file, b) : "";
  b->depth--;
  return text;
}

static qs_strings on_named_file(void *context, qs_ssh_file_kind kind, const char *written) {
  builder *b = context;
  qs_strings files = {0}, copies = {0};
  const char *path = locate(b, kind == QS_SSH_INCLUDE ? b->folder : NULL, written);
  if (path && kind == QS_SSH_IDENTITY) add_public_key(b, path);
  if (path && kind == QS_SSH_KNOWN_HOSTS) add_known_hosts(b, path);
  if (path && kind == QS_SSH_INCLUDE) expand(b, "/", path + 1, &files);
  for (size_t i = 0; i < files.count; i++) {
    const char *text = read_config(b, files.items[i]);
    if (text[0]) qs_strings_add(b->c->arena, &copies, add_copy(b, text));
  }
  return copies;
}

/* Those of the user's git settings, and of the workspace's repository. A command can list any
 * number in the second, and git uses the last, so only the last few are looked for. */
static void add_signing_keys(builder *b) {
  qs_compiler *c = b->c;
  const cJSON *table = qs_json_at(qs_json_at(c->facts->tables, "toolchains"), "git");
  qs_strings configs = qs_table_paths(c, table, "config");
  const char *own = c->policy->linked_repository[0]
                        ? c->policy->linked_repository
                        : qs_git_folder_of(c->resolver, c->policy->workspace);
  qs_git_places git = {0};
  for (size_t i = 0; i < configs.count; i++)
    qs_git_add_settings(c->resolver, c->facts->home, configs.items[i], &git);
  size_t users = git.signing_keys.count;
  if (own)
    qs_git_add_settings(c->resolver, c->facts->home, qs_path_join(c->arena, own, "config"), &git);
  for (size_t i = 0; i < git.signing_keys.count; i++)
    if (i < users || i + MOST_OWN_KEYS >= git.signing_keys.count)
      add_public_key(b, qs_path_absolute(c->arena, "/", git.signing_keys.items[i]));
}

/* ssh stops if it cannot find the user's account, and an image has none for the host's user. */
static void add_account(builder *b) {
  const qs_account *account = &b->c->facts->account;
  const char *name = account->name && !strpbrk(account->name, ":\n") ? account->name : "sandbox";
  /* Under a rootless engine the user is number 0. */
  const char *text =
      qs_arena_format(b->c->arena, "%s:x:%lu:%lu::%s:/bin/sh\n%s:x:0:0::%s:/bin/sh\n", name,
                      account->user, account->group, account->home, name, account->home);
  add_stand_in(b, "/etc/passwd", add_copy(b, text));
}

/* Only the host's variable counts, since a call's `env` may come from a model. */
static void add_agent(qs_compiler *c) {
  const char *socket = qs_json_text(c->facts->host_env, "SSH_AUTH_SOCK");
  qs_strings variables = {0};
  if (socket && socket[0] == '/') c->policy->ssh_agent = socket;
  qs_strings_add(c->arena, &variables, "SSH_AUTH_SOCK=" QS_SSH_AGENT_SOCKET);
  qs_environment_fill(c->arena, &variables, &c->out->environment);
  c->out->environment = variables;
}

void qs_compile_ssh(qs_compiler *c) {
  const qs_host_facts *facts = c->facts;
  builder b = {.c = c, .ssh = &c->out->ssh, .folder = qs_path_join(c->arena, facts->home, ".ssh")};
  qs_strings keys = {0};
  add_agent(c);
  qs_add_path_rule(c, (qs_rule){QS_ALLOW_READ, QS_RULE_SYSTEM, facts->ssh_folder, "", "sshAgent"});
  b.ssh->closed = qs_path_join(c->arena, facts->ssh_folder, "private-key");
  if (facts->external) add_account(&b);
  add_known_hosts(&b, qs_path_join(c->arena, b.folder, "known_hosts"));
  add_known_hosts(&b, qs_path_join(c->arena, b.folder, "known_hosts2"));
  const char *config = qs_path_join(c->arena, b.folder, "config");
  show(&b, config,
       add_copy(&b, qs_arena_format(c->arena, FIXED_OPTIONS "%s", read_config(&b, config))), true);
  add_signing_keys(&b);
  expand(&b, b.folder, "*.pub", &keys);
  for (size_t i = 0; i < keys.count; i++) add_public_key(&b, keys.items[i]);
}
