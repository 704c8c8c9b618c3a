#include "guard/posix/lfs_hooks.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

#define ADVICE                                                                                     \
  "This repository is configured for Git LFS but 'git-lfs' was not found on your path. If you no " \
  "longer wish to use Git LFS, remove this hook by deleting "
#define IN_HOOKS_FOLDER                                                                            \
  "' file in the hooks directory (set by 'core.hookspath'; usually '.git/hooks')."

/* The versions differ only in how they say that git-lfs is missing. Oldest first. */
static const struct {
  const char *before_name, *after_name;
} complaints[] = {
    {"echo >&2 \"\\n" ADVICE ".git/hooks/", ".\\n\""},
    {"echo >&2 \"\\n" ADVICE "'.git/hooks/", "'.\\n\""},
    {"echo >&2 \"\\n" ADVICE "the '", IN_HOOKS_FOLDER "\\n\""},
    {"printf >&2 \"\\n%s\\n\\n\" \"" ADVICE "the '", IN_HOOKS_FOLDER "\""},
};

bool qs_is_lfs_hook_name(const char *name) {
  static const char *const names[] = {"pre-push", "post-checkout", "post-commit", "post-merge",
                                      NULL};
  return qs_is_one_of(name, names);
}

bool qs_is_lfs_hook(const char *name, const qs_buffer *text) {
  for (size_t i = 0; i < QS_COUNT(complaints) && qs_is_lfs_hook_name(name); i++) {
    char hook[QS_LONGEST_LFS_HOOK];
    int length = snprintf(hook, sizeof hook,
                          "#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { %s%s%s; exit 2; }\n"
                          "git lfs %s \"$@\"\n",
                          complaints[i].before_name, name, complaints[i].after_name, name);
    if ((size_t)length == text->length && memcmp(hook, text->data, text->length) == 0) return true;
  }
  return false;
}
