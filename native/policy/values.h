/* Parsers for the values of options. Each needs `value->field`, the option's name. It fills in the
 * rest of `value`, with lists in `arena`, or returns false with `err` set. */
#ifndef QS_POLICY_VALUES_H
#define QS_POLICY_VALUES_H

#include "policy/config.h"

/* The most entries that one list may hold. */
enum { QS_MOST_ENTRIES = 1024 };

typedef bool qs_value_parser(qs_arena *arena, const cJSON *json, qs_value *value, qs_error *err);

qs_value_parser qs_parse_flag, qs_parse_size, qs_parse_cores, qs_parse_count;
qs_value_parser qs_parse_seconds, qs_parse_days; /* both give milliseconds */
qs_value_parser qs_parse_unenforced, qs_parse_mode, qs_parse_program_mode, qs_parse_caches;
qs_value_parser qs_parse_paths, qs_parse_patterns, qs_parse_literal_paths, qs_parse_programs;
qs_value_parser qs_parse_domains, qs_parse_upstream_proxy;

/* Returns what is wrong with an entry of a file list that looks like a "!" exception but is not
 * one, or NULL. A file may really have such a name, so callers ignore this for stored settings and
 * for files that exist. */
const char *qs_false_exception(qs_arena *arena, const char *entry, bool in_allow_list);

/* The path or pattern in an entry of a deny list: what follows its "!", with "\!" read as "!". */
const char *qs_entry_text(const char *entry);

#endif
