/* Keeps a stream's output up to a limit, and past it the head and the tail. */
#ifndef QS_RUN_CAPTURE_H
#define QS_RUN_CAPTURE_H

#include <stdint.h>

#include "base/buffer.h"

/* Start it zeroed, with a `limit` of at least 1. Its owner frees `bytes`. */
typedef struct {
  size_t limit;
  uint64_t total;
  qs_buffer bytes; /* once it is full, its second half is a ring */
  size_t ring_at;  /* the ring's oldest byte */
} qs_capture;

/* Adds output. If memory runs out, what was kept so far stays and the rest counts as missing. */
void qs_capture_add(qs_capture *capture, const char *bytes, size_t length);

/* Leaves the text in `bytes`, within the limit, cut between characters, and with a line that says
 * how much is missing where there is room for one. Returns whether anything is missing. Add
 * nothing afterwards. */
bool qs_capture_finish(qs_capture *capture);

#endif
