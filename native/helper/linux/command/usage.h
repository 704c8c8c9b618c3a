/* What a command's processes use, as /proc shows it. */
#ifndef QS_HELPER_LINUX_COMMAND_USAGE_H
#define QS_HELPER_LINUX_COMMAND_USAGE_H

#include <stdint.h>

#include "helper/linux/command/tree.h"

typedef struct {
  uint64_t tasks;    /* processes and threads */
  uint64_t cpu_us;   /* of the living, and of the children that they have reaped */
  uint64_t resident; /* bytes: a page counts in each process that maps it, and page cache counts */
} qs_usage;

/* Adds up what the processes use, at the cost of one read for each. */
qs_usage qs_sample_usage(const qs_pids *pids);

/* How a command's files in /dev/shm are known. */
typedef enum {
  QS_SHM_OPEN,    /* only by its descriptors and mappings */
  QS_SHM_TALLIED, /* the broker counts those that still have a name, and they are left out here */
  QS_SHM_OWN      /* all that is there is its own, as are the System V segments */
} qs_shm_view;

/* Memory in files that are no page cache: memfds, and if they are the command's own, /dev/shm and
 * System V segments. Finding it reads every descriptor of every process. */
typedef struct {
  uint64_t bytes;
  uint64_t *inodes; /* of the memfds, in order */
  size_t count, capacity;
} qs_shared_files;

/* Fills `files` anew. It starts zeroed, and its owner frees `inodes`. */
void qs_find_shared_files(const qs_pids *pids, qs_shm_view shm, qs_shared_files *files);

/* Returns the bytes of memory in use besides `files`, counting shared pages once and no page cache.
 * This is slow, since it walks every page table. `*cached` gets the most page cache that one
 * process maps. */
uint64_t qs_measure_memory(const qs_pids *pids, qs_shm_view shm, const qs_shared_files *files,
                           uint64_t *cached);

#endif
