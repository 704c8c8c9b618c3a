/* A resolved policy, and the one piece of code that matches paths against it. */
#ifndef QS_POLICY_POLICY_H
#define QS_POLICY_POLICY_H

#include <stdint.h>

#include "base/reason.h"

typedef enum {
  QS_ALLOW_READ,
  QS_ALLOW_WRITE,
  QS_DENY_READ,
  QS_DENY_WRITE,
  QS_PROTECT, /* never writable, whatever a deeper rule says */
  QS_PIN,     /* must stay as it is, unlike what is below it: a symlink on the way to another rule's
                 path, or with a pattern any entry of that name */
  QS_NO_LINK  /* a folder on the way to a protected pattern, which may not be made a symlink */
} qs_rule_kind;

enum {
  QS_RULE_SYSTEM = 1,             /* a system folder or a toolchain, readable unasked */
  QS_RULE_SCRATCH = 2,            /* the sandbox's own folder: not listed in `changes` */
  QS_RULE_PROVIDED = 4,           /* made by the back end, not the host's file of that name */
  QS_RULE_SKIPS_DEPENDENCIES = 8, /* a pattern that is matched at any depth */
  QS_RULE_DEVICE = 16,            /* names something in /dev, so it may open a device */
  QS_RULE_GIT_NAME = 32           /* protects git's files by name, for want of a check of content */
};

typedef struct {
  qs_rule_kind kind;
  unsigned flags;
  const char *path;    /* real; for a pattern, the folder that it starts at */
  const char *pattern; /* "" for a rule on `path` and all below it */
  const char *label;   /* its reason: see base/reason.h */
} qs_rule;

/* The upper half of a rule's flags numbers the deny entry that it comes from, if an exception
 * follows that entry in its list. It is 0 in every other rule. */
enum { QS_ENTRY_SHIFT = 16, QS_MOST_ENTRY_NUMBER = 0xffff };
#define QS_ENTRY_NUMBER(flags) ((flags) >> QS_ENTRY_SHIFT)

/* An entry with "!". The rules of the entries `first` to `last` do not hold where it matches. */
typedef struct {
  const char *path, *pattern; /* as in a rule */
  unsigned first, last;
} qs_exception;

/* 0 is no limit. */
typedef struct {
  uint64_t memory_bytes, cpu_thousandths, processes;
} qs_limits;

typedef struct {
  const char *workspace, *home;
  const char *alias; /* the host's path of a workspace that is shown elsewhere; else NULL or "" */
  qs_rule *rules;
  size_t rule_count;
  /* What qs_policy_index made of the rules at `of`. A copy with other rules ignores it. */
  struct {
    const qs_rule *of, *first, *end;
  } nearby;
  qs_exception *exceptions;
  size_t exception_count;
  qs_strings dependency_folders;
  bool ignore_case;

  bool guard_git;
  qs_strings harmless_git_keys, harmless_git_keys_elsewhere; /* in the project, and outside it */
  const char *linked_repository; /* of a workspace that is a linked worktree, else "" */

  bool network;
  qs_strings allowed_domains, denied_domains, unix_sockets;
  const char
      *ssh_agent; /* the socket of the user's agent, if the command may use it; else NULL or "" */

  bool whitelist;
  qs_strings programs;      /* commandPolicy's names and absolute paths */
  qs_strings program_files; /* for each of `programs`, the real file that it stands for, or "" */

  qs_limits limits;

  /* The protected places that have no rule here, since no writable folder holds them. */
  qs_strings protected_elsewhere;

  /* Whether the user has let the running command write a path against one rule; NULL where nobody
   * is asked. What may be written against QS_OUTSIDE_WRITE may be read too. */
  bool (*approved)(void *answers, const char *path, const char *rule);
  void *answers;

  /* Whether denyWrite's entries with no slash skip a path, for what only the disk or the session's
   * past can tell; NULL where they skip nothing but dependency folders. */
  bool (*exempt)(void *exemptions, const char *path);
  void *exemptions;
} qs_policy;

typedef struct {
  bool allowed;
  const char *rule;
  unsigned flags; /* of the rule that decided */
  bool by_pattern;
} qs_verdict;

#define QS_OUTSIDE_READ QS_OUTSIDE("allowRead")
#define QS_OUTSIDE_WRITE QS_OUTSIDE("allowWrite")
/* The label of the rule for the session's TMPDIR. */
#define QS_SESSION_TEMP_RULE "TMPDIR"
#define QS_OWN_FILES_RULE QS_PROTECTED("sandbox-files", "this is part of the sandbox itself")

/* These append to the policy without copying any string. If memory runs out, only the arena's
 * `failed` shows it, and the policy must not be used. */
void qs_policy_add(qs_arena *arena, qs_policy *policy, qs_rule rule);
void qs_policy_except(qs_arena *arena, qs_policy *policy, qs_exception exception);

/* Sets apart the few rules that can hold in the workspace, which makes verdicts there faster and
 * changes none. Without memory it does nothing. */
void qs_policy_index(qs_arena *arena, qs_policy *policy);

/* Returns the first of the rules, in their order, among which are all that can hold at `path`. */
const qs_rule *qs_rules_for(const qs_policy *policy, const char *path, const qs_rule **end);

/* Returns the session's TMPDIR, or NULL if the policy has none. */
const char *qs_session_temp(const qs_policy *policy);

/* These decide on `path`, which must be real: absolute, normalised, and with no symlink before its
 * last part. They do not look at the disk. A verdict's `rule` is a reason (see base/reason.h) that
 * lasts as long as the policy. */
qs_verdict qs_may_read(const qs_policy *policy, const char *path);
qs_verdict qs_may_write(const qs_policy *policy, const char *path);

/* Whether the user can allow a write there: not to a protected place, one that denyRead hides, or
 * the kernel's own folders. */
bool qs_may_approve(const qs_policy *policy, const char *path);

/* Whether one yes can open `path` and all below it to a running command, which needs that no rule
 * or protected place, and not the home folder, is in there. */
bool qs_may_approve_all_below(const qs_policy *policy, const char *path);

/* Works like qs_may_write for making a symlink. It also refuses one on the way to a rule's path,
 * since that would redirect the rule. */
qs_verdict qs_may_link(const qs_policy *policy, const char *path);

/* Decides by the allowed and denied folders alone, ignoring patterns and protected places. */
qs_verdict qs_folder_verdict(const qs_policy *policy, const char *path, bool write);

/* Whether `rule` is one that beats any allowed folder, and covers `path`. */
bool qs_rule_overrides(const qs_policy *policy, const qs_rule *rule, const char *path);

/* Whether `exception` belongs to the entry that `rule` comes from. */
bool qs_exception_narrows(const qs_exception *exception, const qs_rule *rule);

/* Whether `exception` matches `path` or a folder above it. */
bool qs_exception_covers(const qs_policy *policy, const qs_exception *exception, const char *path);

/* Whether an exception lifts `rule` at `path`. */
bool qs_is_excepted(const qs_policy *policy, const qs_rule *rule, const char *path);

/* Whether `folder` is denied by a rule that an exception may lift further down. */
bool qs_may_hold_exceptions(const qs_policy *policy, const char *folder);

/* Whether `rule` is a pattern that applies in every allowed folder except the system's. */
bool qs_is_for_everywhere(const qs_rule *rule);

/* Whether allowUnixSockets covers a real path, or an abstract name that starts with "@". */
bool qs_lists_socket(const qs_policy *policy, const char *name);

/* A command's SSH_AUTH_SOCK. No socket is there: the broker sends a connection to it on to the
 * gateway, with the destination QS_SSH_AGENT_HOST. */
#define QS_SSH_AGENT_SOCKET "/run/qiming-sandbox/ssh-agent"
#define QS_SSH_AGENT_HOST "ssh-agent.qiming-sandbox.invalid"

/* Whether the command was given sshAgent, and the user has an agent. */
bool qs_has_ssh_agent(const qs_policy *policy);

/* Whether a write to `path` that `rule` refused is one that a program tries by itself and does as
 * well without, so that it is neither listed nor asked about. Python tries to keep bytecode beside
 * every module that it imports. */
bool qs_is_routine_write(const char *path, const char *rule);

#endif
