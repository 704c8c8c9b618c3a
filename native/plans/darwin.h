/* Turns a compiled policy into a Seatbelt profile. It changes nothing on the machine.
 *
 * No path or pattern is ever part of the profile's text: each is a parameter. */
#ifndef QS_PLANS_DARWIN_H
#define QS_PLANS_DARWIN_H

#include "policy/compiled.h"

#define QS_SANDBOX_EXEC "/usr/bin/sandbox-exec"

typedef struct {
  const char *base; /* config/seatbelt.sb */
  const char *helper, *shell;
} qs_darwin_input;

typedef struct {
  const char *profile;   /* with the blanks that config/seatbelt.sb describes */
  qs_strings parameters; /* NAME=value */
} qs_darwin_plan;

/* Fills in macOS's part of `facts`, such as the devices that every command may use. */
void qs_darwin_facts(qs_arena *arena, qs_host_facts *facts);

/* Returns a plan that lives in `arena`. If memory runs out, only the arena's `failed` shows it, and
 * the plan must not be used. */
qs_darwin_plan qs_plan_darwin(qs_arena *arena, const qs_compiled *compiled,
                              const qs_darwin_input *input);

#endif
