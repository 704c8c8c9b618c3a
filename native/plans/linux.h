/* Turns a compiled policy into bubblewrap's options and a supervisor's spec. It changes nothing on
 * the machine. */
#ifndef QS_PLANS_LINUX_H
#define QS_PLANS_LINUX_H

#include "ipc/linux_spec.h"
#include "policy/compiled.h"

/* The files in a session's folder that stand in for the host's. */
#define QS_HOSTS_FILE "hosts"
#define QS_RESOLVER_FILE "resolv.conf"

typedef struct {
  qs_features features;
  const char *helper, *session_folder;
  bool report_reads, terminal;
  const char *shown_at; /* as in qs_host_facts */
  bool asks;
} qs_plan_input;

typedef struct {
  qs_strings options; /* empty without bubblewrap */
  const char *helper; /* as the sandbox sees it */
  qs_spec spec;
  const char *private_tmp; /* a folder that must exist, or NULL */
  qs_path_pairs copies;    /* files of the host's, and where a copy of each must exist */
  qs_layer_mounts layer;
  uint64_t identity; /* changes when the host replaces a mounted file or a mount point */
} qs_linux_plan;

/* Fills in `plan`, which lives in the resolver's arena. If memory runs out, only the arena's
 * `failed` shows it, and the plan must not be used. */
void qs_plan_linux(qs_resolver *resolver, const qs_compiled *compiled, const qs_plan_input *input,
                   qs_linux_plan *plan);

/* Adds to `facts` what every command may use of /proc and /dev. */
void qs_plan_provided(qs_arena *arena, bool isolated, qs_host_facts *facts);

/* Whether something is denied for reading inside what the kernel lets a command read. */
bool qs_denies_inside(const qs_compiled *compiled);

#endif
