/* Another process's memory. */
#ifndef QS_HELPER_LINUX_MEMORY_H
#define QS_HELPER_LINUX_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Reads or writes there. Returns how many bytes moved, or -1 with errno set. */
long qs_move_memory(pid_t task, uint64_t address, void *bytes, size_t size, bool write);

#endif
