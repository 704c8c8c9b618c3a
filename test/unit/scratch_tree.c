#include "scratch_tree.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "os/posix/io.h"
#include "policy/path.h"

void scratch_tree_enter(scratch_tree *tree) {
  char name[] = "/tmp/qiming-unit-XXXXXX";
  assert_non_null(mkdtemp(name));
  *tree = (scratch_tree){.root = realpath(name, NULL)};
  assert_int_equal(chdir(name), 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *at) {
  (void)status;
  (void)type;
  (void)at;
  return remove(path);
}

void scratch_tree_remove(scratch_tree *tree) {
  assert_int_equal(chdir("/"), 0);
  assert_int_equal(nftw(tree->root, remove_entry, 16, FTW_DEPTH | FTW_PHYS), 0);
  free(tree->root);
  qs_arena_free(&tree->arena);
}

const char *scratch_tree_path(scratch_tree *tree, const char *path) {
  return qs_path_join(&tree->arena, tree->root, path);
}

void scratch_tree_make(scratch_tree *tree, const char *const *entries) {
  for (; *entries; entries++) {
    size_t length = strcspn(*entries, ">=");
    const char *path = qs_arena_slice(&tree->arena, *entries, length), *rest = *entries + length;
    for (const char *end = strchr(path, '/'); end; end = strchr(end + 1, '/'))
      assert_true(mkdir(qs_arena_slice(&tree->arena, path, (size_t)(end - path)), 0700) == 0 ||
                  errno == EEXIST);
    if (*rest == '>') {
      assert_int_equal(symlink(rest + 1, path), 0);
    } else if (path[length - 1] != '/') {
      const char *text = *rest ? rest + 1 : "";
      int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
      assert_true(fd >= 0 && qs_write_all(fd, text, strlen(text)));
      qs_close(&fd);
    }
  }
}
