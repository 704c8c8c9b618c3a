/* What passes between the app and a command while it runs: its violations as they happen, and
 * changed network rules, and the hosts of its secrets. These functions are for use in run/, on the
 * loop's thread. */
#ifndef QS_RUN_LIVE_H
#define QS_RUN_LIVE_H

#include "run/command.h"
#include "run/request.h"

/* Call this once the command has started. */
void qs_begin_live(qs_command *command);

/* Call this after adding to the record's violations. They are soon given as QS_EVENT_VIOLATED. */
void qs_report_violations(qs_command *command);

/* Adds what the command's proxies have refused so far to its record. */
void qs_gather_refusals(qs_command *command);

/* Keeps the request's `intercept`, if it has one. It alone is called in a job. This and the next
 * return false if memory ran out. */
bool qs_read_secret_hosts(qs_command *command, qs_request *request);

/* Tells a client of the command's which connections to have decrypted, before it makes any. */
bool qs_give_secret_hosts(const qs_command *command, qs_client_id client);

#endif
