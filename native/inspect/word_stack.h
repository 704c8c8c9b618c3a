/* What the splitters for cmd and PowerShell share: their place in the script, and the words of the
 * commands that are being read. */
#ifndef QS_INSPECT_WORD_STACK_H
#define QS_INSPECT_WORD_STACK_H

#include "base/buffer.h"
#include "inspect/shell_words.h"

typedef struct {
  const char *at;
  qs_buffer
      text; /* each word is ended by a NUL; a nested command adds its own, and takes them off */
  qs_buffer pointers;
  unsigned depth;
  bool branched;
  qs_shell_result result;
  qs_shell_visit *visit;
  void *context;
} qs_word_stack;

bool qs_words_going(const qs_word_stack *s);

/* Steps over `text` if it is next, in any letter case. */
bool qs_words_take(qs_word_stack *s, const char *text);

/* These append to the word that is being read: a byte, and what an environment variable holds. */
void qs_words_add(qs_word_stack *s, char c);
void qs_words_add_variable(qs_word_stack *s, const char *name, size_t length);

/* Points at each word from `start` in `text` on, and sets `count`. The array lasts until the next
 * call or append. Returns NULL if there are no words or the split has ended. */
const char *const *qs_words_list(qs_word_stack *s, size_t start, size_t *count);

/* Sets the command's `branched`, and gives it to the visitor. */
void qs_words_visit(qs_word_stack *s, qs_simple_command command);

/* Frees the stack, and returns how the split ended. */
qs_shell_result qs_words_finish(qs_word_stack *s);

#endif
