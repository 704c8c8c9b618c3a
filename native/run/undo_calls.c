#include "run/undo_calls.h"

#include <string.h>

#include "base/text.h"
#include "policy/path.h"
#include "run/checkpoints.h"
#include "run/json_writer.h"
#include "run/undo_rules.h"
#include "undo/git_use.h"
#include "undo/restore.h"

enum { LARGEST_DIFFED = 1 << 20, MOST_DIFFED_BYTES = 32 << 20 };

typedef struct {
  qs_request *request;
  qs_arena *arena;
  qs_undo_scope scope;
  qs_store_history history;
  qs_undo_rules rules;
  qs_buffer *out, *data;
  qs_error *err;
} store_call;

static const char *argument(const store_call *c, const char *key) {
  return qs_json_text(c->request->command, key);
}

static bool flag(const store_call *c, const char *key) {
  return cJSON_IsTrue(qs_json_at(c->request->command, key));
}

/* The real path of the workspace that the call names, or NULL. */
static const char *named_workspace(const store_call *c) {
  qs_resolver *resolver = &c->request->resolver;
  const char *given = qs_inner_path(resolver, argument(c, "folder"));
  return given ? qs_resolve(resolver, qs_path_absolute(c->arena, "/", given)).path : NULL;
}

static void add_path(const store_call *c, const char *key, const char *path) {
  qs_add_text(c->out, key, path[0] ? qs_outer_path(&c->request->resolver, path) : "");
}

static void add_id(const store_call *c, const char *key, const char *name) {
  qs_add_text(c->out, key, qs_arena_slice(c->arena, name, QS_ID_LENGTH));
}

/* Finishes a comparison whose app was killed. */
static void recover(store_call *c, qs_checkpoint *checkpoint) {
  qs_log log = {.file = {checkpoint->stored.path, QS_NO_FILE}};
  const qs_compiled *then;
  if (qs_kind_of(checkpoint->stored.name) == QS_CHECKPOINT &&
      qs_read_checkpoint(&c->history, checkpoint, false) && !checkpoint->log->summary.finished &&
      !qs_file_open(log.file.path, QS_OPEN_WRITE, &log.file.file) &&
      qs_file_try_lock(log.file.file) &&
      !qs_read_journal(c->arena, log.file.file, UINT64_MAX, &log) && !log.summary.finished &&
      log.baseline && log.baseline[0] && (then = qs_rules_then(&c->rules, checkpoint))) {
    qs_undo_scope scope = c->scope;
    scope.temporary = then->undo.temporary;
    qs_comparison_recover(&scope, &then->policy, &log);
    checkpoint->read = QS_UNREAD;
  }
  qs_file_close(&log.file.file);
}

static void open_history(store_call *c) {
  qs_history_open(&c->history, &c->scope.stores);
  for (size_t i = 0; i < c->history.count; i++) recover(c, &c->history.items[i]);
}

static bool find_timeline(store_call *c, qs_timeline *timeline) {
  const char *id = argument(c, "id");
  open_history(c);
  for (size_t i = 0; id && strlen(id) == QS_ID_LENGTH && i < c->history.count; i++) {
    qs_checkpoint *checkpoint = &c->history.items[i];
    if (!qs_starts_with(checkpoint->stored.name, id)) continue;
    if (!qs_read_checkpoint(&c->history, checkpoint, true))
      return c->arena->failed
                 ? qs_fail_memory(c->err)
                 : qs_fail(c->err, QS_EXECUTION_FAILED,
                           "checkpoint %s is damaged, or was made by a later release.", id);
    *timeline = qs_timeline_of(&c->history, checkpoint);
    qs_find_later_copies(&c->history, timeline);
    return !c->arena->failed || qs_fail_memory(c->err);
  }
  if (c->arena->failed) return qs_fail_memory(c->err);
  return qs_fail_field(c->err, "id",
                       "there is no checkpoint \"%.100s\". It may have been removed for its age or "
                       "the store's size. listCheckpoints() gives those that are kept.",
                       id ? id : "");
}

/* ---- mark ---- */

static void set_mark(store_call *c) {
  const char *workspace = named_workspace(c), *origin = qs_origin_text(c->request, "mark");
  cJSON *json = cJSON_CreateObject();
  qs_journal journal;
  if (!cJSON_AddStringToObject(json, "workspace", workspace ? workspace : ""))
    c->arena->failed = true;
  const char *rules = qs_file_options_text(c->arena, &(qs_config){0}, json);
  if (c->arena->failed) return;
  qs_strings stores = qs_undo_stores(c->arena, &c->request->facts.state_roots, workspace);
  qs_journal_name name = qs_name_journal(c->request, QS_MARK, workspace ? workspace : "");
  if (qs_journal_begin(&journal, qs_create_journal(&stores, name.text), 0, origin, rules))
    add_id(c, NULL, name.text);
  else
    qs_fail(c->err, QS_EXECUTION_FAILED,
            "the mark could not be written in %.500s. Check that the disk has room.",
            qs_outer_path(&c->request->resolver, stores.count ? stores.items[0] : "/"));
  qs_journal_close(&journal);
}

/* ---- listCheckpoints ---- */

static bool add_if_wanted(store_call *c, qs_checkpoint *checkpoint, const char *wanted) {
  const char *name = checkpoint->stored.name, *session = argument(c, "sessionId");
  bool is_mark = qs_kind_of(name) == QS_MARK;
  if ((wanted && !is_mark && !qs_is_of_workspace(name, wanted)) ||
      !qs_read_checkpoint(&c->history, checkpoint, false) ||
      (session && !qs_equal(session, qs_json_text(checkpoint->origin, "sessionId"))))
    return false;
  const char *workspace = qs_json_text(checkpoint->rules, "workspace");
  qs_summary summary = checkpoint->log->summary;
  if (wanted && workspace[0] && !qs_equal(workspace, wanted)) return false;
  if (!summary.finished) {
    qs_timeline timeline = qs_timeline_of(&c->history, checkpoint);
    summary = (qs_summary){.files = (uint32_t)timeline.files, .incomplete = !timeline.complete};
    if (!workspace[0] && timeline.source)
      workspace = qs_json_text(timeline.source->rules, "workspace");
  }
  if ((!is_mark && summary.files == 0) || (wanted && !qs_equal(workspace, wanted))) return false;
  static const char *const texts[] = {"sessionId", "kind", "command", "label"};
  qs_begin_value(c->out, NULL, "{");
  add_id(c, "id", name);
  qs_add_number(c->out, "time", qs_time_of(name) / 1000000);
  add_path(c, "workspace", workspace);
  for (size_t i = 0; i < QS_COUNT(texts); i++) {
    const char *text = qs_json_text(checkpoint->origin, texts[i]);
    if (text) qs_add_text(c->out, texts[i], text);
  }
  qs_add_number(c->out, "files", summary.files);
  qs_add_flag(c->out, "complete", !summary.incomplete);
  qs_buffer_add_text(c->out, "}");
  return true;
}

static void list(store_call *c) {
  const char *workspace = named_workspace(c), *before = argument(c, "before");
  const cJSON *limit = qs_json_at(c->request->command, "limit");
  int left = cJSON_IsNumber(limit) ? limit->valueint : 0;
  open_history(c);
  qs_buffer_add_text(c->out, "[");
  for (size_t i = 0; left > 0 && i < c->history.count; i++) {
    qs_checkpoint *checkpoint = &c->history.items[i];
    if (!before || strncmp(checkpoint->stored.name, before, QS_ID_LENGTH) < 0)
      left -= add_if_wanted(c, checkpoint, workspace);
  }
  qs_buffer_add_text(c->out, "]");
}

/* ---- diff ---- */

/* Appends a version's content to the data, if it is text. `path` is as in qs_content_open. */
static bool add_text_of(store_call *c, const qs_version *version, const char *path) {
  size_t start = c->data->length;
  qs_content content;
  if (version->state.type == QS_MISSING) return true;
  if (version->state.type != QS_FILE && version->state.type != QS_LINK) return false;
  if (version->state.size > LARGEST_DIFFED) return false;
  bool loaded = !qs_content_open(&content, version, path) && !qs_content_load(&content, c->data);
  qs_content_close(&content);
  return loaded && !memchr(c->data->data + start, '\0', c->data->length - start);
}

static void begin_change(const store_call *c, const char *path, qs_change kind) {
  qs_begin_value(c->out, NULL, "{");
  add_path(c, "path", path);
  qs_add_text(c->out, "kind", qs_change_names[kind]);
}

static void add_diff(store_call *c, const qs_edit *edit) {
  qs_version now = {0};
  bool seen = !qs_entry_state(edit->path, &now.state);
  const qs_version *after = edit->after_known ? &edit->after : &now;
  bool on_disk = seen && qs_same_stamp(&after->state, &now.state);
  if (!edit->after_known && seen && qs_same_version(&edit->before, NULL, &now, edit->path)) return;
  begin_change(c, edit->path,
               !edit->before.state.type ? QS_CREATED
               : after->state.type      ? QS_MODIFIED
                                        : QS_DELETED);
  size_t start = c->data->length;
  bool shown = start < MOST_DIFFED_BYTES && qs_may_show_edit(&c->rules, edit) &&
               add_text_of(c, &edit->before, NULL);
  size_t middle = c->data->length;
  if (shown && add_text_of(c, after, on_disk ? edit->path : NULL)) {
    qs_begin_value(c->out, "texts", "[");
    qs_add_number(c->out, NULL, start);
    qs_add_number(c->out, NULL, middle);
    qs_add_number(c->out, NULL, c->data->length);
    qs_buffer_add_text(c->out, "]");
  } else {
    qs_buffer_truncate(c->data, start);
  }
  qs_buffer_add_text(c->out, "}");
}

static void diff(store_call *c) {
  qs_timeline timeline = {0};
  if (!find_timeline(c, &timeline)) return;
  qs_buffer_add_text(c->out, "[");
  for (size_t i = 0; i < timeline.count; i++) {
    const qs_step *step = &timeline.steps[i];
    for (const qs_edit *edit = step->edits; edit < step->edits + step->count; edit++) {
      if (edit->moved_to) {
        begin_change(c, edit->path, QS_DELETED);
        qs_buffer_add_text(c->out, "}");
        begin_change(c, edit->moved_to, QS_CREATED);
        qs_buffer_add_text(c->out, "}");
      } else if (qs_edit_changes(edit)) {
        add_diff(c, edit);
      }
    }
  }
  qs_buffer_add_text(c->out, "]");
  if (c->data->failed) c->out->failed = true;
}

/* ---- undo ---- */

/* A path is taken both as it is written and as it resolves, since a command may have put a symlink
 * in the place of one of its folders. */
static qs_strings chosen_paths(const store_call *c, const char *workspace) {
  qs_resolver *resolver = &c->request->resolver;
  qs_strings given = qs_json_strings(c->arena, c->request->command, "paths"), paths = {0};
  for (size_t i = 0; i < given.count; i++) {
    const char *path = qs_inner_path(resolver, given.items[i]);
    if (path[0] == '~' && (!path[1] || path[1] == '/'))
      path = qs_arena_format(c->arena, "%s%s", c->request->facts.home, path + 1);
    path = qs_path_absolute(c->arena, workspace, path);
    qs_strings_add(c->arena, &paths, path);
    qs_strings_add(c->arena, &paths, qs_as_spelt(resolver, path));
  }
  return paths;
}

/* The undo belongs to the session whose work it takes back, so that the session's marks see it. */
static const char *origin_of_undo(const store_call *c, const qs_checkpoint *source) {
  qs_buffer text = {0};
  qs_buffer_add_text(&text, "{");
  qs_add_text(&text, "instance", qs_json_text(source->origin, "instance"));
  qs_add_text(&text, "sessionId", qs_json_text(source->origin, "sessionId"));
  qs_add_text(&text, "kind", "undo");
  qs_add_text(&text, "label", qs_arena_format(c->arena, "undo %s", argument(c, "id")));
  qs_buffer_add_text(&text, "}");
  return qs_take_text(c->arena, &text);
}

/* Returns the name of the undo's own checkpoint, or NULL. */
static const char *restore(store_call *c, const qs_timeline *timeline, qs_table *outcomes) {
  const qs_checkpoint *source = timeline->source;
  const char *workspace = qs_json_text(source->rules, "workspace");
  const qs_strings *roots = &c->request->facts.state_roots;
  qs_strings only = chosen_paths(c, workspace), stores = qs_undo_stores(c->arena, roots, workspace);
  const char *origin = origin_of_undo(c, source);
  qs_restore_options options = {qs_policy_for_edit, &c->rules,
                                qs_json_at(c->request->command, "paths") ? &only : NULL,
                                .force = flag(c, "force")};
  if (!options.force)
    options.git_use = qs_find_git_use(&c->history, timeline, qs_os_disk(), options.only);
  qs_tracker tracker = {0};
  bool incomplete;
  if (c->arena->failed) return NULL;
  if (flag(c, "dryRun")) {
    qs_restore(c->arena, timeline, &options, outcomes, c->err);
    return NULL;
  }
  if (!(options.lock = qs_change_lock_new(roots->items[0]))) {
    qs_fail_errno(c->err, "could not lock the workspace for the undo");
    return NULL;
  }
  qs_journal_name name = qs_name_journal(c->request, QS_CHECKPOINT, workspace);
  qs_journal_begin(&tracker.journal, qs_create_journal(&stores, name.text), c->scope.max_bytes,
                   origin, source->log->rules);
  options.tracker = &tracker;
  bool done = qs_restore(c->arena, timeline, &options, outcomes, c->err);
  qs_tracker_finish(&tracker);
  qs_change_lock_free(options.lock);
  if (!done) {
    const qs_error cause = *c->err;
    qs_fail(c->err, cause.code, "%.800s. The undo stopped there, and can be run again.",
            cause.message);
    c->err->os_error = cause.os_error;
  }
  /* Pruning could remove a checkpoint of which some part is still to be restored. */
  return qs_conclude_journal(NULL, &c->scope, name.text, &incomplete)
             ? qs_arena_copy(c->arena, name.text)
             : NULL;
}

static void undo(store_call *c) {
  static const char *const reasons[] = {"", "changed-since", "not-kept", "denied"};
  qs_timeline timeline = {0};
  qs_table outcomes = {0};
  if (!find_timeline(c, &timeline)) return;
  const char *name = timeline.count > 0 ? restore(c, &timeline, &outcomes) : NULL;
  qs_buffer_add_text(c->out, "{");
  if (name) add_id(c, "checkpoint", name);
  qs_begin_value(c->out, "restored", "[");
  for (const qs_table_entry *entry = outcomes.first; entry; entry = entry->next)
    if (*(const qs_restoration *)entry->value == QS_RESTORED) add_path(c, NULL, entry->key);
  qs_buffer_add_text(c->out, "]");
  qs_begin_value(c->out, "skipped", "[");
  for (const qs_table_entry *entry = outcomes.first; entry; entry = entry->next) {
    qs_restoration outcome = *(const qs_restoration *)entry->value;
    if (outcome == QS_RESTORED) continue;
    qs_begin_value(c->out, NULL, "{");
    add_path(c, "path", entry->key);
    qs_add_text(c->out, "reason", reasons[outcome]);
    qs_buffer_add_text(c->out, "}");
  }
  qs_buffer_add_text(c->out, "]}");
}

/* ---- The store as a whole ---- */

static void measure(store_call *c) {
  qs_stored_list all = qs_list_store(c->arena, &c->scope.stores);
  uint64_t bytes = 0, checkpoints = 0;
  for (size_t i = 0; i < all.count; i++) {
    bytes += all.items[i].size;
    checkpoints += qs_kind_of(all.items[i].name) != QS_SNAPSHOT;
  }
  qs_buffer_add_text(c->out, "{");
  qs_add_number(c->out, "bytes", bytes);
  qs_add_number(c->out, "checkpoints", checkpoints);
  qs_begin_value(c->out, "folders", "[");
  for (size_t i = 0; i < c->scope.stores.count; i++)
    if (qs_look(&c->request->resolver, c->scope.stores.items[i]).type == QS_FOLDER)
      add_path(c, NULL, c->scope.stores.items[i]);
  qs_buffer_add_text(c->out, "]}");
}

static void remove_all(store_call *c) {
  const char *workspace = named_workspace(c);
  qs_stored_list all = qs_list_store(c->arena, &c->scope.stores);
  for (size_t i = 0; i < all.count; i++)
    if (!workspace || qs_is_of_workspace(all.items[i].name, workspace))
      qs_remove_journal(all.items[i].path);
}

bool qs_serve_undo_call(qs_request *request, const char *name, qs_buffer *value, qs_buffer *data,
                        qs_error *err) {
  static const struct {
    const char *name;
    void (*serve)(store_call *c);
  } calls[] = {{"mark", set_mark}, {"listCheckpoints", list}, {"diff", diff},
               {"undo", undo},     {"undoUsage", measure},    {"removeCheckpoints", remove_all}};
  size_t at = 0;
  while (at < QS_COUNT(calls) && !qs_equal(name, calls[at].name)) at++;
  if (at == QS_COUNT(calls)) return false;
  /* Nothing runs, so the rules need no folders of a session's and nothing of the system's. */
  request->facts.external = request->facts.ephemeral = true;
  if (!qs_find_state_roots(&request->resolver, &request->facts, err)) return true;
  store_call c = {request, &request->arena, .out = value, .data = data, .err = err};
  c.scope = qs_undo_limits(&request->config);
  c.scope.stores = qs_undo_stores(c.arena, &request->facts.state_roots, NULL);
  c.history.arena = c.arena;
  c.rules = (qs_undo_rules){.request = request, .history = &c.history};
  if (!c.arena->failed) calls[at].serve(&c);
  qs_history_close(&c.history);
  if (err->code != QS_OK) qs_buffer_truncate(value, 0);
  return true;
}
