#include <string.h>

#include "base/text.h"
#include "inspect/windows_words.h"
#include "inspect/word_stack.h"

enum { DEEPEST_NESTING = 32 };

static void read_statements(qs_word_stack *s, char closer);

/* PowerShell also takes curly quotes and long dashes, which a Chinese keyboard gives. Returns the
 * plain form of the next character, and sets its `size`. */
static char peek(const qs_word_stack *s, size_t *size) {
  *size = 1;
  if (!qs_starts_with(s->at, "\xe2\x80")) return *s->at;
  unsigned char last = (unsigned char)s->at[2];
  if (last < 0x93 || last > 0x9e || last == 0x96 || last == 0x97) return *s->at;
  *size = 3;
  return (char)(last <= 0x95 ? '-' : last <= 0x9b ? '\'' : '"');
}

static bool take(qs_word_stack *s, char c) {
  size_t size;
  if (peek(s, &size) != c) return false;
  s->at += size;
  return true;
}

static void skip_past(qs_word_stack *s, const char *end) {
  while (*s->at && !qs_words_take(s, end)) s->at++;
}

static void skip_blanks(qs_word_stack *s) {
  do s->at += strspn(s->at, " \t\r");
  while (qs_words_take(s, "`\n") || qs_words_take(s, "`\r\n"));
}

static size_t name_length(const char *text) {
  size_t length = 0;
  for (char c; (c = qs_lower(text[length])); length++)
    if ((c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '_') break;
  return length;
}

/* The readers of a word's parts start after the opening sign, and append to `text`. */

/* Every recursion passes through here. */
static void read_nested(qs_word_stack *s, char closer) {
  if (s->depth == DEEPEST_NESTING) {
    s->result = QS_SHELL_TOO_DEEP;
    return;
  }
  s->depth++;
  if (closer == '}') s->branched = true;
  read_statements(s, closer);
  s->branched = true;
  s->depth--;
  qs_words_add(s, QS_SHELL_UNKNOWN);
}

static void read_dollar(qs_word_stack *s) {
  if (take(s, '(')) {
    read_nested(s, ')');
    return;
  }
  bool braced = take(s, '{'), from_environment = qs_words_take(s, "env:");
  const char *name = s->at;
  size_t length = braced ? strcspn(name, "}") : name_length(name);
  s->at += length;
  if (braced) take(s, '}');
  if (from_environment || (length == 4 && qs_same_start(name, "HOME", 4, true)) ||
      (length == 3 && qs_same_start(name, "PWD", 3, true))) {
    qs_words_add_variable(s, name, length);
  } else if (length == 5 && qs_same_start(name, "false", 5, true)) {
    qs_buffer_add_text(&s->text, "$false");
  } else {
    qs_words_add(s, QS_SHELL_UNKNOWN);
  }
}

static void read_quotes(qs_word_stack *s, char quote) {
  while (qs_words_going(s)) {
    if (take(s, quote)) {
      if (!take(s, quote)) return;
      qs_words_add(s, quote);
    } else if (quote == '"' && take(s, '$')) {
      read_dollar(s);
    } else if (quote != '"' || !take(s, '`') || *s->at) {
      qs_words_add(s, *s->at++);
    }
  }
}

/* A here-string is data. Returns false if none is next. */
static bool skip_here_string(qs_word_stack *s) {
  if (s->at[0] != '@' || (s->at[1] != '"' && s->at[1] != '\'')) return false;
  skip_past(s, s->at[1] == '"' ? "\n\"@" : "\n'@");
  qs_words_add(s, QS_SHELL_UNKNOWN);
  return true;
}

static void read_word(qs_word_stack *s) {
  size_t start = s->text.length, size;
  while (qs_words_going(s) && !strchr(" \t\r\n;|&,)}>", *s->at)) {
    if (skip_here_string(s)) continue;
    char c = peek(s, &size);
    s->at += size;
    if (c == '\'' || c == '"') {
      read_quotes(s, c);
    } else if (c == '$') {
      read_dollar(s);
    } else if (c == '(' || c == '{') {
      read_nested(s, c == '(' ? ')' : '}');
    } else if (c != '`') {
      qs_words_add(s, c);
    } else if (*s->at) {
      qs_words_add(s, *s->at++);
    }
  }
  qs_words_add(s, '\0');
  /* The command expands "~", so quotes make no difference. */
  if (!s->text.failed && s->text.data[start] == '~' && strchr("\\/", s->text.data[start + 1]))
    s->text.data[start] = QS_SHELL_HOME;
}

static void end_statement(qs_word_stack *s, size_t start, bool is_command) {
  size_t count;
  const char *const *words = qs_words_list(s, start, &count);
  if (words)
    qs_words_visit(
        s, (qs_simple_command){.words = words, .count = count, .program = is_command ? 0 : count});
  qs_buffer_truncate(&s->text, start);
}

/* Steps over "$name =", or "key =" in a table. A new home folder is told as sh would set it. */
static bool take_assignment(qs_word_stack *s) {
  const char *start = s->at;
  bool variable = take(s, '$');
  bool home = variable && (qs_words_take(s, "env:USERPROFILE") || qs_words_take(s, "env:HOME"));
  while (!home && (name_length(s->at) || *s->at == ':' || *s->at == '.'))
    s->at += name_length(s->at) ? name_length(s->at) : 1;
  skip_blanks(s);
  if (!take(s, '=') && !qs_words_take(s, "+=")) {
    s->at = start;
    return false;
  }
  size_t kept = s->text.length;
  if (home) qs_buffer_add(&s->text, "HOME=", sizeof "HOME=");
  end_statement(s, kept, false);
  return true;
}

/* Reads up to the end of the first word. Returns whether that names a command: a string or a
 * variable does so only after "&" or ".". */
static bool read_start(qs_word_stack *s) {
  size_t size;
  bool called = take(s, '&') || qs_words_take(s, ". ");
  skip_blanks(s);
  bool is_value = strchr("'\"$({[@", peek(s, &size)) != NULL;
  if (qs_same_start(s->at, "cd..", 4, true) || qs_same_start(s->at, "cd\\", 3, true)) {
    qs_buffer_add(&s->text, "cd", sizeof "cd");
    s->at += 2;
  }
  read_word(s);
  return called || !is_value;
}

static void read_statements(qs_word_stack *s, char closer) {
  size_t start = s->text.length;
  bool is_command = false;
  for (skip_blanks(s); qs_words_going(s) && !take(s, closer); skip_blanks(s)) {
    bool begun = s->text.length > start;
    if (qs_words_take(s, "<#")) {
      skip_past(s, "#>");
    } else if (*s->at == '#') {
      s->at += strcspn(s->at, "\n");
    } else if (take(s, ',')) {
      s->at += strspn(s->at, " \t\r\n");
    } else if (take(s, '>')) {
      size_t kept = s->text.length;
      if (!take(s, '>')) take(s, '&');
      skip_blanks(s);
      read_word(s);
      qs_buffer_truncate(&s->text, kept);
    } else if (strchr("123456*", *s->at) && s->at[1] == '>') {
      s->at++; /* the stream of a redirection */
    } else if (strchr("\n;|)}", *s->at) || (begun && *s->at == '&')) {
      end_statement(s, start, is_command);
      if (*s->at == '|') s->branched = true;
      if (!qs_words_take(s, "&&")) s->at++;
    } else if (begun) {
      read_word(s);
    } else if (!take_assignment(s)) {
      is_command = read_start(s);
    }
  }
  end_statement(s, start, is_command);
}

qs_shell_result qs_powershell_split(const char *script, qs_shell_visit *visit, void *context) {
  qs_word_stack s = {.at = script, .visit = visit, .context = context};
  read_statements(&s, '\0');
  return qs_words_finish(&s);
}
