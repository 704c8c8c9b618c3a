#include "policy/values.h"

#include <string.h>

#include "base/text.h"
#include "policy/domains.h"
#include "policy/pattern.h"
#include "policy/proxy.h"
#include "policy/windows_path.h"

enum { MOST_ENTRY_BYTES = 4096, LEAST_MEMORY = 1 << 20 };

static const char *shown(qs_arena *arena, const cJSON *json) {
  if (cJSON_IsString(json)) return qs_arena_format(arena, "\"%.200s\"", json->valuestring);
  if (cJSON_IsNumber(json)) return qs_arena_format(arena, "%.15g", json->valuedouble);
  if (cJSON_IsBool(json)) return cJSON_IsTrue(json) ? "true" : "false";
  return cJSON_IsNull(json) ? "null" : cJSON_IsArray(json) ? "an array" : "an object";
}

static bool is_not(qs_arena *arena, const cJSON *json, const qs_value *value, const char *wanted,
                   qs_error *err) {
  return qs_fail_field(err, value->field, "%s is not %s.", shown(arena, json), wanted);
}

bool qs_parse_flag(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  value->number = cJSON_IsTrue(json) != 0;
  return cJSON_IsBool(json) || is_not(arena, json, value, "true or false", err);
}

/* Returns the bytes that `text` stands for, or -1. */
static double read_size(const char *text) {
  static const char units[] = "kmgt";
  double amount = 0, scale = 1;
  if (*text < '0' || *text > '9') return -1;
  for (; *text >= '0' && *text <= '9'; text++) amount = amount * 10 + (*text - '0');
  if (*text == '.')
    for (text++; *text >= '0' && *text <= '9'; text++) amount += (*text - '0') * (scale /= 10);
  text += strspn(text, " ");
  const char *unit = *text ? strchr(units, *text) : NULL;
  if (unit) {
    amount *= (double)(UINT64_C(1) << 10 * (unit - units + 1));
    text += text[1] == 'i' ? 2 : 1;
  }
  return !*text || qs_equal(text, "b") ? amount : -1;
}

bool qs_parse_size(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  if (cJSON_IsNull(json)) return true;
  double bytes = cJSON_IsString(json) ? read_size(qs_tidy(arena, json->valuestring)) : -1;
  if (bytes < 0) return is_not(arena, json, value, "a size. Write it like \"512m\" or \"2g\"", err);
  if (bytes < LEAST_MEMORY || bytes > (double)(UINT64_C(1) << 50))
    return is_not(arena, json, value,
                  "between \"1m\" and \"1024t\". Give a unit, as in \"512m\", or null for no limit",
                  err);
  value->number = (uint64_t)bytes;
  return true;
}

/* Sets `value` to a thousand times a number from `least` to `most`. */
static bool read_thousandths(const cJSON *json, double least, double most, qs_value *value) {
  if (cJSON_IsNull(json)) return true;
  if (!cJSON_IsNumber(json) || json->valuedouble < least || json->valuedouble > most) return false;
  value->number = (uint64_t)(json->valuedouble * 2000 + 1) / 2;
  return true;
}

bool qs_parse_cores(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  return read_thousandths(json, 0.01, 4096, value) ||
         is_not(arena, json, value, "a number of cores from 0.01 to 4096, or null for no limit",
                err);
}

bool qs_parse_seconds(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  return read_thousandths(json, 0.001, 1e9, value) ||
         is_not(arena, json, value,
                "a number of seconds from 0.001 to 1000000000, or null for no limit", err);
}

bool qs_parse_days(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  if (cJSON_IsNull(json)) return true;
  if (!cJSON_IsNumber(json) || json->valuedouble <= 0 || json->valuedouble > 36500)
    return is_not(arena, json, value, "a number of days above 0, up to 36500, or null for no limit",
                  err);
  value->number = (uint64_t)(json->valuedouble * 86400000) + 1;
  return true;
}

bool qs_parse_count(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  if (cJSON_IsNull(json)) return true;
  if (!cJSON_IsNumber(json) || json->valuedouble < 1 || json->valuedouble > 4194304 ||
      json->valuedouble != json->valueint)
    return is_not(arena, json, value, "a whole number from 1 to 4194304, or null for no limit",
                  err);
  value->number = (uint64_t)json->valueint;
  return true;
}

static bool parse_choice(qs_arena *arena, const cJSON *json, const char *const *choices,
                         qs_value *value, qs_error *err) {
  const char *text = cJSON_IsString(json) ? qs_tidy(arena, json->valuestring) : "";
  const char *wanted = "one of";
  for (size_t i = 0; choices[i]; i++) {
    value->number = i;
    if (qs_equal(text, choices[i])) return true;
    wanted = qs_arena_format(arena, "%s%s \"%s\"", wanted, i ? "," : "", choices[i]);
  }
  return is_not(arena, json, value, wanted, err);
}

bool qs_parse_unenforced(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  static const char *const choices[] = {"strict", "refuse", "report", NULL};
  return parse_choice(arena, json, choices, value, err);
}

bool qs_parse_mode(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  static const char *const choices[] = {"off", "on-demand", "non-main", "all", NULL};
  return parse_choice(arena, json, choices, value, err);
}

bool qs_parse_caches(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  static const char *const choices[] = {"shared", "private", NULL};
  return parse_choice(arena, json, choices, value, err);
}

bool qs_parse_program_mode(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  static const char *const choices[] = {"blacklist", "whitelist", NULL};
  return parse_choice(arena, json, choices, value, err);
}

/* Cleans one entry of a list in place. Returns what is wrong with it, or NULL. */
typedef const char *entry_check(qs_arena *arena, const char **entry);

static bool parse_list(qs_arena *arena, const cJSON *json, entry_check *check, qs_value *value,
                       qs_error *err) {
  const cJSON *item;
  if (!cJSON_IsArray(json)) return is_not(arena, json, value, "an array of strings", err);
  cJSON_ArrayForEach(item, json) {
    if (value->list.count == QS_MOST_ENTRIES)
      return qs_fail_field(err, value->field, "a list holds at most %d entries.", QS_MOST_ENTRIES);
    if (!cJSON_IsString(item)) return is_not(arena, item, value, "a string", err);
    const char *entry = item->valuestring;
    const char *problem =
        strlen(entry) > MOST_ENTRY_BYTES ? "is longer than 4096 bytes" : check(arena, &entry);
    if (arena->failed) return qs_fail_memory(err);
    if (!problem && !entry[0]) problem = "is empty";
    if (problem) return qs_fail_field(err, value->field, "%s %s.", shown(arena, item), problem);
    qs_strings_add(arena, &value->list, entry);
  }
  return true;
}

#define SEVERAL_IN_ONE "looks like several entries in one. Give each its own string"

#define LIST_COMMA "\xe3\x80\x81" /* the one that Chinese puts between the items of a list */

/* Whether a comma of any kind or a line end is followed by the start of another rule. */
static bool joins_entries(qs_arena *arena, const char *entry) {
  const char *tidy = qs_tidy(arena, entry);
  if (strpbrk(entry, "\r\n") || strstr(tidy, " ~/")) return true;
  if (strchr("*.", tidy[0]) && !strchr(tidy, '/') && strstr(tidy, " *.")) return true;
  for (const char *at = tidy; *at; at++) {
    size_t comma = qs_starts_with(at, LIST_COMMA) ? strlen(LIST_COMMA) : *at == ',' || *at == ';';
    if (comma == 0) continue;
    const char *next = at + comma + strspn(at + comma, " ");
    if (*next && strchr("*~./", *next)) return true;
  }
  return false;
}

static const char *check_path(qs_arena *arena, const char **entry) {
  static const char wide_tilde[] = "\xef\xbd\x9e";
  const char *path = qs_trim(arena, *entry);
  if (qs_starts_with(path, wide_tilde)) path = qs_arena_format(arena, "~%s", path + 3);
  *entry = path;
  if (joins_entries(arena, path)) return SEVERAL_IN_ONE;
  if (qs_starts_with(path, "~\xef\xbc\x8f")) return "has a full-width slash. Write \"~/\"";
  if (!QS_ON_WINDOWS && (qs_starts_with(path, "~\\") || qs_starts_with(path, ".\\")))
    return "has a backslash. Separate folders with \"/\"";
  if (path[0] == '~' && path[1] && !strchr("/\\", path[1]) && strchr(path, '/'))
    return "names another user's home folder. Write its whole path";
  if ((path[0] == '$' || path[0] == '%') && (strpbrk(path, "/\\") || qs_equal(path, "$HOME")))
    return "starts with a variable, and none is expanded. Write \"~\" for the home folder";
  return NULL;
}

/* An absolute path may hold any of these signs, so the compiler looks at the disk first. */
static const char *check_pattern(qs_arena *arena, const char **entry) {
  const char *brace = strchr(*entry, '{');
  bool alternatives = brace && strchr(brace, ',') && strchr(brace, '}');
  const char *problem = check_path(arena, entry), *text = *entry;
  if (alternatives) return "has {a,b}, which patterns do not know. Give each its own string";
  if (qs_starts_with(text, "\\!")) text++;
  if (QS_ON_WINDOWS) text = qs_from_windows(arena, text);
  if (problem || text[0] == '/') return problem;
  if (strchr(text, '\\'))
    return "has a backslash. Separate folders with \"/\", and write [*] for a plain \"*\"";
  if (strstr(text, "\xef\xbc\x8a")) return "has a full-width star. Write \"*\"";
  return qs_is_pattern(text) ? qs_pattern_problem(text) : NULL;
}

static const char *check_denial(qs_arena *arena, const char **entry) {
  const char *text = qs_trim(arena, *entry);
  if (text[0] != '!') return check_pattern(arena, entry);
  text++;
  const char *problem = check_pattern(arena, &text);
  *entry = qs_arena_format(arena, "!%s", text);
  return text[0] ? problem : "names nothing. Write an exception like \"!test/**\"";
}

const char *qs_entry_text(const char *entry) {
  entry += entry[0] == '!';
  return entry + qs_starts_with(entry, "\\!");
}

const char *qs_false_exception(qs_arena *arena, const char *entry, bool in_allow_list) {
  const char *tidy = qs_tidy(arena, entry);
  if (in_allow_list && tidy[0] == '!')
    return "starts with \"!\", and only the deny lists take exceptions. Put the path in denyRead "
           "or denyWrite, or write \"./\" before a name that starts so";
  if (tidy[0] == '!' && entry[0] != '!')
    return "starts with a full-width \"!\". Write \"!\" for an exception, or \"./\" before a name "
           "that starts so";
  bool joined = strstr(tidy, ",!") || strstr(tidy, ", !") || strstr(tidy, LIST_COMMA "!") ||
                (strchr("*.", tidy[0]) && tidy[0] && tidy[1] != '/' && strstr(tidy, " !"));
  return joined ? SEVERAL_IN_ONE : NULL;
}

static const char *check_nothing(qs_arena *arena, const char **entry) {
  (void)arena;
  (void)entry;
  return NULL;
}

static const char *check_program(qs_arena *arena, const char **entry) {
  const char *problem = check_path(arena, entry);
  if (problem || strpbrk(*entry, QS_ON_WINDOWS ? "/\\" : "/")) return problem;
  const char *tidy = qs_tidy(arena, *entry);
  if (strpbrk(tidy, ",;") || strstr(tidy, LIST_COMMA)) return SEVERAL_IN_ONE;
  if (strpbrk(tidy, " *?"))
    return "is not a program's name. Arguments and patterns are not matched";
  return NULL;
}

bool qs_parse_paths(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  return parse_list(arena, json, check_path, value, err);
}

bool qs_parse_patterns(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  return parse_list(arena, json, check_denial, value, err);
}

bool qs_parse_literal_paths(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  return parse_list(arena, json, check_nothing, value, err);
}

bool qs_parse_programs(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  return parse_list(arena, json, check_program, value, err);
}

bool qs_parse_domains(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  return parse_list(arena, json, qs_normalise_domain, value, err);
}

/* The message leaves the value out, since it may hold a password. */
bool qs_parse_upstream_proxy(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err) {
  qs_proxy proxy;
  if (!cJSON_IsNull(json) && !cJSON_IsString(json))
    return is_not(arena, json, value, "a proxy's URL, or null for none", err);
  const char *url = cJSON_IsNull(json) ? "" : qs_trim(arena, json->valuestring);
  const char *problem = qs_parse_proxy(url, &proxy);
  qs_strings_add(arena, &value->list, url);
  return !problem || qs_fail_field(err, value->field, "this %s.", problem);
}
