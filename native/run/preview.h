/* What any system would apply for a request, on this machine's folders. Nothing is made or run. */
#ifndef QS_RUN_PREVIEW_H
#define QS_RUN_PREVIEW_H

#include "run/request.h"

/* Writes the Plan of lib/base/types.ts for the request's `platform`, or sets `err` and returns
 * false. */
bool qs_preview(qs_request *request, qs_buffer *out, qs_error *err);

#endif
