#include "inspect/shell_words.h"

#include <string.h>

#include "base/buffer.h"
#include "base/error.h"

enum { DEEPEST_NESTING = 32 };

/* Each word in `splitter.text` is one of these bytes, the word and a NUL. */
enum { ASSIGNMENT = 'a', ARGUMENT = 'w', OUTPUT = 'o' };

/* `text` and `delimiters` are stacks: a substitution adds to them, and takes off what it added. */
typedef struct {
  const char *at;
  qs_buffer text;       /* the words of the commands that are being read */
  qs_buffer delimiters; /* of awaited here-documents: two flags, the delimiter and a NUL */
  qs_buffer pointers;   /* the arrays of the command that is being visited */
  unsigned depth;
  bool branched;
  qs_shell_result result;
  qs_shell_visit *visit;
  void *context;
} splitter;

/* What the next words are. Only COMMANDS are kept. */
typedef enum { COMMANDS, FUNCTION_NAME, CASE_SUBJECT, CASE_PATTERNS, ARRAY_ITEMS, CONDITION } mode;

/* A script, or the inside of a substitution. */
typedef struct {
  size_t text_start, delimiters_start;
  size_t assignments, arguments, outputs; /* in the current command */
  size_t subshells;
  mode mode;
} command_list;

static void read_commands(splitter *s, bool until_parenthesis);
static void read_dollar(splitter *s, bool quoted);
static void read_expansions(splitter *s, const char *start, const char *end);

static bool going(const splitter *s) {
  return *s->at && s->result == QS_SHELL_DONE;
}

static bool take(splitter *s, char c) {
  if (*s->at != c) return false;
  s->at++;
  return true;
}

static bool is_digit(char c) {
  return c >= '0' && c <= '9';
}

static size_t name_length(const char *text) {
  const char *at = text;
  while ((*at >= 'a' && *at <= 'z') || (*at >= 'A' && *at <= 'Z') || *at == '_' ||
         (at > text && is_digit(*at)))
    at++;
  return (size_t)(at - text);
}

enum { ENDS_WORD = 1, SPECIAL = 2 };

static int byte_class(char c) {
  static const char classes[256] = {
      ['\0'] = ENDS_WORD, [' '] = ENDS_WORD, ['\t'] = ENDS_WORD, ['\n'] = ENDS_WORD,
      [';'] = ENDS_WORD,  ['&'] = ENDS_WORD, ['|'] = ENDS_WORD,  ['('] = ENDS_WORD,
      [')'] = ENDS_WORD,  ['<'] = ENDS_WORD, ['>'] = ENDS_WORD,  ['\\'] = SPECIAL,
      ['\''] = SPECIAL,   ['"'] = SPECIAL,   ['`'] = SPECIAL,    ['$'] = SPECIAL,
      ['*'] = SPECIAL};
  return classes[(unsigned char)c];
}

static void add_byte(qs_buffer *buffer, char c) {
  if (buffer->length + 1 < buffer->capacity) { /* the usual case, at a fraction of a call */
    buffer->data[buffer->length++] = c;
    buffer->data[buffer->length] = '\0';
  } else {
    qs_buffer_add(buffer, &c, 1);
  }
}

static void copy_until(splitter *s, const char *stops) {
  size_t length = strcspn(s->at, stops);
  qs_buffer_add(&s->text, s->at, length);
  s->at += length;
}

static void skip_blanks(splitter *s) {
  for (;; s->at++) {
    if (s->at[0] == '\\' && s->at[1] == '\n') {
      s->at++;
    } else if (*s->at != ' ' && *s->at != '\t') {
      return;
    }
  }
}

/* Steps over "(...)" that holds arithmetic or a pattern. */
static void skip_parentheses(splitter *s) {
  const char *start = s->at;
  size_t depth = 0;
  do {
    char c = *s->at++;
    if (c == '(') depth++;
    if (c == ')') depth--;
  } while (depth && *s->at);
  read_expansions(s, start, s->at);
}

/* Every recursion passes through here. On success the caller lowers `depth` again. */
static bool descend(splitter *s) {
  if (s->depth == DEEPEST_NESTING) {
    s->result = QS_SHELL_TOO_DEEP;
    return false;
  }
  s->depth++;
  return true;
}

/* The readers of a word's parts start after the opening sign, and append to `text`. */

static void read_substitution(splitter *s, bool until_parenthesis) {
  if (!descend(s)) return;
  read_commands(s, until_parenthesis);
  s->depth--;
  add_byte(&s->text, QS_SHELL_UNKNOWN);
}

static void read_backticks(splitter *s) {
  qs_buffer script = {0};
  for (; *s->at && *s->at != '`'; s->at++) {
    if (s->at[0] == '\\' && s->at[1] && strchr("`\\$", s->at[1])) s->at++;
    add_byte(&script, *s->at);
  }
  take(s, '`');
  const char *rest = s->at;
  if (script.failed) s->result = QS_SHELL_NO_MEMORY;
  s->at = script.data ? script.data : "";
  if (s->result == QS_SHELL_DONE) read_substitution(s, false);
  s->at = rest;
  qs_buffer_free(&script);
}

static void read_backslash(splitter *s, bool quoted) {
  if (take(s, '\n')) return;
  bool escapes = *s->at && (!quoted || strchr("\"\\$`", *s->at));
  add_byte(&s->text, (char)(escapes ? *s->at++ : '\\'));
}

static void read_single_quotes(splitter *s) {
  copy_until(s, "'");
  take(s, '\'');
}

/* $'...' */
static void read_escaped_quotes(splitter *s) {
  static const char written[] = "nt\\'\"", meant[] = "\n\t\\'\"";
  for (copy_until(s, "'\\"); take(s, '\\') && *s->at; copy_until(s, "'\\")) {
    const char *known = strchr(written, *s->at++);
    add_byte(&s->text, (char)(known ? meant[known - written] : QS_SHELL_UNKNOWN));
  }
  take(s, '\'');
}

static void read_double_quotes(splitter *s) {
  for (copy_until(s, "\"\\$`"); going(s) && !take(s, '"'); copy_until(s, "\"\\$`")) {
    char c = *s->at++;
    if (c == '\\') read_backslash(s, true);
    if (c == '$') read_dollar(s, true);
    if (c == '`') read_backticks(s);
  }
}

/* Reads text that is no word for the commands that it may hold, and keeps nothing of it. */
static void read_expansions(splitter *s, const char *start, const char *end) {
  const char *rest = s->at;
  size_t kept = s->text.length;
  qs_buffer copy = {0};
  if (!descend(s)) return;
  qs_buffer_add(&copy, start, (size_t)(end - start));
  if (copy.failed) s->result = QS_SHELL_NO_MEMORY;
  for (s->at = copy.data ? copy.data : ""; going(s);) read_double_quotes(s);
  s->depth--;
  s->at = rest;
  qs_buffer_truncate(&s->text, kept);
  qs_buffer_free(&copy);
}

/* Reads one byte, or the whole part that it opens. */
static void read_part(splitter *s) {
  char c = *s->at++;
  switch (c) {
  case '\\':
    read_backslash(s, false);
    break;
  case '\'':
    read_single_quotes(s);
    break;
  case '"':
    read_double_quotes(s);
    break;
  case '`':
    read_backticks(s);
    break;
  case '$':
    read_dollar(s, false);
    break;
  default:
    add_byte(&s->text, (char)(c == '*' ? QS_SHELL_STAR : c));
  }
}

/* ${...}. With a default or a check, as in ${HOME:?}, HOME is still itself. */
static void read_parameter(splitter *s, bool quoted) {
  bool home = false;
  if (strncmp(s->at, "HOME", 4) == 0) {
    char sign = s->at[s->at[4] == ':' ? 5 : 4];
    home = sign == '}' || sign == '?' || sign == '-' || sign == '=';
  }
  size_t start = s->text.length;
  if (!descend(s)) return;
  while (going(s) && !take(s, '}'))
    if (!quoted || !take(s, '\'')) read_part(s);
  s->depth--;
  qs_buffer_truncate(&s->text, start);
  add_byte(&s->text, home ? QS_SHELL_HOME : QS_SHELL_UNKNOWN);
}

static void read_dollar(splitter *s, bool quoted) {
  size_t length = name_length(s->at);
  if (length) {
    bool home = length == 4 && memcmp(s->at, "HOME", 4) == 0;
    add_byte(&s->text, home ? QS_SHELL_HOME : QS_SHELL_UNKNOWN);
    s->at += length;
  } else if (s->at[0] == '(' && s->at[1] == '(') {
    skip_parentheses(s);
    add_byte(&s->text, QS_SHELL_UNKNOWN);
  } else if (take(s, '(')) {
    read_substitution(s, true);
  } else if (take(s, '{')) {
    read_parameter(s, quoted);
  } else if (!quoted && take(s, '\'')) {
    read_escaped_quotes(s);
  } else if (*s->at && strchr("0123456789@*#?-$!", *s->at)) {
    s->at++;
    add_byte(&s->text, QS_SHELL_UNKNOWN);
  } else if (quoted || *s->at != '"') {
    add_byte(&s->text, '$');
  }
}

static bool at_process_substitution(const splitter *s) {
  return (s->at[0] == '<' || s->at[0] == '>') && s->at[1] == '(';
}

static void read_word(splitter *s, char kind) {
  const char *start = s->at;
  add_byte(&s->text, kind);
  if (take(s, '~')) {
    bool own = *s->at == '/' || byte_class(*s->at) == ENDS_WORD;
    add_byte(&s->text, own ? QS_SHELL_HOME : QS_SHELL_UNKNOWN);
  }
  while (s->result == QS_SHELL_DONE) {
    while (!byte_class(*s->at)) add_byte(&s->text, *s->at++);
    if (byte_class(*s->at) == SPECIAL) {
      read_part(s);
    } else if (at_process_substitution(s)) {
      s->at += 2;
      read_substitution(s, true);
    } else if (*s->at == '(' && s->at > start && strchr("?*+@!", s->at[-1])) {
      skip_parentheses(s); /* an extended pattern, such as !(keep) */
      add_byte(&s->text, QS_SHELL_UNKNOWN);
    } else {
      break;
    }
  }
  add_byte(&s->text, '\0');
}

/* Reads a word for the commands that it may hold, and keeps nothing of it. */
static void skip_word(splitter *s) {
  size_t start = s->text.length;
  read_word(s, ARGUMENT);
  qs_buffer_truncate(&s->text, start);
}

static void visit_command(splitter *s, const command_list *list) {
  size_t count = list->assignments + list->arguments, total = count + list->outputs;
  if (s->text.failed || !qs_buffer_reserve(&s->pointers, total * sizeof(char *))) {
    s->result = QS_SHELL_NO_MEMORY;
    return;
  }
  const char **words = (const char **)(void *)s->pointers.data;
  const char *at = s->text.data + list->text_start;
  for (size_t word = 0, output = count; total--; at += strlen(at) + 1)
    words[*at == OUTPUT ? output++ : word++] = at + 1;
  qs_simple_command command = {.words = words,
                               .count = count,
                               .program = list->assignments,
                               .outputs = words + count,
                               .output_count = list->outputs,
                               .branched = s->branched};
  s->branched = false;
  if (!s->visit(s->context, &command)) s->result = QS_SHELL_STOPPED;
}

static void drop_command(splitter *s, command_list *list) {
  qs_buffer_truncate(&s->text, list->text_start);
  list->assignments = list->arguments = list->outputs = 0;
}

static void end_command(splitter *s, command_list *list) {
  if (s->result == QS_SHELL_DONE && list->assignments + list->arguments + list->outputs > 0)
    visit_command(s, list);
  drop_command(s, list);
}

/* Steps over `word` if it is next, whole and not quoted. */
static bool take_word(splitter *s, const char *word) {
  size_t length = 0;
  while (word[length] && word[length] == s->at[length]) length++;
  if (word[length] || byte_class(s->at[length]) != ENDS_WORD) return false;
  s->at += length;
  return true;
}

static bool take_keyword(splitter *s, command_list *list) {
  static const struct {
    char word[9];
    mode next;
  } keywords[] = {{"!", COMMANDS},
                  {"{", COMMANDS},
                  {"}", COMMANDS},
                  {"if", COMMANDS},
                  {"then", COMMANDS},
                  {"elif", COMMANDS},
                  {"else", COMMANDS},
                  {"fi", COMMANDS},
                  {"while", COMMANDS},
                  {"until", COMMANDS},
                  {"do", COMMANDS},
                  {"done", COMMANDS},
                  {"case", CASE_SUBJECT},
                  {"esac", COMMANDS},
                  {"coproc", COMMANDS},
                  {"[[", CONDITION},
                  {"function", FUNCTION_NAME}};
  for (size_t i = 0; i < QS_COUNT(keywords); i++) {
    if (keywords[i].word[0] != *s->at || !take_word(s, keywords[i].word)) continue;
    list->mode = keywords[i].next;
    s->branched = true;
    return true;
  }
  return false;
}

static bool at_assignment(const splitter *s) {
  const char *end = s->at + name_length(s->at);
  return end > s->at && (end[0] == '=' || (end[0] == '+' && end[1] == '='));
}

static void read_command_word(splitter *s, command_list *list) {
  const char *digits_end = s->at;
  while (is_digit(*digits_end)) digits_end++;
  if (digits_end > s->at && (*digits_end == '<' || *digits_end == '>')) {
    s->at = digits_end; /* the descriptor of a redirection */
    return;
  }
  if (list->arguments + list->assignments == 0 && take_keyword(s, list)) return;
  bool assigns = list->arguments == 0 && at_assignment(s);
  read_word(s, assigns ? ASSIGNMENT : ARGUMENT);
  ++*(assigns ? &list->assignments : &list->arguments);
  if (s->at[-1] == '=' && take(s, '(')) list->mode = ARRAY_ITEMS;
}

/* A delimiter loses its quotes, and nothing in it is expanded. */
static void read_delimiter(splitter *s) {
  add_byte(&s->delimiters, take(s, '-') ? '-' : ' ');
  skip_blanks(s);
  char after_plain = s->at[strcspn(s->at, " \t\n;&|()<>'\"\\")];
  add_byte(&s->delimiters, byte_class(after_plain) == ENDS_WORD ? '$' : ' ');
  for (char quote = 0; *s->at && (quote || byte_class(*s->at) != ENDS_WORD);) {
    char c = *s->at++;
    if (quote ? c == quote : c == '\'' || c == '"') {
      quote = (char)(quote ? 0 : c);
    } else {
      add_byte(&s->delimiters, (char)(c == '\\' && !quote && *s->at ? *s->at++ : c));
    }
  }
  add_byte(&s->delimiters, '\0');
}

static void skip_here_document(splitter *s, const char *delimiter, bool indented, bool expands) {
  const char *start = s->at;
  for (bool found = false; *s->at && !found;) {
    while (indented && take(s, '\t')) continue;
    size_t length = strcspn(s->at, "\n");
    found = strncmp(s->at, delimiter, length) == 0 && !delimiter[length];
    s->at += length;
    take(s, '\n');
  }
  if (expands) read_expansions(s, start, s->at);
}

static void skip_here_documents(splitter *s, const command_list *list) {
  if (s->delimiters.failed) s->result = QS_SHELL_NO_MEMORY;
  for (size_t at = list->delimiters_start; at < s->delimiters.length && going(s);) {
    const char *entry = s->delimiters.data + at;
    at += strlen(entry) + 1;
    skip_here_document(s, entry + 2, entry[0] == '-', entry[1] == '$');
  }
  qs_buffer_truncate(&s->delimiters, list->delimiters_start);
}

/* Reads what follows `sign`, which is "<" or ">". */
static void read_redirection(splitter *s, command_list *list, char sign) {
  if (sign == '<' && take(s, '<') && !take(s, '<')) {
    read_delimiter(s);
    return;
  }
  bool writes = take(s, '>') || sign == '>';
  if (!take(s, '&')) take(s, '|');
  skip_blanks(s);
  if (writes) {
    read_word(s, OUTPUT);
    list->outputs++;
  } else {
    skip_word(s);
  }
}

/* Reads what follows a "(" among commands. */
static void read_opening(splitter *s, command_list *list) {
  if (*s->at == '(') {
    s->at--;
    skip_parentheses(s);
    end_command(s, list);
    return;
  }
  skip_blanks(s);
  if (take(s, ')')) {
    drop_command(s, list); /* that was the name of a new function */
  } else {
    end_command(s, list);
    list->subshells++;
  }
}

/* Reads an operator among commands. Returns false at a ")" that no "(" in this list opened. */
static bool read_operator(splitter *s, command_list *list) {
  char c = *s->at++;
  if (c == '<' || c == '>') {
    read_redirection(s, list, c);
  } else if (c == '(') {
    read_opening(s, list);
  } else if (c != '&' || *s->at != '>') {
    end_command(s, list);
    if (c == ';' && (*s->at == ';' || *s->at == '&')) list->mode = CASE_PATTERNS;
    bool in_sequence = c == ';' ? list->mode == COMMANDS : c != ')' && take(s, c);
    if (!in_sequence) s->branched = true;
    if (c == ')' && list->subshells == 0) return false;
    if (c == ')') list->subshells--;
  }
  return true;
}

/* Reads a word or a sign that is part of no command. */
static void read_data(splitter *s, command_list *list) {
  if (byte_class(*s->at) == ENDS_WORD && !at_process_substitution(s)) {
    if (*s->at++ == ')' && list->mode != CONDITION) list->mode = COMMANDS;
  } else if (list->mode == CASE_SUBJECT && take_word(s, "in")) {
    list->mode = CASE_PATTERNS;
  } else if ((list->mode == CASE_PATTERNS && take_word(s, "esac")) ||
             (list->mode == CONDITION && take_word(s, "]]"))) {
    list->mode = COMMANDS;
  } else {
    skip_word(s);
    if (list->mode == FUNCTION_NAME) list->mode = COMMANDS;
  }
}

static void read_commands(splitter *s, bool until_parenthesis) {
  command_list list = {.text_start = s->text.length, .delimiters_start = s->delimiters.length};
  for (skip_blanks(s); going(s); skip_blanks(s)) {
    if (*s->at == '#') {
      s->at += strcspn(s->at, "\n");
    } else if (take(s, '\n')) {
      if (list.mode == COMMANDS) end_command(s, &list);
      skip_here_documents(s, &list);
    } else if (list.mode != COMMANDS) {
      read_data(s, &list);
    } else if (byte_class(*s->at) != ENDS_WORD || at_process_substitution(s)) {
      read_command_word(s, &list);
    } else if (!read_operator(s, &list) && until_parenthesis) {
      break;
    }
  }
  end_command(s, &list);
  s->branched = true;
}

qs_shell_result qs_shell_split(const char *script, qs_shell_visit *visit, void *context) {
  splitter s = {.at = script, .visit = visit, .context = context};
  read_commands(&s, false);
  qs_buffer_free(&s.text);
  qs_buffer_free(&s.delimiters);
  qs_buffer_free(&s.pointers);
  return s.result;
}
