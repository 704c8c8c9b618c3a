/* Refuses plainly destructive commands before they start. A courtesy, not the boundary. */
#ifndef QS_POLICY_SCREEN_H
#define QS_POLICY_SCREEN_H

#include "base/arena.h"

/* Where the command would run. Both are absolute and normalised. */
typedef struct {
  const char *home, *cwd;
} qs_screen_place;

/* Each returns true if the command may start, else false with PERMISSION_DENIED in `err`.
 * Time and memory are linear in the command. */
bool qs_screen_script(const char *script, const qs_screen_place *place, qs_error *err);
bool qs_screen_argv(const qs_strings *argv, const qs_screen_place *place, qs_error *err);

#endif
