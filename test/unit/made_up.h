/* A made-up disk with the real config/, for the unit tests and the fuzzers. */
#ifndef QS_TEST_MADE_UP_H
#define QS_TEST_MADE_UP_H

#include "policy/compiled.h"

extern const qs_disk made_up_disk;

/* From the current folder; NULL on failure. */
cJSON *read_tables(void);

/* The workspace is /home/li/app, through a symlink. */
qs_host_facts made_up_facts(const cJSON *tables);

#endif
