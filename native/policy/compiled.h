/* What goes into a compilation, and what comes out. toolconfig/compile.h has the function. */
#ifndef QS_POLICY_COMPILED_H
#define QS_POLICY_COMPILED_H

#include "policy/config.h"
#include "policy/layer.h"
#include "policy/policy.h"
#include "policy/proxy.h"
#include "policy/undo_scope.h"
#include "policy/variables.h"

/* The account that commands run as. Its texts are NULL where they are unknown. */
typedef struct {
  const char *name, *home;
  unsigned long user, group;
} qs_account;

/* All that a policy depends on besides its options. Paths are absolute. */
typedef struct {
  const cJSON *tables; /* the files of config/, by name */
  const cJSON *system; /* this OS's part of config/system.json */
  const cJSON *host_env, *env;
  const char *home, *workspace;
  const char *temp, *layer; /* the session's TMPDIR; the workspace's layer or NULL */
  qs_layer_kind layer_kind;
  qs_strings state_roots; /* the folders that hold those of every session and workspace */
  qs_strings own_paths, hidden_paths, app_paths;
  qs_strings permitted_read, permitted_write; /* what the user has opened to the session */
  qs_strings provided_read, provided_write; /* what the back end makes itself, such as /dev/null */
  bool private_tmp;                         /* the back end can make a private /tmp */
  const char *user_temp;         /* the user's temporary folder, which "/tmp" stands for; or NULL */
  const cJSON *preset;           /* variables that this machine needs, or NULL */
  const char *sitecustomize;     /* what Python is to run as it starts, or NULL */
  bool git_by_name;              /* the back end cannot check what is written to git's files */
  const char *linked_repository; /* one that a checkpoint names, or NULL to look for it */
  bool foreign;                  /* the disk is another system's, and lacks this one's folders */

  /* The path at which commands see the workspace, or NULL for its own. If it is set, they get none
   * of the user's tools and settings, and no part of the host's /tmp. */
  const char *shown_at;
  bool external;  /* commands run in a container or the portable back end, without the host's system
                   */
  bool ephemeral; /* there is no `temp` and no `layer` */

  /* The folder for the copies of ssh's files, and the account. Both are set only for sshAgent. */
  const char *ssh_folder;
  qs_account account;

  /* The first words of a command that is a whole program, and where it starts; else empty. */
  qs_strings program;
  const char *program_cwd;
} qs_host_facts;

/* What sshAgent shows a command in place of the user's files. Without the option it is zeroed. */
typedef struct {
  qs_strings copies, texts; /* the files that the host is to write, and the text of each */
  qs_stand_in *stand_ins;   /* their paths are as programs spell them, and need not be real */
  size_t stand_in_count;
  /* An empty file that nobody may read. It replaces a private key only where the key would look
   * missing, since "ssh -i" would then not try the public half. */
  const char *closed;
} qs_ssh;

/* An allowed path as the disk has it now. */
typedef struct {
  qs_resolved place;
  bool write;
} qs_root;

typedef struct {
  qs_policy policy;
  qs_root *roots;
  size_t root_count;
  bool private_tmp;
  qs_proxies proxies;
  qs_strings environment; /* NAME=value */
  const char *user_temp;  /* real, or NULL */
  qs_layer layer;
  qs_ssh ssh;
  qs_undo_scope undo;
  qs_strings empty_folders, own_copies; /* from config/system.json, for a back end that mounts */
} qs_compiled;

/* Translates a path below `facts->shown_at` to the host's path, in `arena`. Any other path is
 * returned as it is. */
const char *qs_host_path(qs_arena *arena, const qs_host_facts *facts, const char *path);

/* Sets the `network` and the lists of domains of a policy that has none yet. */
void qs_compile_network(qs_arena *arena, const qs_config *config, qs_policy *policy);

#endif
