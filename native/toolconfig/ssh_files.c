#include "toolconfig/ssh_files.h"

#include <stdint.h>
#include <string.h>

#include "base/text.h"

#define BASE64 "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
#define SPACES " \t\r"

/* Returns the line at `*text` without the spaces around it, and moves `*text` to the next. */
static const char *next_line(qs_arena *arena, const char **text) {
  size_t length = strcspn(*text, "\n");
  const char *line = qs_trim(arena, qs_arena_slice(arena, *text, length));
  *text += length + ((*text)[length] != '\0');
  return line;
}

static const char *after_word(const char *text) {
  text += strcspn(text, SPACES);
  return text + strspn(text, SPACES);
}

/* ---- Keys ---- */

/* Whether `text` starts with a key's type, and then base64 that starts with that type again. */
static bool starts_with_key(const char *text) {
  size_t length = strcspn(text, SPACES), matched = 0;
  uint32_t bits = 0;
  unsigned count = 0;
  if (length == 0 || length > UINT8_MAX) return false;
  for (const char *at = after_word(text); *at && strchr(BASE64, *at); at++) {
    bits = bits << 6 | (uint32_t)strcspn(BASE64, (const char[]){*at, '\0'});
    if ((count += 6) < 8) continue;
    count -= 8;
    size_t wanted = matched < 3 ? 0 : matched == 3 ? length : (uint8_t)text[matched - 4];
    if ((bits >> count & UINT8_MAX) != wanted) return false;
    if (++matched == 4 + length) return true;
  }
  return false;
}

const char *qs_ssh_public_key(qs_arena *arena, const char *text) {
  const char *line = next_line(arena, &text);
  return starts_with_key(line) && !strstr(line, "PRIVATE KEY")
             ? qs_arena_format(arena, "%s\n", line)
             : NULL;
}

const char *qs_ssh_known_hosts(qs_arena *arena, const char *text) {
  qs_buffer out = {0};
  while (*text) {
    const char *line = next_line(arena, &text);
    const char *key = after_word(line[0] == '@' ? after_word(line) : line);
    if (line[0] == '#' || !starts_with_key(key)) continue;
    const char *encoded = after_word(key);
    qs_buffer_add(&out, line, (size_t)(encoded - line) + strcspn(encoded, SPACES));
    qs_buffer_add_text(&out, "\n");
  }
  return qs_take_text(arena, &out);
}

/* ---- ssh_config ---- */

/* Splits an option's arguments as ssh does. Returns false for what could not be written back with
 * the same meaning: an escape, an open quote, or a quote inside a word. */
static bool split(qs_arena *arena, const char *text, qs_strings *words) {
  for (; *text && *text != '#'; text += strspn(text, SPACES)) {
    bool quoted = *text == '"' || *text == '\'';
    size_t length = quoted ? strcspn(text + 1, *text == '"' ? "\"" : "'") : strcspn(text, SPACES);
    const char *word = qs_arena_slice(arena, text + quoted, length);
    if (quoted && !text[1 + length]) return false;
    text += length + (quoted ? 2 : 0);
    if (!word[0] || strpbrk(word, "\"'\\") || (*text && !strchr(SPACES, *text))) return false;
    qs_strings_add(arena, words, word);
  }
  return words->count > 0;
}

static bool is_plain_match(qs_arena *arena, const qs_strings *words) {
  static const char *const alone[] = {"all", "canonical", "final", NULL};
  static const char *const with_list[] = {"host", "originalhost", "user", "localuser", NULL};
  for (size_t i = 0; i < words->count; i++) {
    const char *condition = qs_tidy(arena, words->items[i] + (words->items[i][0] == '!'));
    if (!qs_is_one_of(condition, alone) &&
        !(qs_is_one_of(condition, with_list) && ++i < words->count))
      return false;
  }
  return true;
}

static bool is_carried(const char *keyword) {
  static const char *const keywords[] = {"host",
                                         "match",
                                         "hostname",
                                         "user",
                                         "port",
                                         "hostkeyalias",
                                         "addressfamily",
                                         "identityfile",
                                         "certificatefile",
                                         "identitiesonly",
                                         "userknownhostsfile",
                                         "stricthostkeychecking",
                                         "preferredauthentications",
                                         "hostkeyalgorithms",
                                         "pubkeyacceptedalgorithms",
                                         "pubkeyacceptedkeytypes",
                                         "kexalgorithms",
                                         "ciphers",
                                         "macs",
                                         "compression",
                                         "connecttimeout",
                                         "serveraliveinterval",
                                         "serveralivecountmax",
                                         NULL};
  return qs_is_one_of(keyword, keywords);
}

static void add_option(qs_buffer *out, const char *keyword, const char *const *words,
                       size_t count) {
  qs_buffer_add_text(out, keyword);
  for (size_t i = 0; i < count; i++) {
    bool quoted = strpbrk(words[i], SPACES "#=") != NULL;
    qs_buffer_add_text(out, quoted ? " \"" : " ");
    qs_buffer_add_text(out, words[i]);
    if (quoted) qs_buffer_add_text(out, "\"");
  }
  qs_buffer_add_text(out, "\n");
}

const char *qs_ssh_config(qs_arena *arena, const char *text, qs_ssh_file_handler *handler,
                          void *context) {
  qs_buffer out = {0};
  bool in_dropped_block = false;
  while (*text) {
    const char *line = next_line(arena, &text);
    size_t length = strcspn(line, SPACES "=");
    const char *keyword = qs_tidy(arena, qs_arena_slice(arena, line, length));
    qs_strings words = {0};
    bool sound = split(arena, line + length + strspn(line + length, SPACES "="), &words);
    if (qs_equal(keyword, "host")) in_dropped_block = !sound;
    if (qs_equal(keyword, "match")) in_dropped_block = !sound || !is_plain_match(arena, &words);
    if (!sound || in_dropped_block) continue;
    if (is_carried(keyword)) add_option(&out, keyword, words.items, words.count);
    for (size_t i = 0; i < words.count; i++) {
      qs_strings included = {0};
      if (qs_equal(keyword, "identityfile") || qs_equal(keyword, "certificatefile"))
        handler(context, QS_SSH_IDENTITY, words.items[i]);
      else if (qs_equal(keyword, "userknownhostsfile"))
        handler(context, QS_SSH_KNOWN_HOSTS, words.items[i]);
      else if (qs_equal(keyword, "include"))
        included = handler(context, QS_SSH_INCLUDE, words.items[i]);
      for (size_t n = 0; n < included.count; n++) add_option(&out, keyword, &included.items[n], 1);
    }
  }
  return qs_take_text(arena, &out);
}
