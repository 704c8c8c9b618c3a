/* What the engine does for a command that is one `run` of a shell that remembers. Its request has a
 * wrapper, which restores the shell's state and leaves the new one in a file. Its jobs may outlive
 * its script, which then gets a result of its own. The state means nothing to the engine. */
#ifndef QS_RUN_SHELL_RUN_H
#define QS_RUN_SHELL_RUN_H

#include "run/command.h"

/* Puts the request's wrapper, if it has one, into `start`. Call it in the command's job, after
 * qs_request_start. Returns false if memory ran out. */
bool qs_prepare_shell_run(qs_command *command, qs_request *request, qs_start *start);

/* Moves the content of the file at `path`, which may be empty, into `record`. Frees `path`. */
void qs_collect_state(qs_buffer *path, qs_record *record);

/* Handles QS_SCRIPT_END: emits a result of all that has happened so far, and starts the record and
 * the output afresh, with no timeout. */
void qs_on_script_end(qs_command *command, const char *frame);

#endif
