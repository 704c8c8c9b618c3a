/* Counts the time for which a command cannot print because the app is not reading, so that this
 * time does not count against its timeout.
 *
 * When an output pipe is full, the supervisor sends QS_WAITING. For as long as that frame lies
 * unread, the app's event loop is blocked. An app that has only paused the stream reads it at once.
 */
#ifndef QS_HELPER_LINUX_COMMAND_APP_WAIT_H
#define QS_HELPER_LINUX_COMMAND_APP_WAIT_H

#include "helper/linux/command/recorder.h"

/* Start it zeroed. */
typedef struct {
  uint64_t total_us;
  uint64_t since; /* as qs_now_us: the last look that found the command waiting; else 0 */
} qs_app_wait;

/* Brings `total_us` up to `now`. `outputs` are the writing ends of stdout and stderr. */
void qs_app_wait_look(qs_app_wait *wait, qs_recorder *recorder, const int outputs[2], uint64_t now);

#endif
