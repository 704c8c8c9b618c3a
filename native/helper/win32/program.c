#include "helper/win32/program.h"

#include <errno.h>
#include <string.h>

#include "base/text.h"
#include "os/win32/system.h"
#include "policy/path.h"
#include "policy/windows_path.h"

static const char *const extensions[] = {".com", ".exe", ".bat", ".cmd"};

static const char *value_of(const qs_start *start, const char *name) {
  for (size_t i = 0; i < start->environment.count; i++)
    if (qs_same_start(start->environment.items[i], name, strlen(name), true))
      return start->environment.items[i] + strlen(name);
  return NULL;
}

static const char *without_extension(qs_arena *arena, const char *path) {
  const char *tidy = qs_tidy(arena, path);
  for (size_t i = 0; i < QS_COUNT(extensions); i++)
    if (qs_ends_with(tidy, extensions[i])) return qs_arena_slice(arena, tidy, strlen(tidy) - 4);
  return tidy;
}

/* "npm" is a shell script, and "npm.cmd" beside it is the program. */
static const char *with_extension(qs_resolver *resolver, const char *path) {
  qs_arena *arena = resolver->arena;
  if (!qs_equal(without_extension(arena, path), qs_tidy(arena, path)))
    return qs_resolve(resolver, path).entry.type == QS_FILE ? path : NULL;
  for (size_t i = 0; i < QS_COUNT(extensions); i++) {
    const char *whole = qs_arena_format(arena, "%s%s", path, extensions[i]);
    if (qs_resolve(resolver, whole).entry.type == QS_FILE) return whole;
  }
  return NULL;
}

/* Unlike Windows, this never looks in the cwd for a bare name. */
static const char *find_program(qs_resolver *resolver, const qs_start *start, const char *word) {
  qs_arena *arena = resolver->arena;
  const char *name = qs_from_windows(arena, word), *found = NULL;
  if (strchr(name, '/'))
    return with_extension(
        resolver, qs_path_absolute(arena, start->cwd, qs_on_volume_of(arena, start->cwd, name)));
  qs_strings folders = qs_search_folders(resolver, value_of(start, "PATH="));
  /* Git for Windows puts only git on PATH, and the bash that is there starts WSL. */
  bool bash = qs_equal(without_extension(arena, name), "bash");
  for (size_t i = 0; bash && !found && i < folders.count; i++)
    if (with_extension(resolver, qs_path_join(arena, folders.items[i], "git")))
      found = with_extension(resolver, qs_path_absolute(arena, folders.items[i], "../bin/bash"));
  for (size_t i = 0; !found && i < folders.count; i++)
    found = with_extension(resolver, qs_path_join(arena, folders.items[i], name));
  return found;
}

typedef struct {
  qs_resolver *resolver;
  const qs_start *start;
} search;

/* cmd does look in the cwd. */
static bool is_batch(void *context, const char *word) {
  const search *s = context;
  qs_arena *arena = s->resolver->arena;
  const char *found = find_program(s->resolver, s->start, qs_arena_format(arena, "./%s", word));
  if (!found) found = find_program(s->resolver, s->start, word);
  found = qs_tidy(arena, found ? found : "");
  return qs_ends_with(found, ".cmd") || qs_ends_with(found, ".bat");
}

const char *qs_image_refusal(qs_arena *arena, const qs_policy *policy, const char *path) {
  const char *plain = without_extension(arena, path);
  for (size_t i = 0; i < policy->programs.count; i++) {
    const char *entry = policy->programs.items[i];
    bool named = entry[0] != '/';
    if (!qs_equal(without_extension(arena, entry), named ? qs_path_name(plain) : plain)) continue;
    if (!policy->whitelist) return qs_arena_format(arena, "commandPolicy blacklist \"%s\"", entry);
    /* A name vouches for a program only where a command could not have given it that name. */
    if (!named || !qs_may_write(policy, path).allowed) return NULL;
  }
  return policy->whitelist ? "commandPolicy whitelist" : NULL;
}

bool qs_choose_command(qs_arena *arena, const qs_policy *policy, const qs_start *start,
                       qs_windows_command *command, qs_error *err) {
  qs_resolver resolver = {.disk = &qs_real_disk, .arena = arena};
  const char *program = find_program(&resolver, start, start->argv.items[0]),
             *temp = value_of(start, "TEMP=");
  wchar_t system[MAX_PATH] = L"";
  if (!program) {
    qs_fail(err, QS_EXECUTION_FAILED, "%s was not found on the command's PATH",
            start->argv.items[0]);
    err->os_error = ENOENT;
    return false;
  }
  const char *shown = qs_to_windows(arena, program);
  if (start->through_shell) {
    *command = qs_shell_command(
        arena, shown, start->script,
        qs_arena_format(arena, "%s\\qiming-%s", temp ? temp : "", qs_random_name(arena)),
        &(qs_batch_finder){is_batch, &(search){&resolver, start}});
    return true;
  }
  const char *file = qs_resolve(&resolver, program).path, *rule = NULL;
  if (policy) {
    qs_verdict read = qs_may_read(policy, file);
    rule = read.allowed ? qs_image_refusal(arena, policy, file) : read.rule;
  }
  if (rule)
    return qs_fail(err, QS_PERMISSION_DENIED, "exec refused: %s (%s)", shown, qs_reason_text(rule));
  GetSystemDirectoryW(system, MAX_PATH);
  return qs_program_command(arena, shown, &start->argv,
                            qs_arena_format(arena, "%s\\cmd.exe", qs_narrow(arena, system, -1)),
                            command, err);
}
