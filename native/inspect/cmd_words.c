#include <string.h>

#include "base/text.h"
#include "inspect/windows_words.h"
#include "inspect/word_stack.h"

enum { LONGEST_VARIABLE = 128 };

/* `depth` counts the open parentheses. Outside them a ")" is plain text. */
static bool ends_command(const qs_word_stack *s) {
  return strchr("\n&|", *s->at) || (*s->at == ')' && s->depth > 0);
}

static bool ends_word(const qs_word_stack *s) {
  return ends_command(s) || strchr(" \t\r<>", *s->at);
}

static void skip_blanks(qs_word_stack *s) {
  do s->at += strspn(s->at, " \t\r");
  while (qs_words_take(s, "^\n") || qs_words_take(s, "^\r\n"));
}

/* Reads what follows `sign`, which is "%" or "!". */
static void read_variable(qs_word_stack *s, char sign) {
  size_t length = 0;
  while (length < LONGEST_VARIABLE && s->at[length] != sign && !strchr(" \t\n\"&|", s->at[length]))
    length++;
  if (length > 0 && s->at[length] == sign) {
    qs_words_add_variable(s, s->at, length);
    s->at += length + 1;
  } else {
    /* A loop's variable or a script's argument, such as %%i or %~dp0. */
    qs_words_add(s, (char)(sign == '%' ? QS_SHELL_UNKNOWN : sign));
  }
}

/* The word keeps its quotes. */
static void read_word(qs_word_stack *s) {
  for (bool quoted = false; quoted ? !strchr("\r\n", *s->at) : !ends_word(s);) {
    char c = *s->at++;
    if (c == '"') quoted = !quoted;
    if (c == '%' || c == '!') {
      read_variable(s, c);
    } else if (c != '^' || quoted) {
      qs_words_add(s, c);
    } else if (*s->at && !qs_words_take(s, "\n") && !qs_words_take(s, "\r\n")) {
      qs_words_add(s, *s->at++);
    }
  }
  qs_words_add(s, '\0');
}

static void skip_word(qs_word_stack *s) {
  size_t start = s->text.length;
  read_word(s);
  qs_buffer_truncate(&s->text, start);
  skip_blanks(s);
}

/* Steps over `word` and the blanks after it, if it is next and whole. */
static bool take_word(qs_word_stack *s, const char *word) {
  size_t length = strlen(word);
  if (!qs_same_start(s->at, word, length, true) || !strchr(" \t\r\n(", s->at[length])) return false;
  s->at += length;
  skip_blanks(s);
  return true;
}

static void skip_condition(qs_word_stack *s) {
  take_word(s, "/i");
  take_word(s, "not");
  bool unary = take_word(s, "exist") || take_word(s, "defined") || take_word(s, "errorlevel");
  const char *start = s->at;
  skip_word(s);
  if (unary) return;
  const char *sign = memchr(start, '=', (size_t)(s->at - start));
  if (sign && sign[1] == '=') {
    if (sign[2] == ' ') skip_word(s);
  } else if (qs_words_take(s, "==")) {
    skip_blanks(s);
    skip_word(s);
  } else {
    skip_word(s); /* an operator such as EQU */
    skip_word(s);
  }
}

/* Steps over what may stand before a command's name. Returns false if nothing does. */
static bool skip_prefix(qs_word_stack *s) {
  if (qs_words_take(s, "@") || take_word(s, "call")) return true;
  if (*s->at == ':' || take_word(s, "rem")) {
    s->at += strcspn(s->at, "\n");
    return true;
  }
  if (qs_words_take(s, "(")) {
    s->depth++;
  } else if (take_word(s, "if")) {
    skip_condition(s);
  } else if (take_word(s, "for")) {
    for (bool quoted = false; *s->at && (quoted || !qs_words_take(s, ")")); s->at++) {
      if (!quoted && *s->at == '^' && s->at[1])
        s->at++;
      else
        quoted = *s->at != '\n' && quoted != (*s->at == '"');
    }
  } else if (take_word(s, "start")) {
    for (bool titled = false; *s->at == '/' || (*s->at == '"' && !titled); skip_word(s)) {
      titled |= *s->at == '"';
      take_word(s, "/d");
    }
  } else if (!take_word(s, "else") && !take_word(s, "do")) {
    return false;
  }
  s->branched = true;
  return true;
}

/* A name needs no blank after it in "rd/s/q" and "cd..". */
static void read_joined_name(qs_word_stack *s) {
  size_t length = 0;
  while (qs_lower(s->at[length]) >= 'a' && qs_lower(s->at[length]) <= 'z') length++;
  bool cd = length == 2 && qs_same_start(s->at, "cd", 2, true);
  if (!length || !s->at[length] || !strchr(cd ? "/\\." : "/", s->at[length])) return;
  qs_buffer_add(&s->text, s->at, length);
  qs_words_add(s, '\0');
  s->at += length;
}

/* Appends each word again without its quotes, and visits the command. */
static void end_command(qs_word_stack *s) {
  size_t end = s->text.length, count;
  for (size_t at = 0; at < end; at++)
    if (s->text.data[at] != '"') qs_words_add(s, s->text.data[at]);
  const char *const *words = qs_words_list(s, 0, &count);
  if (words)
    qs_words_visit(
        s, (qs_simple_command){.words = words + count / 2, .count = count / 2, .written = words});
  qs_buffer_truncate(&s->text, 0);
}

static bool skip_redirection(qs_word_stack *s) {
  const char *sign = s->at + (*s->at >= '0' && *s->at <= '9');
  if (*sign != '<' && *sign != '>') return false;
  s->at = sign + strspn(sign, "<>");
  qs_words_take(s, "&");
  skip_blanks(s);
  skip_word(s);
  return true;
}

qs_shell_result qs_cmd_split(const char *script, qs_shell_visit *visit, void *context) {
  qs_word_stack s = {.at = script, .visit = visit, .context = context};
  for (skip_blanks(&s); qs_words_going(&s); skip_blanks(&s)) {
    if (ends_command(&s)) {
      end_command(&s);
      if (*s.at == ')') s.depth--;
      if (*s.at == ')' || *s.at == '|') s.branched = true;
      s.at++;
    } else if (!skip_redirection(&s) && (s.text.length > 0 || !skip_prefix(&s))) {
      if (s.text.length == 0) read_joined_name(&s);
      read_word(&s);
    }
  }
  end_command(&s);
  return qs_words_finish(&s);
}
