/* The rules that `diff` and `undo` obey: those that a checkpoint was made under, and today's stored
 * deny lists. For use in a job, with a request that has the store's folders in its facts. */
#ifndef QS_RUN_UNDO_RULES_H
#define QS_RUN_UNDO_RULES_H

#include "run/request.h"
#include "undo/history.h"

/* Start it zeroed but for the first two. */
typedef struct {
  qs_request *request;
  qs_store_history *history;
  qs_table compiled; /* by the text of the rules */
  const qs_log *last_log;
  struct qs_rule_pair *last;
} qs_undo_rules;

/* Returns what a checkpoint whose header has been read was made under, or NULL if that no longer
 * compiles. It lasts as long as the request. */
const qs_compiled *qs_rules_then(qs_undo_rules *rules, const qs_checkpoint *checkpoint);

/* Returns the policy for undoing `edit`, or NULL. `context` is a qs_undo_rules. The policy is good
 * until the next call. */
const qs_policy *qs_policy_for_edit(void *context, const qs_edit *edit);

/* Returns whether the content of `edit` may be shown. */
bool qs_may_show_edit(qs_undo_rules *rules, const qs_edit *edit);

#endif
