/* The engine's part in sshAgent: whether it can work here, and the copies that it needs on disk.
 * These are called in a job, do nothing for a request without the option, and return false with
 * `err` set when they fail. */
#ifndef QS_RUN_SSH_AGENT_H
#define QS_RUN_SSH_AGENT_H

#include "run/request.h"

/* Makes the folder for the copies, and fills in the facts for the compiler, if the option can work
 * here. Call it once the back end has gathered its own. */
bool qs_gather_ssh_facts(qs_request *request, qs_error *err);

/* Fails with SANDBOX_UNAVAILABLE if the option cannot work here, and else writes the copies. */
bool qs_admit_ssh(qs_request *request, qs_error *err);

#endif
