/* A folder of a test's own on the real disk. Any failure here fails the test. */
#ifndef QS_TEST_SCRATCH_TREE_H
#define QS_TEST_SCRATCH_TREE_H

#include "base/arena.h"

typedef struct {
  qs_arena arena;
  char *root; /* a real path */
} scratch_tree;

/* The first makes the folder and enters it, so that relative paths start there. The second deletes
 * it with all that it holds. */
void scratch_tree_enter(scratch_tree *tree);
void scratch_tree_remove(scratch_tree *tree);

/* Returns the absolute form of `path`, which lasts as long as the tree. */
const char *scratch_tree_path(scratch_tree *tree, const char *path);

/* Makes each entry of a list that ends with NULL, and the folders above it. An entry is "folder/",
 * "symlink>target", "file" or "file=text". */
void scratch_tree_make(scratch_tree *tree, const char *const *entries);
#define MAKE_ENTRIES(tree, ...) scratch_tree_make(tree, (const char *const[]){__VA_ARGS__, NULL})

#endif
