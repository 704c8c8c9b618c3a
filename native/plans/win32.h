/* Turns a compiled policy into the SIDs of a token and the ACEs that name them. It changes nothing
 * on the machine.
 *
 * An AppContainer opens nothing but the system's folders, and capability SIDs open the allowed ones
 * to it. Windows ignores a deny ACE for such a SID, so denials name restricting SIDs instead. The
 * token also has all of the user's own as restricting SIDs, which leaves those denials as the only
 * thing that its second check adds.
 *
 * After the set-up a command runs as an account of its own instead, and every ACE names that. */
#ifndef QS_PLANS_WIN32_H
#define QS_PLANS_WIN32_H

#include "ipc/wire.h"
#include "policy/compiled.h"

typedef enum {
  QS_GRANT_TO_LOOK,
  QS_GRANT_TO_LIST,
  QS_GRANT_TO_READ,
  QS_GRANT_TO_WRITE,
  QS_GRANT_TO_CREATE, /* to write, but not inherited by existing files */
  QS_REOPEN_TO_READ,  /* this and the next: inside a denied folder */
  QS_REOPEN_TO_WRITE,
  QS_REFUSE_READING,
  QS_REFUSE_WRITING,
  QS_REFUSE_CHANGING,
  QS_REFUSE_MOVING,
  QS_EFFECT_COUNT
} qs_effect;

typedef struct {
  const char *name;
  uint32_t mask;
  bool denies, inherited, by_capability;
} qs_effect_info;

extern const qs_effect_info qs_effects[QS_EFFECT_COUNT];

typedef struct {
  qs_effect effect;
  const char *path;
  const char *group; /* ACEs with one effect and group have one SID */
  uint64_t identity; /* of the file, so that a plan changes when that is replaced */
  bool optional;     /* a command may run without it */
} qs_ace;

typedef enum {
  QS_BY_TOKEN_ALONE, /* which can deny, but allows all that the user may do */
  QS_IN_CONTAINER,
  QS_AS_ACCOUNT,
  QS_WAY_COUNT
} qs_win32_way;

typedef struct {
  qs_win32_way way;
  const char *refusal; /* why the plan must not be applied, or "" */
  qs_ace *aces;
  size_t ace_count;
} qs_win32_plan;

enum { QS_MOST_SEARCHED_FOLDERS = 2000 };

/* Returns a plan that lives in the resolver's arena. If memory runs out, only the arena's `failed`
 * shows it, and the plan must not be used. */
qs_win32_plan qs_plan_win32(qs_resolver *resolver, const qs_compiled *compiled, qs_win32_way way);

/* Whether a shell, or the default one if it is NULL, can run in an AppContainer. Git Bash cannot.
 */
bool qs_fits_container(const char *shell);

/* Whether a path is denied inside an allowed folder, which takes an ACE on a file that exists. */
bool qs_needs_denials(const qs_policy *policy);

void qs_put_win32_plan(qs_buffer *out, const qs_win32_plan *plan);

/* Reads what qs_put_win32_plan wrote. The plan points into the reader's bytes and the arena, and
 * must not be used if either has failed. */
qs_win32_plan qs_get_win32_plan(qs_reader *in, qs_arena *arena);

/* Returns a Job Object's CpuRate, which is its share of all `cores` in 10,000ths, or 0 for no
 * limit. */
unsigned qs_cpu_rate(const qs_limits *limits, unsigned cores);

#endif
