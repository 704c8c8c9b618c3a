#include "store/document.h"

#include <string.h>

#include "base/text.h"
#include "os/store_files.h"
#include "policy/config.h"
#include "policy/path.h"
#include "policy/pattern.h"
#include "policy/values.h"
#include "policy/windows_path.h"

/* Sets `key` to `item`, which it owns from here on, even if it fails. */
static bool put(cJSON *object, const char *key, cJSON *item) {
  cJSON *old = cJSON_GetObjectItemCaseSensitive(object, key);
  if (item && old) {
    /* cJSON's own way copies the key, and leaves the item without one if that fails. */
    cJSON_free(item->string);
    item->string = old->string;
    old->string = NULL;
    return cJSON_ReplaceItemViaPointer(object, old, item);
  }
  bool done = cJSON_AddItemToObject(object, key, item);
  if (!done) cJSON_Delete(item);
  return done;
}

static bool is_storable(qs_option option) {
  return option != QS_UPSTREAM_PROXY && option != QS_NO_PROXY;
}

/* Whether an entry only repeats an earlier one. Order matters between entries and "!" exceptions,
 * so the search stops at the nearest entry of the other sort. */
static bool is_repeated(const qs_strings *list, size_t at) {
  const char *entry = list->items[at];
  while (at-- > 0 && (list->items[at][0] == '!') == (entry[0] == '!'))
    if (qs_equal(list->items[at], entry)) return true;
  return false;
}

static cJSON *clean_list(const qs_strings *list) {
  cJSON *array = cJSON_CreateArray();
  for (size_t i = 0; array && i < list->count; i++) {
    if (is_repeated(list, i)) continue;
    if (cJSON_AddItemToArray(array, cJSON_CreateString(list->items[i]))) continue;
    cJSON_Delete(array);
    return NULL;
  }
  return array;
}

static cJSON *clean_value(qs_arena *arena, qs_option option, const qs_value *value) {
  if (cJSON_IsArray(value->given)) return clean_list(&value->list);
  if (!cJSON_IsString(value->given)) return cJSON_Duplicate(value->given, false);
  const char *typed = qs_trim(arena, value->given->valuestring), *tidy = qs_tidy(arena, typed);
  /* A size keeps its letter case, as in "1.5GiB". */
  bool is_size = option == QS_MEMORY_LIMIT || option == QS_UNDO_BYTES;
  return cJSON_CreateString(is_size && qs_equal_fold(typed, tidy) ? typed : tidy);
}

static bool exists(const char *path) {
  qs_stamp stamp;
  return path[0] == '/' && !qs_file_stamp(path, &stamp) && stamp.kind != QS_STAMP_MISSING;
}

/* The policy compiler would refuse these entries too, but only when a command runs. */

static const char *allow_problem(qs_arena *arena, const char *entry) {
  if (qs_equal(qs_path_name(entry), "**")) entry = qs_arena_slice(arena, entry, strlen(entry) - 2);
  return strpbrk(entry, "*?") && !exists(entry)
             ? "is a pattern, and only the deny lists take those. Name a folder or a file"
             : NULL;
}

static const char *deny_problem(const char *entry) {
  const char *wild = strpbrk(entry, "*?[");
  if (!qs_is_pattern(entry) || !wild) return NULL;
  if (strstr(wild, "/../") || qs_ends_with(wild, "/..")) return "has \"..\" after a wildcard";
  return exists(entry) ? NULL : qs_pattern_problem(entry);
}

static bool check_update(qs_arena *arena, qs_option option, const qs_value *value, qs_error *err) {
  if (!is_storable(option))
    return qs_fail_field(err, value->field,
                         "is not stored, since a proxy's address may hold a password. Give it in "
                         "the config of QimingSandbox.");
  bool allows = option == QS_ALLOW_READ_LIST || option == QS_ALLOW_WRITE_LIST;
  if (!allows && option != QS_DENY_READ_LIST && option != QS_DENY_WRITE_LIST) return true;
  for (size_t i = 0; i < value->list.count; i++) {
    const char *entry = value->list.items[i];
    const char *path = allows ? entry : qs_entry_text(entry);
    if (QS_ON_WINDOWS) path = qs_from_windows(arena, path);
    const char *problem = allows ? allow_problem(arena, path) : deny_problem(path);
    if (!problem && !exists(path)) problem = qs_false_exception(arena, entry, allows);
    if (problem) return qs_fail_field(err, value->field, "\"%.200s\" %s.", entry, problem);
  }
  return true;
}

static cJSON *read_values(const cJSON *json, bool is_update, qs_error *err) {
  qs_arena arena = {0};
  qs_config config = {0};
  cJSON *values = cJSON_CreateObject();
  bool good = cJSON_IsObject(json) ? qs_config_apply(&arena, &config, json, err)
                                   : qs_fail_field(err, "config", "must be an object.");
  for (qs_option option = 0; good && option < QS_OPTION_COUNT; option++) {
    const qs_value *value = &config.values[option];
    if (!value->field) continue;
    good = !is_update || check_update(&arena, option, value, err);
    if (good && is_storable(option))
      good = put(values, qs_option_key(option), clean_value(&arena, option, value)) ||
             qs_fail_memory(err);
  }
  if (arena.failed || !values) good = qs_fail_memory(err);
  qs_arena_free(&arena);
  if (good) return values;
  cJSON_Delete(values);
  return NULL;
}

cJSON *qs_values_of(const cJSON *config, qs_error *err) {
  return read_values(config, false, err);
}

cJSON *qs_values_of_update(const cJSON *config, qs_error *err) {
  return read_values(config, true, err);
}

/* Puts the normal form of `value` into `values`, and deletes `value`. */
static qs_code add_checked(cJSON *values, const char *key, cJSON *value) {
  qs_error err = {0};
  cJSON *flat = cJSON_CreateObject();
  cJSON *nested = put(flat, key, value) ? qs_values_nest(flat) : NULL;
  cJSON *clean = nested ? qs_values_of(nested, &err) : NULL;
  if (err.code == QS_OK && !(clean && qs_values_merge(values, clean))) qs_fail_memory(&err);
  cJSON_Delete(clean);
  cJSON_Delete(nested);
  cJSON_Delete(flat);
  return err.code;
}

static bool is_key(const char *key, qs_option option) {
  return qs_equal(key, qs_option_key(option));
}

/* Appends `entry` to `kept` if it is good as the only entry of the list `key`. */
static qs_code keep_entry(cJSON *kept, const char *key, const char *entry) {
  cJSON *scratch = cJSON_CreateObject();
  qs_code code = add_checked(scratch, key, cJSON_CreateStringArray(&entry, 1));
  cJSON_Delete(scratch);
  if (code != QS_OK) return code;
  return cJSON_AddItemToArray(kept, cJSON_CreateString(entry)) ? QS_OK : QS_EXECUTION_FAILED;
}

/* Puts the good entries of `list` into `values`. If there are none, a list that denies keeps its
 * default, and one that allows is empty. */
static qs_code add_good_entries(cJSON *values, const char *key, const cJSON *list,
                                const qs_name_converter *names) {
  qs_arena arena = {0};
  bool domains = is_key(key, QS_ALLOWED_DOMAINS) || is_key(key, QS_DENIED_DOMAINS);
  bool denies = is_key(key, QS_DENY_READ_LIST) || is_key(key, QS_DENY_WRITE_LIST);
  bool whole = list && cJSON_IsArray(list);
  qs_code code = QS_OK;
  cJSON *kept = cJSON_CreateArray();
  size_t count = 0;
  for (const cJSON *item = whole ? list->child : NULL; item && code == QS_OK; item = item->next) {
    const char *entry = cJSON_GetStringValue(item);
    if (entry && domains && names) entry = names->to_ascii(names->context, &arena, entry);
    qs_code checked =
        entry && count < QS_MOST_ENTRIES ? keep_entry(kept, key, entry) : QS_INVALID_CONFIG;
    count += checked == QS_OK;
    if (checked == QS_INVALID_CONFIG)
      whole = false;
    else
      code = checked;
  }
  if (arena.failed) code = QS_EXECUTION_FAILED;
  if (code == QS_OK && (count || !denies))
    code = add_checked(values, key, cJSON_Duplicate(kept, true));
  cJSON_Delete(kept);
  qs_arena_free(&arena);
  return code == QS_OK && !whole ? QS_INVALID_CONFIG : code;
}

qs_code qs_values_add_stored(cJSON *values, const char *key, const cJSON *value,
                             const qs_name_converter *names) {
  qs_code code = value ? add_checked(values, key, cJSON_Duplicate(value, true)) : QS_INVALID_CONFIG;
  if (code != QS_INVALID_CONFIG) return code;
  code = add_good_entries(values, key, value, names);
  /* null marks a lost value whose default would allow everything. */
  bool lost = is_key(key, QS_PROGRAM_MODE) ||
              (is_key(key, QS_ALLOWED_DOMAINS) && cJSON_GetArraySize(qs_json_at(values, key)) == 0);
  if (code == QS_INVALID_CONFIG && lost && !put(values, key, cJSON_CreateNull()))
    return QS_EXECUTION_FAILED;
  return code;
}

bool qs_values_close_gaps(cJSON *values) {
  const char *mode = qs_option_key(QS_PROGRAM_MODE), *domains = qs_option_key(QS_ALLOWED_DOMAINS);
  if (cJSON_IsNull(qs_json_at(values, mode)) &&
      !(put(values, mode, cJSON_CreateString("whitelist")) &&
        put(values, qs_option_key(QS_PROGRAM_LIST), cJSON_CreateArray())))
    return false;
  if (!cJSON_IsNull(qs_json_at(values, domains))) return true;
  cJSON_DeleteItemFromObjectCaseSensitive(values, domains);
  return put(values, qs_option_key(QS_NETWORK_ENABLED), cJSON_CreateFalse());
}

static bool put_nested(qs_arena *arena, cJSON *object, const cJSON *value) {
  const char *key = value->string;
  for (const char *dot; object && (dot = strchr(key, '.')) != NULL; key = dot + 1) {
    const char *name = qs_arena_slice(arena, key, (size_t)(dot - key));
    cJSON *inner = cJSON_GetObjectItemCaseSensitive(object, name);
    object = inner ? inner : cJSON_AddObjectToObject(object, name);
  }
  return object && !arena->failed && put(object, key, cJSON_Duplicate(value, true));
}

cJSON *qs_values_nest(const cJSON *values) {
  qs_arena arena = {0};
  cJSON *nested = cJSON_CreateObject();
  const cJSON *value;
  cJSON_ArrayForEach(value, values) {
    if (put_nested(&arena, nested, value)) continue;
    cJSON_Delete(nested);
    nested = NULL;
  }
  qs_arena_free(&arena);
  return nested;
}

cJSON *qs_values_compare(const cJSON *before, const cJSON *after) {
  cJSON *changes = cJSON_CreateArray();
  const cJSON *to;
  cJSON_ArrayForEach(to, after) {
    const cJSON *from = qs_json_at(before, to->string);
    if (!changes || cJSON_Compare(from, to, true)) continue;
    cJSON *change = cJSON_CreateObject();
    if (cJSON_AddItemToArray(changes, change) &&
        put(change, "key", cJSON_CreateString(to->string)) &&
        put(change, "from", cJSON_Duplicate(from, true)) &&
        put(change, "to", cJSON_Duplicate(to, true)))
      continue;
    cJSON_Delete(changes);
    changes = NULL;
  }
  return changes;
}

bool qs_values_merge(cJSON *values, const cJSON *changes) {
  const cJSON *value;
  cJSON_ArrayForEach(value, changes) {
    if (!put(values, value->string, cJSON_Duplicate(value, true))) return false;
  }
  return values != NULL;
}
