#include "base/reason.h"

#include <string.h>

#include "base/text.h"

/* An entry is somebody else's text, and must not be able to add a field. */
static const char *without_separators(qs_arena *arena, const char *text) {
  if (!strstr(text, QS_REASON_SEPARATOR)) return text;
  char *copy = qs_arena_alloc(arena, strlen(text) + 1);
  for (size_t i = 0; copy && text[i]; i++)
    copy[i] = (char)(text[i] == QS_REASON_SEPARATOR[0] ? '?' : text[i]);
  return copy ? copy : "";
}

const char *qs_reason_make(qs_arena *arena, qs_reason fields) {
  return qs_arena_format(arena, QS_REASON("%s", "%s", "%s", "%s"), fields.kind, fields.list,
                         without_separators(arena, fields.entry),
                         without_separators(arena, fields.text));
}

const char *qs_reason_listed(qs_arena *arena, const char *list, const char *entry) {
  const char *text = qs_arena_format(arena, "%s \"%s\"", list, entry);
  return qs_reason_make(arena, (qs_reason){"listed", list, entry, text});
}

qs_reason qs_reason_fields(qs_arena *arena, const char *reason) {
  const char *fields[] = {"", "", ""}, *text = qs_reason_text(reason);
  for (size_t i = 0; i < QS_COUNT(fields) && reason < text; i++) {
    size_t length = strcspn(reason, QS_REASON_SEPARATOR);
    fields[i] = qs_arena_slice(arena, reason, length);
    reason += length + 1;
  }
  return (qs_reason){fields[0], fields[1], fields[2], text};
}

const char *qs_reason_text(const char *reason) {
  const char *last = strrchr(reason, QS_REASON_SEPARATOR[0]);
  return last ? last + 1 : reason;
}

bool qs_reason_is_protected(const char *reason) {
  return qs_starts_with(qs_reason_text(reason), QS_PROTECTED_PREFIX);
}
