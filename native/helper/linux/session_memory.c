#include "helper/linux/session_memory.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"
#include "protocols/dns.h"

enum { MOST_SOCKETS = 65536 };

struct qs_session_memory {
  _Atomic uint64_t sockets_added, names_added, dns_port;
  struct {
    _Atomic uint64_t key, inode;
  } sockets[MOST_SOCKETS];
  _Atomic uint64_t name_hashes[QS_MOST_NAMES]; /* 0 while a name is being written */
  char names[QS_MOST_NAMES][QS_NAME_SIZE];
};

int qs_session_memory_create(void) {
  int fd = memfd_create("qiming-session", MFD_CLOEXEC);
  if (fd >= 0 && ftruncate(fd, sizeof(qs_session_memory)) != 0) qs_close(&fd);
  return fd;
}

qs_session_memory *qs_session_memory_map(int fd) {
  void *memory = mmap(NULL, sizeof(qs_session_memory), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return memory == MAP_FAILED ? NULL : memory;
}

void qs_session_memory_add_socket(qs_session_memory *memory, uint64_t key, uint64_t inode) {
  uint64_t at = memory->sockets_added++ % MOST_SOCKETS;
  memory->sockets[at].key = 0;
  memory->sockets[at].inode = inode;
  memory->sockets[at].key = key;
}

uint64_t qs_session_memory_socket(const qs_session_memory *memory, uint64_t key) {
  uint64_t added = memory->sockets_added;
  for (uint64_t age = 1; age <= added && age <= MOST_SOCKETS; age++) {
    uint64_t at = (added - age) % MOST_SOCKETS;
    if (memory->sockets[at].key == key) return memory->sockets[at].inode;
  }
  return 0;
}

static uint64_t hash_name(const char *name) {
  return qs_hash(name, strlen(name)) | 1;
}

unsigned qs_session_memory_name_number(void *context, const char *name) {
  qs_session_memory *memory = context;
  uint64_t hash = hash_name(name), added = memory->names_added;
  /* A name in the older half gets a new number, so that no answer is about to be outdated. */
  for (uint64_t age = 1; age <= added && age <= QS_MOST_NAMES / 2; age++) {
    unsigned at = (added - age + 1) % QS_MOST_NAMES;
    if (memory->name_hashes[at] == hash && strncmp(memory->names[at], name, QS_NAME_SIZE) == 0)
      return at;
  }
  unsigned at = ++memory->names_added % QS_MOST_NAMES;
  memory->name_hashes[at] = 0;
  snprintf(memory->names[at], QS_NAME_SIZE, "%s", name);
  memory->name_hashes[at] = hash;
  return at;
}

bool qs_session_memory_name(const qs_session_memory *memory, unsigned number,
                            char name[QS_NAME_SIZE]) {
  uint64_t hash = memory->name_hashes[number % QS_MOST_NAMES];
  memcpy(name, memory->names[number % QS_MOST_NAMES], QS_NAME_SIZE);
  name[QS_NAME_SIZE - 1] = '\0';
  if (hash_name(name) != hash) name[0] = '\0';
  return name[0];
}

void qs_session_memory_set_dns_port(qs_session_memory *memory, unsigned port) {
  memory->dns_port = port;
}

unsigned qs_session_memory_dns_port(const qs_session_memory *memory) {
  return (unsigned)memory->dns_port;
}
