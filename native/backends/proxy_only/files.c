/* The host's own file calls, checked by the matcher. */
#include <errno.h>

#include "backends/proxy_only/system.h"
#include "policy/path.h"

typedef struct {
  qs_arena arena;
  qs_resolver resolver;
  qs_resolved place;
  const char *verb;
  qs_error *err;
} file_call;

static bool fail(const file_call *call, int error) {
  const char *path = qs_outer_path(&call->resolver, call->place.path);
  if (error == EFBIG)
    return qs_fail(
        call->err, QS_EXECUTION_FAILED,
        "could not %s %.500s: it is over the limit of %d MiB. Use a command for such files.",
        call->verb, path, QS_LARGEST_FILE >> 20);
  errno = error;
  return qs_fail_errno(call->err, "could not %s %.500s", call->verb, path);
}

static bool admit(const file_call *call, const char *path, qs_verdict verdict) {
  if (verdict.allowed && !(verdict.flags & QS_RULE_PROVIDED)) return true;
  return qs_fail(call->err, QS_PERMISSION_DENIED, "%s refused: %.500s (%s)", call->verb,
                 qs_outer_path(&call->resolver, path),
                 verdict.allowed ? "only commands have this path, inside the sandbox"
                                 : qs_reason_text(verdict.rule));
}

/* The policy is asked whether or not anything is there: a denied file's absence is not told. */
static bool find(file_call *call, const qs_policy *policy, const char *path, bool write) {
  qs_verdict (*may)(const qs_policy *, const char *) = write ? qs_may_write : qs_may_read;
  call->resolver = (qs_resolver){.disk = qs_os_disk(), .arena = &call->arena};
  call->place = qs_resolve(&call->resolver, path);
  if (call->arena.failed) return qs_fail_memory(call->err);
  for (size_t i = 0; i < call->place.links.count; i++) {
    const char *link = call->place.links.items[i];
    qs_verdict verdict = may(policy, link);
    if (verdict.by_pattern) return admit(call, link, verdict);
  }
  return admit(call, call->place.path, may(policy, call->place.path));
}

static bool find_file(file_call *call, const qs_policy *policy, const char *path, bool write) {
  if (!find(call, policy, path, write)) return false;
  qs_entry_type type = call->place.entry.type;
  if (type == QS_FOLDER) return fail(call, EISDIR);
  return type != QS_SPECIAL ||
         qs_fail(call->err, QS_EXECUTION_FAILED, "could not %s %.500s: it is not a regular file",
                 call->verb, qs_outer_path(&call->resolver, path));
}

bool qs_backend_read_file(const qs_policy *policy, const char *path, qs_buffer *content,
                          qs_error *err) {
  file_call call = {.verb = "read", .err = err};
  bool done = find_file(&call, policy, path, false);
  int error = done ? qs_read_real_file(call.place.path, content) : 0;
  if (error) done = fail(&call, error);
  qs_arena_free(&call.arena);
  return done;
}

/* All are checked before the first is made. */
static bool make_parents(file_call *call, const qs_policy *policy) {
  qs_strings missing = {0};
  for (const char *folder = qs_path_parent(&call->arena, call->place.path);
       !qs_path_within(call->place.existing, folder);
       folder = qs_path_parent(&call->arena, folder)) {
    if (!admit(call, folder, qs_may_write(policy, folder))) return false;
    qs_strings_add(&call->arena, &missing, folder);
  }
  if (call->arena.failed) return qs_fail_memory(call->err);
  while (missing.count > 0) {
    int error = qs_make_real_folder(missing.items[--missing.count]);
    if (error && error != EEXIST) return fail(call, error);
  }
  return true;
}

bool qs_backend_write_file(qs_backend_session *session, const qs_policy *policy, const char *path,
                           const qs_buffer *content, unsigned mode, qs_error *err) {
  (void)session;
  file_call call = {.verb = "write", .err = err};
  bool done = find_file(&call, policy, path, true) &&
              (content->length <= QS_LARGEST_FILE || fail(&call, EFBIG)) &&
              make_parents(&call, policy);
  int error = done ? qs_write_real_file(call.place.path, content->data, content->length, mode) : 0;
  if (error) done = fail(&call, error);
  qs_arena_free(&call.arena);
  return done;
}

bool qs_backend_remove_file(qs_backend_session *session, const qs_policy *policy, const char *path,
                            qs_error *err) {
  (void)session;
  file_call call = {.verb = "remove", .err = err};
  call.resolver = (qs_resolver){.disk = qs_os_disk(), .arena = &call.arena};
  call.place.path = qs_as_spelt(&call.resolver, path);
  bool done = call.arena.failed
                  ? qs_fail_memory(err)
                  : admit(&call, call.place.path, qs_may_write(policy, call.place.path));
  int error = done ? qs_remove_real_entry(call.place.path) : 0;
  if (error) done = fail(&call, error);
  qs_arena_free(&call.arena);
  return done;
}

bool qs_backend_list_folder(qs_arena *arena, const qs_policy *policy, const char *path,
                            const char **real, qs_strings *names, qs_error *err) {
  file_call call = {.verb = "list", .err = err};
  bool done = find(&call, policy, path, false) &&
              (call.place.entry.type == QS_FOLDER ||
               fail(&call, call.place.entry.type == QS_MISSING ? ENOENT : ENOTDIR));
  if (done) {
    *real = qs_arena_copy(arena, call.place.path);
    *names = qs_os_disk()->list(qs_os_disk(), arena, *real, QS_MARKED_NAMES);
  }
  qs_arena_free(&call.arena);
  return done;
}

qs_verdict qs_backend_explain_write(qs_backend_session *session, qs_arena *arena,
                                    const qs_policy *policy, const qs_resolved *place) {
  (void)session;
  (void)arena;
  return qs_may_write(policy, place->path);
}
