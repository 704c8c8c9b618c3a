/* Lists of environment variables, and the search of a PATH. */
#ifndef QS_POLICY_VARIABLES_H
#define QS_POLICY_VARIABLES_H

#include "policy/resolver.h"

/* The value of a variable in a list of NAME=value, or NULL. */
const char *qs_environment_get(const qs_strings *environment, const char *name);

/* Adds those of `variables` whose names `environment` lacks. */
void qs_environment_fill(qs_arena *arena, qs_strings *environment, const qs_strings *variables);

/* The absolute folders of a PATH. */
qs_strings qs_search_folders(const qs_resolver *resolver, const char *search_path);

/* The first executable file of that name in the absolute folders of a PATH, or NULL. */
const char *qs_find_program(qs_resolver *resolver, const char *search_path, const char *name);

#endif
