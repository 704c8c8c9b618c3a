#include "inspect/word_stack.h"

#include <string.h>

#include "base/error.h"
#include "base/text.h"

bool qs_words_going(const qs_word_stack *s) {
  return *s->at && s->result == QS_SHELL_DONE;
}

bool qs_words_take(qs_word_stack *s, const char *text) {
  size_t length = strlen(text);
  if (!qs_same_start(s->at, text, length, true)) return false;
  s->at += length;
  return true;
}

void qs_words_add(qs_word_stack *s, char c) {
  if (c == '*') c = QS_SHELL_STAR;
  qs_buffer_add(&s->text, &c, 1);
}

void qs_words_add_variable(qs_word_stack *s, const char *name, size_t length) {
  static const struct {
    const char *name;
    bool in_home;
    const char *path;
  } known[] = {
      {"USERPROFILE", true, ""},
      {"HOME", true, ""},
      {"HOMEDRIVE", false, "C:"},
      {"HOMEPATH", true, ""},
      {"APPDATA", true, "\\AppData\\Roaming"},
      {"LOCALAPPDATA", true, "\\AppData\\Local"},
      {"SystemDrive", false, "C:"},
      {"SystemRoot", false, "C:\\Windows"},
      {"windir", false, "C:\\Windows"},
      {"ProgramFiles", false, "C:\\Program Files"},
      {"ProgramFiles(x86)", false, "C:\\Program Files (x86)"},
      {"ProgramData", false, "C:\\ProgramData"},
      {"ComSpec", false, "cmd"},
      {"CD", false, "."},
      {"PWD", false, "."},
  };
  for (size_t i = 0; i < QS_COUNT(known); i++) {
    if (strlen(known[i].name) != length || !qs_same_start(name, known[i].name, length, true))
      continue;
    /* HOMEPATH follows its drive, which the mark of the home folder includes. */
    if (known[i].in_home && s->text.length >= 2 &&
        memcmp(s->text.data + s->text.length - 2, "C:", 2) == 0)
      qs_buffer_truncate(&s->text, s->text.length - 2);
    if (known[i].in_home) qs_words_add(s, QS_SHELL_HOME);
    qs_buffer_add_text(&s->text, known[i].path);
    return;
  }
  qs_words_add(s, QS_SHELL_UNKNOWN);
}

const char *const *qs_words_list(qs_word_stack *s, size_t start, size_t *count) {
  qs_buffer_truncate(&s->pointers, 0);
  for (size_t at = start; !s->text.failed && at < s->text.length;) {
    const char *word = s->text.data + at;
    qs_buffer_add(&s->pointers, (const void *)&word, sizeof word);
    at += strlen(word) + 1;
  }
  if (s->text.failed || s->pointers.failed) s->result = QS_SHELL_NO_MEMORY;
  *count = s->pointers.length / sizeof(char *);
  return *count && s->result == QS_SHELL_DONE ? (const char *const *)(void *)s->pointers.data
                                              : NULL;
}

void qs_words_visit(qs_word_stack *s, qs_simple_command command) {
  command.branched = s->branched;
  s->branched = false;
  if (!s->visit(s->context, &command)) s->result = QS_SHELL_STOPPED;
}

qs_shell_result qs_words_finish(qs_word_stack *s) {
  qs_buffer_free(&s->text);
  qs_buffer_free(&s->pointers);
  return s->result;
}
