/* Patterns as in .gitignore: "*", "?", "[a-z]" and "**" between slashes. */
#ifndef QS_POLICY_PATTERN_H
#define QS_POLICY_PATTERN_H

#include <stdbool.h>

/* Returns whether `text` has a character that is special in a pattern. */
bool qs_is_pattern(const char *text);

/* Returns NULL for a well-formed pattern, else what is wrong with it. */
const char *qs_pattern_problem(const char *pattern);

/* Whether a well-formed `pattern` matches the relative `path` or one of the folders above it.
 * The time is at most the length of the path times that of the pattern. */
bool qs_pattern_matches(const char *pattern, const char *path, bool fold);

/* Whether the first part of `pattern` matches the text from `name` up to a slash or its end. */
bool qs_pattern_matches_name(const char *pattern, const char *name, bool fold);

/* Returns what follows the first part of a pattern or a relative path, or "" after the last part.
 */
const char *qs_next_part(const char *text);

#endif
