/* Rules as regular expressions for Seatbelt, whose engine reads bytes and has no look-ahead.
 *
 * They agree with the matcher, but for one thing: where "?" or a set meets characters outside
 * ASCII, a rule's expression may match more and an exception's less. Neither allows more. Each
 * function returns its expression in `arena`. */
#ifndef QS_PLANS_DARWIN_REGEX_H
#define QS_PLANS_DARWIN_REGEX_H

#include "policy/policy.h"

/* The next three expressions take any names for a path's first parts, up to the last that is not
 * ASCII. This returns the length of those parts, which the caller must require with `subpath`. */
size_t qs_regex_skips(const char *path);

/* Matches `path`, and with `below` all in it, in any letter case. */
const char *qs_folded_regex(qs_arena *arena, const char *path, bool below);

/* Matches the paths that the pattern of `rule` covers. */
const char *qs_pattern_regex(qs_arena *arena, const qs_policy *policy, const qs_rule *rule);

/* Matches the paths that `exception` covers. */
const char *qs_exception_regex(qs_arena *arena, const qs_policy *policy,
                               const qs_exception *exception);

/* Matches a file of that name in any folder. */
const char *qs_name_regex(qs_arena *arena, const char *name, bool fold);

/* Rewrites an expression in ASCII. Each other byte then matches any such byte with `wide`, and
 * otherwise nothing. */
const char *qs_ascii_regex(qs_arena *arena, const char *regex, bool wide);

#endif
