/* Of the rules that match, Seatbelt takes the last. One that names an operation beats one that
 * names its family ("file-write*") wherever they stand. */
#include "plans/darwin.h"

#include <stdlib.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "plans/darwin_regex.h"
#include "policy/domains.h"
#include "policy/path.h"
#include "policy/programs.h"

enum { LONGEST_STRING = 1000 };

#define WRITES "file-write* file-link"
#define MOVES "file-write-unlink file-write-create"
#define TOLD " (with message \"@MARK@\")"
#define ABSENT " (with errno ENOENT)"

/* What config/seatbelt.sb shows to every command. */
#define ALWAYS_SHOWN                                                                               \
  "(require-any (literal \"/\") (subpath \"/dev\") (path-ancestors "                               \
  "\"/System/Volumes/Data/private\"))"

/* Where the system's and the user's servers keep their sockets. */
#define SOCKET_FOLDERS                                                                             \
  "(regex "                                                                                        \
  "#\"^/private/(tmp|var/folders/[^/]+/[^/]+/T)/(com\\.apple\\.|tmux-|ssh-|\\.X11)[^/]*$\")"

typedef struct {
  qs_arena *arena;
  const qs_compiled *compiled;
  const qs_policy *policy;
  unsigned features;
  const char *reads, *looks; /* the operations that read a file, and those that only look at it */
  qs_buffer text;
  qs_table known; /* values, and what stands for each in the text */
  qs_table said;
  qs_strings parameters;
} planner;

void qs_darwin_facts(qs_arena *arena, qs_host_facts *facts) {
  static const char *const readable[] = {"/dev/random", "/dev/urandom", "/dev/autofs_nowait"};
  static const char *const writable[] = {"/dev/null", "/dev/zero", "/dev/tty",
                                         "/dev/ptmx", "/dev/fd",   "/dev/dtracehelper"};
  for (size_t i = 0; i < QS_COUNT(readable); i++)
    qs_strings_add(arena, &facts->provided_read, readable[i]);
  for (size_t i = 0; i < QS_COUNT(writable); i++)
    qs_strings_add(arena, &facts->provided_write, writable[i]);
  facts->git_by_name = true;
}

/* ---- Filters ---- */

static const char *parameter(planner *p, const char *value) {
  size_t length = strlen(value);
  qs_table_entry *entry = qs_table_find(&p->known, value, length);
  if (entry) return entry->value;
  const char *text = "";
  for (size_t at = 0, size; at < length; at += size) {
    size = length - at < LONGEST_STRING ? length - at : LONGEST_STRING;
    while (size > 1 && (value[at + size] & 0xc0) == 0x80) size--;
    size_t number = p->parameters.count;
    qs_strings_add(p->arena, &p->parameters,
                   qs_arena_format(p->arena, "P%zu=%.*s", number, (int)size, value + at));
    text = qs_arena_format(p->arena, "%s%s(param \"P%zu\")", text, at ? " " : "", number);
  }
  if (length > LONGEST_STRING) text = qs_arena_format(p->arena, "(string-append %s)", text);
  entry = qs_table_add(p->arena, &p->known, value, length);
  if (entry) entry->value = (void *)text;
  return text;
}

static const char *filter(planner *p, const char *kind, const char *value) {
  return qs_arena_format(p->arena, "(%s %s)", kind, parameter(p, value));
}

/* `wide` is for a rule that denies, which may match too much but never too little. */
static const char *regex_filter(planner *p, const char *regex, bool wide) {
  return filter(p, "regex",
                p->features & QS_SEATBELT_BYTES ? regex : qs_ascii_regex(p->arena, regex, wide));
}

/* For an expression that starts with the folder `base`. */
static const char *regex_in(planner *p, const char *base, const char *regex, bool wide) {
  size_t skipped = qs_regex_skips(base);
  if (!skipped) return regex_filter(p, regex, wide);
  const char *folder = filter(p, "subpath", qs_arena_slice(p->arena, base, skipped));
  return qs_arena_format(p->arena, "(require-all %s %s)", folder, regex_filter(p, regex, wide));
}

static const char *pattern_filter(planner *p, const qs_rule *rule) {
  return regex_in(p, rule->path, qs_pattern_regex(p->arena, p->policy, rule), true);
}

/* As in the matcher, ignoring case only ever denies more. */
static const char *denied_place(planner *p, const char *path, bool below) {
  if (!p->policy->ignore_case || !(p->features & QS_SEATBELT_PATTERNS))
    return filter(p, below ? "subpath" : "literal", path);
  return regex_in(p, path, qs_folded_regex(p->arena, path, below), true);
}

static void say(planner *p, bool allow, const char *operations, const char *filters) {
  qs_buffer_add_text(&p->text, qs_arena_format(p->arena, "(%s %s %s%s)\n", allow ? "allow" : "deny",
                                               operations, filters, allow ? "" : TOLD));
}

/* For a group of rules whose order does not matter. */
static void say_once(planner *p, bool allow, const char *operations, const char *filters) {
  const char *key = qs_arena_format(p->arena, "%s%s", operations, filters);
  if (qs_table_find(&p->said, key, strlen(key))) return;
  qs_table_add(p->arena, &p->said, key, strlen(key));
  say(p, allow, operations, filters);
}

static void heading(planner *p, const char *text) {
  qs_buffer_add_text(&p->text, qs_arena_format(p->arena, "\n; %s\n", text));
}

/* ---- Files ---- */

static bool allows(const qs_rule *rule) {
  return rule->kind <= QS_ALLOW_WRITE;
}

static bool is_folder_rule(const qs_rule *rule) {
  return rule->kind <= QS_DENY_WRITE && !rule->pattern[0];
}

static bool is_own_scratch(const qs_rule *rule) {
  return rule->kind == QS_ALLOW_WRITE && rule->flags & QS_RULE_SCRATCH &&
         !(rule->flags & QS_RULE_SYSTEM);
}

static const char *operations_of(planner *p, const qs_rule *rule) {
  /* Making a folder cannot be told from moving one there, with all that it holds. */
  if (rule->kind == QS_NO_LINK) return MOVES;
  if (rule->kind == QS_ALLOW_READ) return p->reads;
  if (rule->kind != QS_ALLOW_WRITE && rule->kind != QS_DENY_READ) return WRITES;
  return qs_arena_format(p->arena, "%s " WRITES, p->reads);
}

/* Whether what a rule hides is to look missing. In a folder that can be listed it must not, or git
 * would record the file as deleted. */
static bool looks_missing(const planner *p, const qs_rule *rule) {
  if (rule->kind != QS_DENY_READ || !(p->features & QS_SEATBELT_ABSENCE)) return false;
  for (size_t i = 0; i < p->compiled->root_count; i++) {
    const char *root = p->compiled->roots[i].place.path;
    if (qs_path_within(rule->path, root) || (rule->pattern[0] && qs_path_within(root, rule->path)))
      return false;
  }
  return true;
}

static void deny(planner *p, const qs_rule *rule, const char *covered) {
  if (looks_missing(p, rule)) {
    say(p, false, WRITES, covered);
    say(p, false, p->reads, qs_arena_format(p->arena, "%s" ABSENT, covered));
  } else {
    say(p, false, operations_of(p, rule), covered);
  }
}

/* Narrows `covered`, the filter of a rule, by the rule's exceptions. */
static const char *less_exceptions(planner *p, const qs_rule *rule, const char *covered) {
  const qs_policy *policy = p->policy;
  qs_buffer all = {0};
  for (size_t i = 0; i < policy->exception_count; i++) {
    const qs_exception *exception = &policy->exceptions[i];
    if (!qs_exception_narrows(exception, rule) || !(p->features & QS_SEATBELT_PATTERNS)) continue;
    const char *excepted =
        regex_in(p, exception->path, qs_exception_regex(p->arena, policy, exception), false);
    qs_buffer_add_text(&all, qs_arena_format(p->arena, " (require-not %s)", excepted));
  }
  if (all.failed)
    p->arena->failed = true;
  else if (all.length > 0)
    covered = qs_arena_format(p->arena, "(require-all %s%s)", covered, all.data);
  qs_buffer_free(&all);
  return covered;
}

static int compare_depth(const void *left, const void *right) {
  const qs_rule *a = left, *b = right;
  size_t a_length = strlen(a->path), b_length = strlen(b->path);
  if (a_length != b_length) return a_length < b_length ? -1 : 1;
  return a->kind != b->kind ? (int)a->kind - (int)b->kind : strcmp(a->path, b->path);
}

static void add_folders(planner *p) {
  const qs_policy *policy = p->policy;
  qs_rule *rules = qs_arena_alloc(p->arena, policy->rule_count * sizeof *rules);
  size_t count = 0;
  for (size_t i = 0; rules && i < policy->rule_count; i++)
    if (is_folder_rule(&policy->rules[i])) rules[count++] = policy->rules[i];
  if (count > 0) qsort(rules, count, sizeof *rules, compare_depth);
  if (p->features & QS_SEATBELT_ABSENCE) {
    heading(p,
            "What is not allowed looks missing, as on Linux. Many tools stop at any other error.");
    say(p, false, p->reads, "(require-not " ALWAYS_SHOWN ")" ABSENT);
    say(p, true, "file-test-existence", ALWAYS_SHOWN);
  }
  heading(p, "Folders: the deeper one later, and at one depth a denial last.");
  const char *scratch = "";
  for (size_t i = 0; i < count; i++) {
    const qs_rule *rule = &rules[i];
    if (!allows(rule)) {
      deny(p, rule, less_exceptions(p, rule, denied_place(p, rule->path, true)));
      continue;
    }
    const char *place = filter(p, "subpath", rule->path);
    say(p, true, operations_of(p, rule), place);
    if (is_own_scratch(rule))
      scratch = qs_arena_format(p->arena, "%s (require-not %s)", scratch, place);
  }
  /* A clone of a folder is checked by that folder's name alone. bun clones those of its cache. */
  say(p, false, "file-clone",
      qs_arena_format(p->arena, "(require-all (vnode-type DIRECTORY)%s)", scratch));
}

/* The system's bash ignores TMPDIR for a here-document. It takes the first of /var/tmp, /tmp and
 * the current folder that it may write to. */
static void add_here_documents(planner *p) {
  if (qs_folder_verdict(p->policy, "/private/tmp", true).allowed) return;
  const char *folder = "(literal \"/private/var/tmp\")";
  heading(p, "bash's here-documents");
  say(p, true, qs_arena_format(p->arena, "%s file-write-data", p->looks), folder);
  say(p, true, qs_arena_format(p->arena, "%s " WRITES, p->reads),
      "(require-all (regex #\"^/private/var/tmp/sh-thd[-.0-9A-Za-z]+$\") "
      "(require-not (vnode-type DIRECTORY)) (require-not (vnode-type SYMLINK)))");
}

/* The folders that the caller allowed, as a list of filters. */
static const char *chosen_folders(planner *p, bool writable) {
  const char *filters = "";
  for (const qs_rule *rule = p->policy->rules; rule < p->policy->rules + p->policy->rule_count;
       rule++)
    if (allows(rule) && !(rule->flags & QS_RULE_SYSTEM) &&
        (!writable || rule->kind == QS_ALLOW_WRITE))
      filters = qs_arena_format(p->arena, "%s %s", filters, filter(p, "subpath", rule->path));
  return filters;
}

static void add_overrides(planner *p) {
  heading(p, "Patterns and protected places, which beat any allowed folder.");
  for (const qs_rule *rule = p->policy->rules; rule < p->policy->rules + p->policy->rule_count;
       rule++) {
    if (is_folder_rule(rule) || rule->flags & QS_RULE_GIT_NAME) continue;
    if (rule->pattern[0] && !(p->features & QS_SEATBELT_PATTERNS)) continue;
    const char *covered = rule->pattern[0] ? pattern_filter(p, rule)
                                           : denied_place(p, rule->path, rule->kind != QS_PIN);
    if (rule->kind == QS_NO_LINK)
      covered = qs_arena_format(
          p->arena, "(require-all %s (require-not (vnode-type REGULAR-FILE)))", covered);
    if (qs_is_for_everywhere(rule))
      covered = qs_arena_format(p->arena, "(require-all %s (require-any%s))", covered,
                                chosen_folders(p, false));
    deny(p, rule, less_exceptions(p, rule, covered));
  }
}

/* git's settings and pointers can be written, and the helper checks them when the command ends.
 * Hooks stay closed, and the workspace's own repository stays where it is. */
static void add_git(planner *p) {
  const qs_policy *policy = p->policy;
  if (!policy->guard_git) return;
  heading(p, "git's files");
  const char *dot_git = qs_path_join(p->arena, policy->workspace, ".git");
  const char *own = policy->linked_repository[0] ? policy->linked_repository : dot_git;
  say(p, false, "file-write-unlink", denied_place(p, dot_git, false));
  say(p, false, "file-write-unlink", denied_place(p, qs_path_join(p->arena, own, "hooks"), false));
  for (size_t i = 0; p->features & QS_SEATBELT_PATTERNS && i < policy->rule_count; i++) {
    qs_rule rule = policy->rules[i];
    if (!(rule.flags & QS_RULE_GIT_NAME)) continue;
    qs_buffer_add_text(&p->text, qs_arena_format(p->arena,
                                                 "(if (param \"GIT_BY_NAME\") (deny " WRITES
                                                 " %s" TOLD "))\n",
                                                 pattern_filter(p, &rule)));
    if (!qs_ends_with(rule.pattern, "hooks")) continue;
    rule.pattern = qs_path_join(p->arena, rule.pattern, "*");
    say(p, false, WRITES,
        qs_arena_format(p->arena,
                        "(require-all %s (require-not (regex #\"[.](sample|set-aside)$\")))",
                        pattern_filter(p, &rule)));
  }
}

/* A rename is checked only by its own two paths, not by those of what it carries. */
static void pin_ways(planner *p) {
  heading(p, "The way to a rule's path can be neither moved nor redirected.");
  for (const qs_rule *rule = p->policy->rules; rule < p->policy->rules + p->policy->rule_count;
       rule++) {
    if (rule->flags & QS_RULE_SYSTEM) continue;
    for (const char *way = rule->path; way[0] && way[1]; way = qs_path_parent(p->arena, way)) {
      if (!qs_may_write(p->policy, way).allowed) continue;
      const char *place = denied_place(p, way, false);
      if (allows(rule) && !(rule->flags & QS_RULE_SCRATCH))
        say_once(p, false, "file-write-create",
                 qs_arena_format(p->arena, "(require-all (vnode-type SYMLINK) %s)", place));
      else
        say_once(p, false, MOVES, place);
    }
  }
}

static void show_ways(planner *p) {
  heading(p, "The folders and symlinks on the way to an allowed path can be looked at.");
  for (size_t i = 0; i < p->compiled->root_count; i++) {
    const qs_resolved *place = &p->compiled->roots[i].place;
    if (!qs_may_read(p->policy, place->path).allowed) continue;
    if (place->path[1]) say_once(p, true, p->looks, filter(p, "path-ancestors", place->path));
    for (size_t n = 0; n < place->links.count; n++) {
      const char *link = place->links.items[n];
      say_once(p, true, p->looks,
               qs_arena_format(p->arena, "%s %s", filter(p, "literal", link),
                               filter(p, "path-ancestors", link)));
    }
  }
}

/* bun does not start unless it can list each folder above its own. */
static void list_ancestors(planner *p, qs_resolver *resolver) {
  const qs_policy *policy = p->policy;
  if (!qs_find_program(resolver, qs_environment_get(&p->compiled->environment, "PATH"), "bun"))
    return;
  heading(p, "bun lists the folders above the workspace.");
  for (const char *way = qs_path_parent(p->arena, policy->workspace); way[0] && way[1];
       way = qs_path_parent(p->arena, way))
    if (qs_equal(qs_may_read(policy, way).rule, QS_OUTSIDE_READ))
      say(p, true, "file-read-data",
          qs_arena_format(p->arena, "(require-all (vnode-type DIRECTORY) %s)",
                          filter(p, "literal", way)));
}

/* ---- Programs ---- */

static void add_programs(planner *p, const qs_darwin_input *input) {
  const qs_policy *policy = p->policy;
  if (!qs_has_program_rules(policy)) return;
  heading(p, "commandPolicy");
  if (policy->whitelist) qs_buffer_add_text(&p->text, "(deny process-exec" TOLD ")\n");
  for (size_t i = 0; i < policy->programs.count; i++)
    if (policy->programs.items[i][0] != '/' && p->features & QS_SEATBELT_PATTERNS)
      say(p, policy->whitelist, "process-exec",
          regex_filter(p, qs_name_regex(p->arena, policy->programs.items[i], false),
                       !policy->whitelist));
  /* A name vouches for a program only where a command could not have given it that name. */
  if (policy->whitelist) say(p, false, "process-exec", chosen_folders(p, true) + 1);
  for (size_t i = 0; i < policy->program_files.count; i++)
    if (policy->program_files.items[i][0])
      say(p, policy->whitelist, "process-exec",
          filter(p, "literal", policy->program_files.items[i]));
  say(p, true, "process-exec", filter(p, "literal", input->helper));
  if (policy->whitelist) say(p, true, "process-exec", filter(p, "literal", input->shell));
}

/* ---- The network ---- */

static void allow_sockets_in(planner *p, const char *operations, const char *end,
                             const char *path) {
  say(p, true, operations,
      qs_arena_format(p->arena, "(%s unix-socket %s)", end, filter(p, "subpath", path)));
}

/* A workspace that holds the home folder or /tmp would hold the user's agents and engines too. */
static bool has_own_sockets(const planner *p) {
  const qs_policy *policy = p->policy;
  const char *temp = p->compiled->user_temp;
  return qs_folder_verdict(policy, policy->workspace, true).allowed &&
         !qs_path_within(policy->home, policy->workspace) &&
         !qs_path_within("/private/tmp", policy->workspace) &&
         !qs_path_within("/private/var/run", policy->workspace) &&
         !(temp && qs_path_within(temp, policy->workspace));
}

static void add_workspace_sockets(planner *p) {
  const qs_policy *policy = p->policy;
  allow_sockets_in(p, "network-outbound", "remote", policy->workspace);
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++)
    if (rule->kind == QS_DENY_READ && rule->pattern[0] && p->features & QS_SEATBELT_PATTERNS)
      say(p, false, "network-outbound", less_exceptions(p, rule, pattern_filter(p, rule)));
    else if (rule->kind == QS_DENY_READ && !rule->pattern[0] &&
             qs_path_within(rule->path, policy->workspace))
      say(p, false, "network-outbound", denied_place(p, rule->path, true));
}

static void add_unix_sockets(planner *p) {
  const qs_policy *policy = p->policy;
  const char *own = "";
  heading(
      p,
      "Unix sockets: the workspace's, the session's and the listed ones. No other can be moved.");
  if (has_own_sockets(p)) {
    add_workspace_sockets(p);
    own = qs_arena_format(p->arena, " (require-not %s)", filter(p, "subpath", policy->workspace));
  }
  for (const qs_rule *rule = policy->rules; rule < policy->rules + policy->rule_count; rule++) {
    if (rule->kind != QS_ALLOW_WRITE || rule->flags & QS_RULE_SYSTEM) continue;
    allow_sockets_in(p, "network-bind network-inbound", "local", rule->path);
    if (!(rule->flags & QS_RULE_SCRATCH)) continue;
    allow_sockets_in(p, "network-outbound", "remote", rule->path);
    own = qs_arena_format(p->arena, "%s (require-not %s)", own, filter(p, "subpath", rule->path));
  }
  for (size_t i = 0; i < policy->unix_sockets.count; i++)
    if (policy->unix_sockets.items[i][0] == '/')
      allow_sockets_in(p, "network-outbound", "remote", policy->unix_sockets.items[i]);
  say(p, false, "file-write-unlink file-link",
      qs_arena_format(p->arena, "(require-all (vnode-type SOCKET)%s)", own));
  say(p, false, "file-write-unlink", SOCKET_FOLDERS);
}

/* A denial of any name for the loopback holds for them all, as Seatbelt has only the one. */
static bool names_loopback(const char **entry, unsigned port, bool allow) {
  const qs_strings one = {entry, 1};
  qs_destination v4 = {.ip = qs_ip_from_v4((uint8_t[]){127, 0, 0, 1}), .port = port};
  qs_destination v6 = {.ip = {{[15] = 1}}, .port = port};
  return allow ? qs_find_domain(&one, &v4) && qs_find_domain(&one, &v6) && **entry != '*'
               : qs_find_domain(&one, &v4) || qs_find_domain(&one, &v6);
}

qs_port_listing qs_loopback_listing(const qs_policy *policy, unsigned port) {
  for (size_t i = 0; policy->network && i < policy->denied_domains.count; i++)
    if (names_loopback(&policy->denied_domains.items[i], port, false)) return QS_PORT_DENIED;
  for (size_t i = 0; policy->network && i < policy->allowed_domains.count; i++)
    if (names_loopback(&policy->allowed_domains.items[i], port, true)) return QS_PORT_ALLOWED;
  return QS_PORT_UNLISTED;
}

/* Clients do not send the loopback through a proxy, so the ports that are listed open directly. */
static void add_loopback(planner *p, const qs_strings *list, bool allow) {
  for (size_t i = 0; i < list->count; i++) {
    const char *colon = strrchr(list->items[i], ':');
    unsigned port = colon && !strchr(colon, ']') ? (uint16_t)strtoul(colon + 1, NULL, 10) : 0;
    if (!names_loopback(&list->items[i], port, allow)) continue;
    say(p, allow, "network-outbound",
        port ? qs_arena_format(p->arena, "(remote tcp \"localhost:%u\")", port)
             : "(remote tcp \"localhost:*\")");
  }
}

static void add_network(planner *p) {
  heading(p, "The loopback, less the ports on which the host listens: @LOOPBACK@");
  if (!p->policy->network) return;
  heading(p, "The network, through the gateway; and what TLS clients ask of the system.");
  add_loopback(p, &p->policy->allowed_domains, true);
  add_loopback(p, &p->policy->denied_domains, false);
  say(p, true, "network-outbound", "(remote tcp \"localhost:@PORT@\")");
  say(p, true, "mach-lookup",
      "(global-name \"com.apple.trustd.agent\") (global-name \"com.apple.trustd\")");
}

/* It comes last, so that the probe would reach the host if it matched a connection. */
static void add_sendfile(planner *p) {
  if (!(p->features & QS_SEATBELT_SENDFILE)) return;
  heading(p, "sendfile on a socket that is connected already, which is checked with no address.");
  say(p, true, "network-outbound",
      "(require-all (local tcp \"*:*\") (require-not (remote ip \"*:*\")))");
}

qs_darwin_plan qs_plan_darwin(qs_resolver *resolver, const qs_compiled *compiled,
                              const qs_darwin_input *input) {
  qs_arena *arena = resolver->arena;
  bool absence = input->features & QS_SEATBELT_ABSENCE;
  planner p = {.arena = arena,
               .compiled = compiled,
               .policy = &compiled->policy,
               .features = input->features,
               .reads =
                   absence ? "file-read* file-clone file-test-existence" : "file-read* file-clone",
               .looks = absence ? "file-read-metadata file-test-existence" : "file-read-metadata"};
  qs_buffer_add_text(&p.text, input->base);
  add_folders(&p);
  add_here_documents(&p);
  add_overrides(&p);
  add_git(&p);
  pin_ways(&p);
  show_ways(&p);
  list_ancestors(&p, resolver);
  heading(&p, "The command's script, if it is too long for an argument.");
  say(&p, true, p.reads, "(literal (param \"SCRIPT\"))");
  add_programs(&p, input);
  add_unix_sockets(&p);
  add_network(&p);
  add_sendfile(&p);
  if (p.text.failed) arena->failed = true;
  qs_darwin_plan plan = {arena->failed ? "" : qs_arena_copy(arena, p.text.data), p.parameters};
  qs_buffer_free(&p.text);
  return plan;
}
