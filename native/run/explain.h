/* What a request's policy says of a path. Each function needs a compiled request, and allocates in
 * its arena, which the caller checks afterwards. */
#ifndef QS_RUN_EXPLAIN_H
#define QS_RUN_EXPLAIN_H

#include "run/request.h"

/* Makes a path that a caller gave absolute. Returns "" for NULL. */
const char *qs_locate(qs_request *request, const char *given);

/* Appends the Explanation of lib/base/types.ts. */
void qs_explain(qs_request *request, const char *path, qs_buffer *out);

/* Appends an array of them, for the request's `paths`. */
void qs_explain_all(qs_request *request, qs_buffer *out);

/* Appends the Diagnosis of lib/addon/binding.ts, for the request's `paths` and `destinations`. A
 * command chose them, so they are resolved as it would resolve them: no verdict depends on what is
 * hidden.
 */
void qs_diagnose(qs_request *request, qs_buffer *out);

/* Writes the GrantReview of lib/addon/binding.ts for the call's `wanted`, or sets `err` if that is
 * no valid grant. */
void qs_review_grant(qs_request *request, qs_buffer *out, qs_error *err);

#endif
