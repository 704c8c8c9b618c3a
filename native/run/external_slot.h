/* A slot that JavaScript keeps, in a container or a worker thread, in the place of four
 * descriptors. Its orders go out as events, and what it says comes in through qs_core_feed and
 * qs_core_report. A container's bytes are not trusted. These functions are for use in run/, on the
 * loop's thread. */
#ifndef QS_RUN_EXTERNAL_SLOT_H
#define QS_RUN_EXTERNAL_SLOT_H

#include "net/proxy_listener.h"
#include "run/command.h"
#include "run/request.h"

/* Sets `command->external` from the command's plan and `start`. It alone is called in a job.
 * Returns false if memory ran out. Either way, qs_slot_free releases what it made. */
bool qs_slot_prepare(qs_command *command, const qs_start *start);
void qs_slot_free(qs_external_slot *slot);

/* Asks JavaScript for a slot. The command waits for its report, or for qs_core_restart. */
void qs_slot_request(qs_command *command);

/* Hands `frames` to JavaScript, and leaves the buffer empty. */
void qs_slot_forward(qs_command *command, qs_buffer *frames);

/* Takes over `proxy`, to close it when the command ends. If that is not running, it closes it now
 * and sets `err`. */
void qs_slot_adopt_proxy(qs_session *session, qs_id id, qs_proxy_listener *proxy, qs_error *err);

/* Points `proxies` at the open ones, and returns how many there are. */
size_t qs_slot_proxies(qs_external_slot *slot, qs_proxy_listener ***proxies);

/* Closes the command's proxies, and adds what they refused to its record. */
void qs_slot_close(qs_command *command);

#endif
