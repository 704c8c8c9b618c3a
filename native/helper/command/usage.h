/* What a command's processes use, as /proc shows it. */
#ifndef QS_COMMAND_USAGE_H
#define QS_COMMAND_USAGE_H

#include <stdint.h>

#include "helper/command/tree.h"

typedef struct {
  uint64_t tasks;    /* processes and threads */
  uint64_t cpu_us;   /* of the living, and of the children that they have reaped */
  uint64_t resident; /* bytes: a page counts in each process that maps it, and page cache counts */
} qs_usage;

/* One read for each process. */
qs_usage qs_sample_usage(const qs_pids *pids);

/* Memory in files that are no page cache: memfds, and if they are the command's own, /dev/shm and
 * System V segments. This reads every descriptor of every process. */
typedef struct {
  uint64_t bytes;
  uint64_t *inodes; /* of the memfds, in order */
  size_t count, capacity;
} qs_shared_files;

void qs_find_shared_files(const qs_pids *pids, bool own_shm, qs_shared_files *files);

/* Memory in use beside `files`: shared pages once, no page cache. This walks every page table.
 * `*cached` gets the most page cache that one process maps. */
uint64_t qs_measure_memory(const qs_pids *pids, bool own_shm, const qs_shared_files *files,
                           uint64_t *cached);

#endif
