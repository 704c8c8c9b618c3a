/* Writes JSON as text, not as a tree, since an answer can list thousands of files. Each function
 * appends to `out`, whose `failed` is set if memory runs out. */
#ifndef QS_RUN_JSON_WRITER_H
#define QS_RUN_JSON_WRITER_H

#include <stdint.h>

#include "base/buffer.h"

void qs_write_text(qs_buffer *out, const char *text);

/* These add a member, or with a NULL `key` an item, after a comma unless it is the first. `opening`
 * is JSON, or the start of it. */
void qs_begin_value(qs_buffer *out, const char *key, const char *opening);
void qs_add_text(qs_buffer *out, const char *key, const char *text);
void qs_add_number(qs_buffer *out, const char *key, uint64_t number);
void qs_add_flag(qs_buffer *out, const char *key, bool flag);

#endif
