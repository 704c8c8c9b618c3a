/* Memory that a session's helper and its supervisors share. It lists the sockets that the session
 * made and the host names that it looked up. No command can reach it. */
#ifndef QS_HELPER_LINUX_SESSION_MEMORY_H
#define QS_HELPER_LINUX_SESSION_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

#include "policy/address.h"

typedef struct qs_session_memory qs_session_memory;

/* Makes the memory for a new session. Returns a descriptor that the caller closes, or -1. */
int qs_session_memory_create(void);

/* Maps the memory behind `fd`, which stays the caller's. The mapping lasts as long as the process.
 * Returns NULL on failure. */
qs_session_memory *qs_session_memory_map(int fd);

/* Records a socket under `key`, which stands for its address. When the list is full, the oldest
 * record is overwritten. */
void qs_session_memory_add_socket(qs_session_memory *memory, uint64_t key, uint64_t inode);

/* Returns the inode last recorded under `key`, or 0. */
uint64_t qs_session_memory_socket(const qs_session_memory *memory, uint64_t key);

/* Returns a number for a host name; the oldest numbers are used again. It serves as a
 * qs_name_numberer, with a qs_session_memory as its first argument. */
unsigned qs_session_memory_name_number(void *memory, const char *name);

/* Copies out the name that has this number. If there is none, it returns false and `name` is "". */
bool qs_session_memory_name(const qs_session_memory *memory, unsigned number,
                            char name[QS_NAME_SIZE]);

/* These hold the loopback port on which the session helper answers DNS, or 0 if it does not. */
void qs_session_memory_set_dns_port(qs_session_memory *memory, unsigned port);
unsigned qs_session_memory_dns_port(const qs_session_memory *memory);

#endif
