/* The steps of a compilation that are about the user's tools. Only toolconfig/ uses them. */
#ifndef QS_TOOLCONFIG_STEPS_H
#define QS_TOOLCONFIG_STEPS_H

#include "policy/compiler.h"

/* Fills in `out->environment`, except for the variables that lead to the layer. */
void qs_compile_environment(qs_compiler *c);

/* Makes the toolchains on the command's PATH readable. */
void qs_compile_toolchains(qs_compiler *c);

/* Makes readable the libraries that the programs in the real folder PREFIX/bin need from beside it.
 */
void qs_add_prefix(qs_compiler *c, const char *bin);

/* Makes `facts->program` readable, with what it needs. Returns false, with `err` set, if the rules
 * hide the program or its script, or a planted symlink leads to it. */
bool qs_compile_program(qs_compiler *c, const qs_config *config, qs_error *err);

/* Gives the command the user's SSH agent, and fills in `out->ssh`. It needs `facts->ssh_folder`. */
void qs_compile_ssh(qs_compiler *c);

/* Fills in `out->layer`, and adds its rules and variables. Call it after all other rules have been
 * added. */
void qs_compile_layer(qs_compiler *c, qs_cache_sharing wanted);

/* Sets or replaces a variable of the command's, unless the caller's `env` names it. */
void qs_set_variable(qs_compiler *c, const char *name, const char *value);

/* Returns the path of the program `name` on the command's PATH, or NULL. */
const char *qs_program_on_path(const qs_compiler *c, const char *name);

/* Returns a path as commands must be given it. */
const char *qs_path_for_commands(const qs_compiler *c, const char *path);

#endif
