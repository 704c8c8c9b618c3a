/* What passes between the app and a command while it runs: its violations as they happen, and
 * changed network rules. These functions are for use in run/, on the loop's thread. */
#ifndef QS_RUN_LIVE_H
#define QS_RUN_LIVE_H

#include "run/command.h"

/* Call this once the command has started. */
void qs_begin_live(qs_command *command);

/* Call this after adding to the record's violations. They are soon given as QS_EVENT_VIOLATED. */
void qs_report_violations(qs_command *command);

/* Adds what the command's proxies have refused so far to its record. */
void qs_gather_refusals(qs_command *command);

#endif
