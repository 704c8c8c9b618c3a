/* Lists of environment variables, and the search of a PATH. */
#ifndef QS_POLICY_VARIABLES_H
#define QS_POLICY_VARIABLES_H

#include "policy/resolver.h"

/* Returns the value of a variable in a list of NAME=value, which points into the list, or NULL. */
const char *qs_environment_get(const qs_strings *environment, const char *name);

/* Appends, without copying, those of `variables` whose names `environment` lacks. */
void qs_environment_fill(qs_arena *arena, qs_strings *environment, const qs_strings *variables);

/* If `environment` is that of a shell's wrapper, appends QIMING_SHELL_START, which lists the others
 * as `export -p` would. Without it the wrapper has to list them itself, which is slower. */
void qs_environment_describe(qs_arena *arena, qs_strings *environment);

/* Returns the first 256 distinct absolute folders of a PATH, which may be NULL. */
qs_strings qs_search_folders(const qs_resolver *resolver, const char *search_path);

/* Returns the path of the first executable file of that name in those folders, or NULL. */
const char *qs_find_program(qs_resolver *resolver, const char *search_path, const char *name);

#endif
