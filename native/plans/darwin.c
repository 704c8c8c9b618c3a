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

#define READS "file-read* file-clone"
#define WRITES "file-write* file-link"
#define MOVES "file-write-unlink file-write-create"
#define TOLD " (with message \"@MARK@\")"

/* Where the system's and the user's servers keep their sockets. */
#define SOCKET_FOLDERS                                                                             \
  "(regex "                                                                                        \
  "#\"^/private/(tmp|var/folders/[^/]+/[^/]+/T)/(com\\.apple\\.|tmux-|ssh-|\\.X11)[^/]*$\")"

typedef struct {
  qs_arena *arena;
  const qs_compiled *compiled;
  const qs_policy *policy;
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

/* As in the matcher, ignoring case only ever denies more. */
static const char *denied_place(planner *p, const char *path, bool below) {
  if (!p->policy->ignore_case) return filter(p, below ? "subpath" : "literal", path);
  return filter(p, "regex", qs_folded_regex(p->arena, path, below));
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

static const char *operations_of(const qs_rule *rule) {
  /* Making a folder cannot be told from moving one there, with all that it holds. */
  if (rule->kind == QS_NO_LINK) return MOVES;
  return rule->kind == QS_ALLOW_READ                                  ? READS
         : rule->kind == QS_ALLOW_WRITE || rule->kind == QS_DENY_READ ? READS " " WRITES
                                                                      : WRITES;
}

/* Narrows `covered`, the filter of a rule, by the rule's exceptions. */
static const char *less_exceptions(planner *p, const qs_rule *rule, const char *covered) {
  const qs_policy *policy = p->policy;
  qs_buffer all = {0};
  for (size_t i = 0; i < policy->exception_count; i++) {
    if (!qs_exception_narrows(&policy->exceptions[i], rule)) continue;
    const char *regex = qs_exception_regex(p->arena, policy, &policy->exceptions[i]);
    qs_buffer_add_text(&all,
                       qs_arena_format(p->arena, " (require-not %s)", filter(p, "regex", regex)));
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
  heading(p, "Folders: the deeper one later, and at one depth a denial last.");
  for (size_t i = 0; i < count; i++) {
    const qs_rule *rule = &rules[i];
    say(p, allows(rule), operations_of(rule),
        allows(rule) ? filter(p, "subpath", rule->path)
                     : less_exceptions(p, rule, denied_place(p, rule->path, true)));
  }
  /* A clone of a folder is checked by that folder's name alone. */
  say(p, false, "file-clone", "(vnode-type DIRECTORY)");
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
    if (is_folder_rule(rule)) continue;
    const char *covered = rule->pattern[0]
                              ? filter(p, "regex", qs_pattern_regex(p->arena, p->policy, rule))
                              : denied_place(p, rule->path, rule->kind != QS_PIN);
    if (rule->kind == QS_NO_LINK)
      covered = qs_arena_format(
          p->arena, "(require-all %s (require-not (vnode-type REGULAR-FILE)))", covered);
    if (qs_is_for_everywhere(rule))
      covered = qs_arena_format(p->arena, "(require-all %s (require-any%s))", covered,
                                chosen_folders(p, false));
    say_once(p, false, operations_of(rule), less_exceptions(p, rule, covered));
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
    if (place->path[1])
      say_once(p, true, "file-read-metadata", filter(p, "path-ancestors", place->path));
    for (size_t n = 0; n < place->links.count; n++) {
      const char *link = place->links.items[n];
      say_once(p, true, "file-read-metadata",
               qs_arena_format(p->arena, "%s %s", filter(p, "literal", link),
                               filter(p, "path-ancestors", link)));
    }
  }
}

/* ---- Programs ---- */

static void add_programs(planner *p, const qs_darwin_input *input) {
  const qs_policy *policy = p->policy;
  if (!qs_has_program_rules(policy)) return;
  heading(p, "commandPolicy");
  if (policy->whitelist) qs_buffer_add_text(&p->text, "(deny process-exec" TOLD ")\n");
  for (size_t i = 0; i < policy->programs.count; i++)
    if (policy->programs.items[i][0] != '/')
      say(p, policy->whitelist, "process-exec",
          filter(p, "regex", qs_name_regex(p->arena, policy->programs.items[i], false)));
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

static void add_unix_sockets(planner *p) {
  const qs_policy *policy = p->policy;
  const char *own = "";
  heading(p, "Unix sockets: the session's own, and the listed ones. No other can be moved there.");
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

/* Clients do not send the loopback through a proxy, so the ports that are listed open directly. */
static void add_loopback(planner *p, const qs_strings *list, bool allow) {
  for (size_t i = 0; i < list->count; i++) {
    const qs_strings one = {&list->items[i], 1};
    const char *colon = strrchr(list->items[i], ':');
    unsigned port = colon && !strchr(colon, ']') ? (uint16_t)strtoul(colon + 1, NULL, 10) : 0;
    /* A denial of any name for the loopback holds for them all, as Seatbelt has only the one. */
    qs_destination v4 = {.ip = qs_ip_from_v4((uint8_t[]){127, 0, 0, 1}), .port = port};
    qs_destination v6 = {.ip = {{[15] = 1}}, .port = port};
    if (allow ? !qs_find_domain(&one, &v4) || !qs_find_domain(&one, &v6) || one.items[0][0] == '*'
              : !qs_find_domain(&one, &v4) && !qs_find_domain(&one, &v6))
      continue;
    say(p, allow, "network-outbound",
        port ? qs_arena_format(p->arena, "(remote tcp \"localhost:%u\")", port)
             : "(remote tcp \"localhost:*\")");
  }
}

static void add_network(planner *p) {
  if (!p->policy->network) return;
  heading(p, "The network, through the gateway; and what TLS clients ask of the system.");
  add_loopback(p, &p->policy->allowed_domains, true);
  add_loopback(p, &p->policy->denied_domains, false);
  say(p, true, "network-outbound", "(remote tcp \"localhost:@PORT@\")");
  say(p, true, "mach-lookup",
      "(global-name \"com.apple.trustd.agent\") (global-name \"com.apple.trustd\") "
      "(global-name \"com.apple.SystemConfiguration.configd\")");
}

qs_darwin_plan qs_plan_darwin(qs_arena *arena, const qs_compiled *compiled,
                              const qs_darwin_input *input) {
  planner p = {.arena = arena, .compiled = compiled, .policy = &compiled->policy};
  qs_buffer_add_text(&p.text, input->base);
  add_folders(&p);
  add_overrides(&p);
  pin_ways(&p);
  show_ways(&p);
  add_programs(&p, input);
  add_unix_sockets(&p);
  add_network(&p);
  if (p.text.failed) arena->failed = true;
  qs_darwin_plan plan = {arena->failed ? "" : qs_arena_copy(arena, p.text.data), p.parameters};
  qs_buffer_free(&p.text);
  return plan;
}
