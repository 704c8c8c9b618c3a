/* The encoding of messages between the host and the helper: frames of numbers and strings.
 *
 * A reader never leaves its bytes. After bad input `failed` stays set and reads give 0 or "", so a
 * message needs one check at its end. */
#ifndef QS_IPC_WIRE_H
#define QS_IPC_WIRE_H

#include <stdint.h>

#include "base/arena.h"
#include "base/buffer.h"

enum { QS_FRAME_HEADER = 8, QS_FRAME_LIMIT = 64 << 20 };

typedef struct {
  const char *at, *end;
  bool failed;
} qs_reader;

/* These append one value to `out`. A failure shows only in `out->failed`. */
void qs_put_number(qs_buffer *out, uint64_t number);
void qs_put_bytes(qs_buffer *out, const void *bytes, size_t length);
void qs_put_text(qs_buffer *out, const char *text);
void qs_put_strings(qs_buffer *out, const qs_strings *list);
void qs_put_error(qs_buffer *out, const qs_error *err);

/* What is appended between these two calls is the body of one frame. Pass the result of the first
 * as `start`. A frame over QS_FRAME_LIMIT fails the buffer. */
size_t qs_frame_begin(qs_buffer *out, uint32_t type);
void qs_frame_end(qs_buffer *out, size_t start);

/* Returns the whole size of the frame that begins with these QS_FRAME_HEADER bytes, or 0 if that
 * size is invalid. */
size_t qs_frame_size(const char *header);

/* Points `body` at the body of a whole frame that qs_frame_size has accepted, and returns its type.
 */
uint32_t qs_frame_open(const char *frame, qs_reader *body);

/* Returns a reader that is valid until the buffer changes. It has failed if the buffer has. */
qs_reader qs_reader_of(const qs_buffer *bytes);
uint64_t qs_get_number(qs_reader *in);

/* Reads a number of items. It fails if that is more than the bytes left, so bad input cannot cause
 * a huge loop or allocation. */
size_t qs_get_count(qs_reader *in);

/* What these return points into the reader's bytes. */
qs_reader qs_get_bytes(qs_reader *in);
const char *qs_get_text(qs_reader *in);
qs_strings qs_get_strings(qs_reader *in, qs_arena *arena);
void qs_get_error(qs_reader *in, qs_error *err);

/* Works as qs_get_strings does, but all that it returns is in the arena. */
qs_strings qs_get_copies(qs_reader *in, qs_arena *arena);

#endif
