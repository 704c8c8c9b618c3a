/* What the commands of one session know together, in memory that its keeper and supervisors share:
 * the sockets that the session made itself. No command can reach it. */
#ifndef QS_HELPER_BOARD_H
#define QS_HELPER_BOARD_H

#include <stdbool.h>
#include <stdint.h>

typedef struct qs_board qs_board;

/* A new board's descriptor, or -1. */
int qs_board_create(void);

/* NULL on failure. The mapping lasts as long as the process. */
qs_board *qs_board_map(int fd);

/* Records a socket under `key`, which stands for its address. The oldest records give way. */
void qs_board_add_socket(qs_board *board, uint64_t key, uint64_t inode);

/* The inode last recorded under `key`, or 0. */
uint64_t qs_board_socket(const qs_board *board, uint64_t key);

#endif
