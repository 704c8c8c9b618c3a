/* What the commands of one session know together, in memory that its session helper and supervisors
 * share: the sockets that the session made itself, and the names that it looked up. No command can
 * reach it. */
#ifndef QS_HELPER_LINUX_SESSION_MEMORY_H
#define QS_HELPER_LINUX_SESSION_MEMORY_H

#include <stdbool.h>
#include <stdint.h>

#include "policy/address.h"

typedef struct qs_session_memory qs_session_memory;

/* A new session's shared memory's descriptor, or -1. */
int qs_session_memory_create(void);

/* NULL on failure. The mapping lasts as long as the process. */
qs_session_memory *qs_session_memory_map(int fd);

/* Records a socket under `key`, which stands for its address. The oldest records give way. */
void qs_session_memory_add_socket(qs_session_memory *memory, uint64_t key, uint64_t inode);

/* The inode last recorded under `key`, or 0. */
uint64_t qs_session_memory_socket(const qs_session_memory *memory, uint64_t key);

/* A name's number, as a qs_name_numberer for a session's shared memory. The oldest numbers are used
 * again. */
unsigned qs_session_memory_name_number(void *memory, const char *name);

/* False if no name has that number. */
bool qs_session_memory_name(const qs_session_memory *memory, unsigned number,
                            char name[QS_NAME_SIZE]);

/* Where on the loopback the session helper answers DNS; 0 for nowhere. */
void qs_session_memory_set_dns_port(qs_session_memory *memory, unsigned port);
unsigned qs_session_memory_dns_port(const qs_session_memory *memory);

#endif
