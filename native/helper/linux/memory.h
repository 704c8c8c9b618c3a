/* Another process's memory. */
#ifndef QS_HELPER_LINUX_MEMORY_H
#define QS_HELPER_LINUX_MEMORY_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Copies `size` bytes from `address` in `task` to `bytes`, or with `write` the other way. Returns
 * how many were copied, which may be fewer, or -1 with errno set. */
long qs_move_memory(pid_t task, uint64_t address, void *bytes, size_t size, bool write);

#endif
