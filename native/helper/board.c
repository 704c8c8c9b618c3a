#include "helper/board.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/linux/shared/io.h"

enum { MOST_SOCKETS = 65536 };

struct qs_board {
  _Atomic uint64_t sockets_added;
  struct {
    _Atomic uint64_t key, inode;
  } sockets[MOST_SOCKETS];
};

int qs_board_create(void) {
  int fd = memfd_create("qiming-session", MFD_CLOEXEC);
  if (fd >= 0 && ftruncate(fd, sizeof(qs_board)) != 0) qs_close(&fd);
  return fd;
}

qs_board *qs_board_map(int fd) {
  void *board = mmap(NULL, sizeof(qs_board), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return board == MAP_FAILED ? NULL : board;
}

void qs_board_add_socket(qs_board *board, uint64_t key, uint64_t inode) {
  uint64_t at = board->sockets_added++ % MOST_SOCKETS;
  board->sockets[at].key = 0;
  board->sockets[at].inode = inode;
  board->sockets[at].key = key;
}

uint64_t qs_board_socket(const qs_board *board, uint64_t key) {
  uint64_t added = board->sockets_added;
  for (uint64_t age = 1; age <= added && age <= MOST_SOCKETS; age++) {
    uint64_t at = (added - age) % MOST_SOCKETS;
    if (board->sockets[at].key == key) return board->sockets[at].inode;
  }
  return 0;
}
