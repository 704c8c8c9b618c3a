/* Serves the calls that a command's filter holds back. The broker reads each call's arguments once,
 * checks what they name, makes the call itself and returns the result, so nothing that the command
 * changes meanwhile can alter what was checked. It runs in the supervisor, with no more rights than
 * the policy's folders and what the user allows (outside.h). */
#ifndef QS_HELPER_LINUX_BROKER_BROKER_H
#define QS_HELPER_LINUX_BROKER_BROKER_H

#include <sched.h>

#include "helper/linux/command/checkpoint.h"
#include "helper/linux/command/questions.h"
#include "ipc/linux_spec.h"

/* The descriptor of a file whose content is checked: the filter holds back writes to it alone. */
enum { QS_CHECKED_FD = 1021 };

typedef struct qs_broker qs_broker;

/* All of it must last as long as the process. */
typedef struct {
  const qs_spec *spec;
  qs_recorder *recorder;
  qs_questions *questions;
  qs_command_checkpoint *checkpoint;
  const int *fds; /* the slot's */
  int listener;
  int terminal;           /* the far end of the command's pty, or -1 */
  const cpu_set_t *cores; /* that the command is held to, or NULL */
  unsigned proxy_port;    /* of the command's proxy on the loopback, or 0 */
} qs_broker_setup;

/* Returns whether the filter must hold back this system call whatever the policy is. */
bool qs_broker_always_takes(int call);

/* Starts serving calls on a new thread. The broker lasts as long as the process. Returns NULL with
 * `err` set on failure. */
qs_broker *qs_broker_start(const qs_broker_setup *setup, qs_error *err);

/* Replaces the network rules with those that qs_network_rules_put wrote. */
void qs_broker_set_network(qs_broker *broker, qs_reader rules);

/* Call now and then: it adds a thread if a slow call is holding up the others. Returns the bytes
 * that the command keeps in a /dev/shm shared with the host, and in stand-ins for hooks. */
uint64_t qs_broker_look(qs_broker *broker);

/* Call this once the command's processes are gone. It waits for a change in progress, allows no
 * other, removes the command's files from a shared /dev/shm and reports discarded changes to hooks.
 */
void qs_broker_stop(qs_broker *broker);

#endif
