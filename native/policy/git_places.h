/* Where git looks for a work tree's repository, settings and hooks. */
#ifndef QS_POLICY_GIT_PLACES_H
#define QS_POLICY_GIT_PLACES_H

#include "base/reason.h"
#include "policy/resolver.h"

#define QS_GIT_ADVICE "; set allowGitConfig to allow it"
#define QS_GIT_RULE(kind, text) QS_PROTECTED(kind, text QS_GIT_ADVICE)
#define QS_GIT_HOOK_RULE QS_GIT_RULE("git-hook", "git would run this hook outside the sandbox")
#define QS_GIT_SETTINGS_RULE                                                                       \
  QS_GIT_RULE("git-config", "git reads settings from here that can start a program")

/* How a ".git" file starts. */
#define QS_GIT_POINTER_PREFIX "gitdir: "

/* What a set of config files names. The paths are absolute, and may pass through symlinks. `lists`,
 * `signing_keys` and `templates` may repeat one. */
typedef struct {
  qs_strings settings;     /* the files themselves and all that they include */
  qs_strings lists;        /* files that git only reads, such as ignore lists */
  qs_strings signing_keys; /* the paths that user.signingkey names */
  qs_strings templates;    /* folders that git copies into each new repository */
  qs_strings hooks;        /* hook folders and scripts */
  qs_strings loose_hooks;  /* relative values of core.hooksPath, which start at a work tree */
  qs_strings work_trees;   /* values of core.worktree, which start at the git folder */
  qs_strings routes;       /* git folders and work trees that git is sent to by their path */
} qs_git_places;

/* Adds the config file at `path`, whether or not it exists, and all that it names. Here and below,
 * results live in the resolver's arena. */
void qs_git_add_settings(qs_resolver *resolver, const char *home, const char *path,
                         qs_git_places *places);

/* Adds the symlinks in the hook folders of `places` to its hooks. */
void qs_git_add_hook_scripts(qs_resolver *resolver, qs_git_places *places);

/* Whether a command may copy all of this template: it has no hook, config file or symlink. */
bool qs_git_is_plain_template(qs_resolver *resolver, const char *folder);

typedef bool qs_git_probe(void *disk, const char *folder, const char *name);

/* Whether git would take `folder` for a repository. `has` says whether an entry exists. */
bool qs_has_git_shape(const char *folder, qs_git_probe *has, void *disk);

/* Whether an earlier command, under other rules, may have made this symlink. */
bool qs_may_be_planted(const char *link, const char *workspace);

/* The real path of the git folder that the ".git" of `work_tree` is or points at, or NULL. */
const char *qs_git_folder_of(qs_resolver *resolver, const char *work_tree);

/* Adds what the git folder `own` names beyond its own config file and hooks folder. `work_tree`
 * is where it was found, or NULL. */
void qs_git_add_repository(qs_resolver *resolver, const char *home, const char *work_tree,
                           const char *own, qs_git_places *places);

/* Adds the git folders of the submodules of a work tree and its git folder. Returns false if there
 * were too many. */
bool qs_git_add_submodules(qs_resolver *resolver, const char *work_tree, const char *own,
                           qs_strings *folders);

/* Returns the repository of a linked worktree or a submodule, or NULL. The repository must point
 * back at `work_tree`, because an unpacked archive can hold a ".git" file that points anywhere.
 * Neither pointer may pass through a symlink in `work_tree` or in /tmp, which a command may have
 * made. */
const char *qs_git_linked_repository(qs_resolver *resolver, const char *work_tree);

#endif
