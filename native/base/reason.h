/* Why a rule refuses something.
 *
 * A reason is one string, so that it can be returned, compared and sent like any other. It has four
 * fields: a kind, the option list and the entry that decided (both may be empty), and an English
 * sentence. Callers get the first three as `violation.reason` and the last as `violation.rule`.
 * docs/hints.md lists the kinds. A string with no fields is a sentence alone. */
#ifndef QS_BASE_REASON_H
#define QS_BASE_REASON_H

#include "base/arena.h"

#define QS_REASON_SEPARATOR "\x1f"
#define QS_REASON(kind, list, entry, text)                                                         \
  kind QS_REASON_SEPARATOR list QS_REASON_SEPARATOR entry QS_REASON_SEPARATOR text

/* Something that no option's list covers. */
#define QS_OUTSIDE(list) QS_REASON("outside", list, "", "outside " list)

/* Something that is refused whatever the lists say, and that the user is never asked about. */
#define QS_PROTECTED_PREFIX "protected: "
#define QS_PROTECTED(kind, text) QS_REASON(kind, "", "", QS_PROTECTED_PREFIX text)

#define QS_NETWORK_OFF QS_REASON("network-off", "", "", "networkEnabled false")

typedef struct {
  const char *kind, *list, *entry, *text;
} qs_reason;

/* Builds a reason in `arena` from fields that are not known until run time. */
const char *qs_reason_make(qs_arena *arena, qs_reason fields);

/* Builds the reason for an entry of an option's list. Its sentence is `list "entry"`. */
const char *qs_reason_listed(qs_arena *arena, const char *list, const char *entry);

/* Splits a reason. The fields point into `arena` and `reason`; those that it lacks are "". */
qs_reason qs_reason_fields(qs_arena *arena, const char *reason);

/* Returns the sentence, which points into `reason`. */
const char *qs_reason_text(const char *reason);

/* Returns whether the reason is of the QS_PROTECTED sort. */
bool qs_reason_is_protected(const char *reason);

#endif
