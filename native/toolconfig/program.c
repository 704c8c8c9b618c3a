/* Makes a whole program readable: its file, the script that it is to run, and their packages.
 *
 * The caller names the program, but a command may have written what is found on the way. So a
 * symlink that a command could have made opens nothing, and neither does the text of such a file.
 */
#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "policy/pattern.h"
#include "policy/planted.h"
#include "toolconfig/steps.h"

/* MOST_SEARCH_BYTES leaves room below the size at which the resolver gives up. */
enum { MOST_PACKAGES = 1000, MOST_SEARCH_BYTES = 28 << 20 };

#define LABEL "the program's own files"
#define MODULES "node_modules"

typedef struct {
  qs_compiler *c;
  const qs_config *config;
  const cJSON *table;
  qs_strings packages; /* real folders, each once, whose dependencies are wanted */
} program_search;

/* Whether the command itself can change what is at this real path, or could under other options. */
static bool is_commands_own(const program_search *s, const char *path) {
  const qs_policy *policy = s->c->policy;
  return qs_path_within(path, policy->workspace) || qs_folder_verdict(policy, path, true).allowed;
}

static bool may_be_forged(const program_search *s, const char *path) {
  return is_commands_own(s, path) || qs_is_planted(s->c, s->config, path);
}

static const char *forged_link(const program_search *s, const qs_resolved *place) {
  for (size_t i = 0; i < place->links.count; i++)
    if (may_be_forged(s, place->links.items[i])) return place->links.items[i];
  return NULL;
}

static bool is_denied(qs_verdict verdict) {
  return !verdict.allowed && !qs_equal(verdict.rule, QS_OUTSIDE_READ);
}

/* Makes a file or folder readable if it may be. Returns whether it is the program's to use, so that
 * what it needs in turn can be looked for. */
static bool open_place(program_search *s, qs_resolved place) {
  qs_compiler *c = s->c;
  if (place.entry.type != QS_FILE && place.entry.type != QS_FOLDER) return false;
  qs_verdict verdict = qs_may_read(c->policy, place.path);
  if (is_denied(verdict) || qs_path_within(c->policy->home, place.path)) return false;
  if (forged_link(s, &place)) return verdict.allowed && is_commands_own(s, place.path);
  /* It is no system rule, since deny patterns skip what only those allow. */
  if (!verdict.allowed) qs_add_rule(c, (qs_rule){QS_ALLOW_READ, 0, place.path, "", LABEL});
  if (!verdict.allowed || place.links.count > 0) qs_add_root(c, place, false);
  return true;
}

/* ---- Packages ---- */

static bool has_file(const program_search *s, const char *folder, const char *name) {
  return qs_look(s->c->resolver, qs_path_join(s->c->arena, folder, name)).type == QS_FILE;
}

/* The caller deletes the tree, which is NULL if the folder has no package.json that parses. */
static cJSON *read_manifest(const program_search *s, const char *folder) {
  if (!has_file(s, folder, "package.json")) return NULL;
  return cJSON_Parse(
      qs_read_text(s->c->resolver, qs_path_join(s->c->arena, folder, "package.json")));
}

/* Whether `folder` is node_modules/NAME or node_modules/@SCOPE/NAME. */
static bool is_installed(qs_arena *arena, const char *folder) {
  const char *above = qs_path_parent(arena, folder);
  if (qs_path_name(above)[0] == '@') above = qs_path_parent(arena, above);
  return qs_equal(qs_path_name(above), MODULES) && !strchr("@.", qs_path_name(folder)[0]);
}

static bool is_package(const program_search *s, const char *folder) {
  qs_arena *arena = s->c->arena;
  if (strstr(folder, "/" MODULES "/")) return is_installed(arena, folder);
  qs_strings markers = qs_json_strings(arena, s->table, "packageMarkers");
  for (size_t i = 0; i < markers.count; i++)
    if (has_file(s, folder, markers.items[i])) return true;
  /* One that only sets "type" is a part of a package. */
  cJSON *manifest = read_manifest(s, folder);
  bool whole = qs_json_at(manifest, "name") || qs_json_at(manifest, "dependencies");
  cJSON_Delete(manifest);
  return whole;
}

/* Returns the nearest package that is or holds a real path, or NULL. The search stays inside the
 * command's own folders, or removing a package.json there would open the project around them. */
static const char *package_of(const program_search *s, const char *path) {
  bool own = is_commands_own(s, path);
  for (const char *at = path; !s->c->arena->failed; at = qs_path_parent(s->c->arena, at)) {
    if (qs_path_within(s->c->policy->home, at) || qs_equal(qs_path_name(at), MODULES) ||
        (own && !is_commands_own(s, at)) || qs_is_temporary_folder(s->c, at))
      break;
    if (qs_look(s->c->resolver, at).type == QS_FOLDER && is_package(s, at)) return at;
  }
  return NULL;
}

static void add_package(program_search *s, qs_resolved place) {
  if (s->packages.count < MOST_PACKAGES && open_place(s, place) &&
      !qs_strings_has(&s->packages, place.path))
    qs_strings_add(s->c->arena, &s->packages, place.path);
}

/* Whether this is NAME or @SCOPE/NAME, and so leads nowhere else. */
static bool is_package_name(const char *name) {
  const char *slash = strchr(name, '/'), *last = slash ? slash + 1 : name;
  return (name[0] == '@') == (slash != NULL) && last[0] && last[0] != '.' && !strchr(last, '/') &&
         !strpbrk(name, "\\:");
}

/* A command can write a manifest with any number of names, and each look takes the app's memory. */
static bool may_search(const program_search *s) {
  return !s->c->arena->failed && s->c->arena->size < MOST_SEARCH_BYTES;
}

/* Finds a dependency as Node does. A forged manifest gets no folder that is only linked in. */
static void add_dependency(program_search *s, const char *from, const char *name, bool forged) {
  qs_arena *arena = s->c->arena;
  const char *below = qs_path_join(arena, MODULES, name);
  for (const char *at = from; may_search(s); at = qs_path_parent(arena, at)) {
    qs_resolved place = qs_resolve(s->c->resolver, qs_path_join(arena, at, below));
    if (place.entry.type == QS_FOLDER) {
      if (!forged || is_installed(arena, place.path) || is_commands_own(s, place.path))
        add_package(s, place);
      return;
    }
    if (qs_equal(at, "/")) return;
  }
}

static void add_dependencies(program_search *s, const char *folder) {
  static const char *const kinds[] = {"dependencies", "optionalDependencies", "peerDependencies"};
  cJSON *manifest = read_manifest(s, folder);
  bool forged = manifest && may_be_forged(s, qs_path_join(s->c->arena, folder, "package.json"));
  for (size_t i = 0; i < QS_COUNT(kinds); i++) {
    const cJSON *list = qs_json_at(manifest, kinds[i]), *item;
    cJSON_ArrayForEach(item, list) {
      if (may_search(s) && item->string && is_package_name(item->string))
        add_dependency(s, folder, item->string, forged);
    }
  }
  cJSON_Delete(manifest);
}

static void add_package_of(program_search *s, const char *path) {
  const char *package = package_of(s, path);
  if (package) add_package(s, qs_resolve(s->c->resolver, package));
}

/* ---- Programs ---- */

static bool lists(const program_search *s, const cJSON *object, const char *key, const char *word) {
  qs_strings patterns = qs_json_strings(s->c->arena, object, key);
  for (size_t i = 0; i < patterns.count; i++)
    if (qs_pattern_matches_name(patterns.items[i], word, false)) return true;
  return false;
}

/* Returns the row of `interpreters` for a program of this name, or NULL. */
static const cJSON *interpreter_named(const program_search *s, const char *name) {
  const cJSON *rows = qs_json_at(s->table, "interpreters"), *row;
  if (qs_ends_with(name, ".exe")) name = qs_arena_slice(s->c->arena, name, strlen(name) - 4);
  cJSON_ArrayForEach(row, rows) {
    if (lists(s, row, "names", name)) return row;
  }
  return NULL;
}

/* Opens the libraries beside the folder that names a program, such as a virtual environment's, and
 * those beside its real file. */
static void add_prefixes(program_search *s, const char *named, const char *real) {
  const char *paths[] = {named, real};
  for (size_t i = 0; i < QS_COUNT(paths); i++) {
    qs_resolved bin = qs_resolve(s->c->resolver, qs_path_parent(s->c->arena, paths[i]));
    if (!is_commands_own(s, bin.path) && !forged_link(s, &bin) &&
        !is_denied(qs_may_read(s->c->policy, bin.path)))
      qs_add_prefix(s->c, bin.path);
  }
}

/* Opens what a script starts: the interpreter of its "#!" line, and the file behind one of the
 * shell scripts that pnpm puts in node_modules/.bin in place of symlinks. */
static void add_started(program_search *s, const char *file) {
  static const char shim[] = "\"$basedir/../";
  qs_compiler *c = s->c;
  const char *text = may_be_forged(s, file) ? NULL : qs_read_text(c->resolver, file);
  if (!text || !qs_starts_with(text, "#!")) return;
  const char *word = text + 2 + strspn(text + 2, " \t");
  const char *named = qs_arena_slice(c->arena, word, strcspn(word, " \t\r\n"));
  if (named[0] == '/' && interpreter_named(s, qs_path_name(named))) {
    qs_resolved interpreter = qs_resolve(c->resolver, named);
    if (open_place(s, interpreter)) add_prefixes(s, named, interpreter.path);
  }
  const char *folder = qs_path_parent(c->arena, file), *target = strstr(text, shim);
  if (!target || !qs_ends_with(folder, "/" MODULES "/.bin")) return;
  target += strlen(shim);
  target = qs_arena_slice(c->arena, target, strcspn(target, "\"\n"));
  qs_resolved place =
      qs_resolve(c->resolver, qs_path_absolute(c->arena, qs_path_parent(c->arena, folder), target));
  if (open_place(s, place)) add_package_of(s, place.path);
}

/* Explains why a file that the caller named stays closed, which would else look like a missing one.
 * Returns true if it is missing indeed, or readable anyway. */
static bool check_closed(program_search *s, const char *path, qs_resolved place, qs_error *err) {
  qs_verdict verdict = qs_may_read(s->c->policy, place.path);
  const char *link = forged_link(s, &place);
  if (place.entry.type != QS_FILE || verdict.allowed) return true;
  if (link && !is_denied(verdict)) return qs_fail_planted(s->c, "the program", path, link, err);
  return qs_fail(err, QS_PERMISSION_DENIED,
                 "the program %.600s may not be read (%s). Move it, or change that rule.",
                 qs_outer_path(s->c->resolver, path), qs_reason_text(verdict.rule));
}

static const char *locate(const program_search *s, const char *word) {
  qs_compiler *c = s->c;
  const char *cwd = qs_resolve(c->resolver, c->facts->program_cwd).path;
  return qs_path_absolute(c->arena, cwd, qs_inner_path(c->resolver, word));
}

static bool add_script(program_search *s, const char *word, qs_error *err) {
  const char *path = locate(s, word);
  qs_resolved place = qs_resolve(s->c->resolver, path);
  if (place.entry.type == QS_FOLDER && !is_package(s, place.path)) return true;
  if (!open_place(s, place)) return check_closed(s, path, place, err);
  add_package_of(s, place.path);
  return true;
}

/* Opens the script among an interpreter's arguments. Those after it are only data. */
static bool add_scripts(program_search *s, const cJSON *interpreter, qs_error *err) {
  const qs_strings *words = &s->c->facts->program;
  for (size_t i = 1; i < words->count; i++) {
    const char *word = words->items[i];
    if (lists(s, interpreter, "noScript", word)) break;
    if (lists(s, interpreter, "loads", word)) {
      if (++i < words->count && !add_script(s, words->items[i], err)) return false;
    } else if (lists(s, interpreter, "takesValue", word)) {
      i++;
    } else if (word[0] != '-' && !lists(s, interpreter, "verbs", word)) {
      return add_script(s, word, err);
    }
  }
  return true;
}

/* Whether this real file is the app's own executable, told to act as Node. */
static bool is_app_as_node(const program_search *s, const char *file) {
  const qs_strings *paths = &s->c->facts->app_paths;
  if (!qs_environment_get(&s->c->out->environment, "ELECTRON_RUN_AS_NODE")) return false;
  for (size_t i = 0; i < paths->count; i++)
    if (qs_path_within(file, qs_resolve(s->c->resolver, paths->items[i]).path)) return true;
  return false;
}

static bool add_program(program_search *s, const char *path, qs_error *err) {
  qs_compiler *c = s->c;
  qs_resolved place = qs_resolve(c->resolver, path);
  if (place.entry.type != QS_FILE) return true;
  const cJSON *interpreter =
      interpreter_named(s, is_app_as_node(s, place.path) ? "node" : qs_path_name(path));
  if (!open_place(s, place)) {
    if (!check_closed(s, path, place, err)) return false;
  } else if (interpreter) {
    add_prefixes(s, path, place.path);
  } else {
    add_package_of(s, place.path);
    if (s->packages.count == 0) add_prefixes(s, path, place.path);
    add_started(s, place.path);
  }
  return !interpreter || add_scripts(s, interpreter, err);
}

bool qs_compile_program(qs_compiler *c, const qs_config *config, qs_error *err) {
  if (c->facts->program.count == 0 || !c->facts->program_cwd) return true;
  program_search s = {c, config, qs_json_at(c->facts->tables, "toolchains"), {0}};
  const char *name = c->facts->program.items[0];
  const char *path =
      strchr(qs_inner_path(c->resolver, name), '/')
          ? locate(&s, name)
          : qs_find_program(c->resolver, qs_environment_get(&c->out->environment, "PATH"), name);
  if (path && !add_program(&s, path, err)) return false;
  /* Windows finds a program without its extension, and the helper knows how. */
  const cJSON *interpreter = path ? NULL : interpreter_named(&s, name);
  if (interpreter && !add_scripts(&s, interpreter, err)) return false;
  for (size_t i = 0; i < s.packages.count && may_search(&s); i++)
    add_dependencies(&s, s.packages.items[i]);
  return true;
}
