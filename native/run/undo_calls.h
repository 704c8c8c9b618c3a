/* The calls on the undo store: see Call in lib/addon/binding.ts. */
#ifndef QS_RUN_UNDO_CALLS_H
#define QS_RUN_UNDO_CALLS_H

#include "run/request.h"

/* Serves the call `name` of a request that has been read, in a job. It appends the answer's JSON to
 * `value` and its bytes to `data`, or sets `err`. Returns false if there is no such call. */
bool qs_serve_undo_call(qs_request *request, const char *name, qs_buffer *value, qs_buffer *data,
                        qs_error *err);

#endif
