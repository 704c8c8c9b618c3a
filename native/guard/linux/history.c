#include "guard/linux/history.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/io.h"

/* Facts are kept as hashes, in tables that each have eight times the slots of the one before. A
 * table is used only where the smaller ones are crowded, so a short history touches few pages. */
enum { TABLES = 4, FIRST_SLOTS = 4096, GROWTH = 8, PROBES = 16, LAST_PROBES = 1024 };

struct qs_history {
  uint64_t secret; /* keeps a command from choosing paths whose hashes collide */
  bool partial;
  atomic_bool invalid;
  _Atomic uint64_t slots[FIRST_SLOTS * (1 + GROWTH * (1 + GROWTH * (1 + GROWTH)))];
};

int qs_history_create(bool partial) {
  int fd = memfd_create("qiming-history", MFD_CLOEXEC);
  qs_history *history =
      fd >= 0 && ftruncate(fd, sizeof(qs_history)) == 0 ? qs_history_map(fd) : NULL;
  if (!history || getentropy(&history->secret, sizeof history->secret) != 0)
    qs_close(&fd);
  else
    history->partial = partial;
  qs_history_unmap(history);
  return fd;
}

qs_history *qs_history_map(int fd) {
  void *history = mmap(NULL, sizeof(qs_history), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  return history == MAP_FAILED ? NULL : history;
}

void qs_history_unmap(qs_history *history) {
  if (history) munmap(history, sizeof *history);
}

/* The last step of SplitMix64, in which every bit comes to depend on every other. */
static uint64_t mix(uint64_t x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9U;
  x = (x ^ x >> 27) * 0x94d049bb133111ebU;
  return x ^ x >> 31;
}

/* Never 0, which marks a free slot. */
static uint64_t hash_of(const qs_history *history, qs_fact fact) {
  const char *bytes = fact.subject;
  uint64_t hash = mix(history->secret ^ fact.kind ^ (uint64_t)fact.length << 32), word = 0;
  for (size_t i = 0; i < fact.length; i++) {
    word = word << 8 | (uint8_t)(fact.fold ? qs_lower(bytes[i]) : bytes[i]);
    if (i % sizeof word == sizeof word - 1) hash = mix(hash ^ word) + history->secret;
  }
  return mix(hash ^ word) | 1;
}

/* The first slot on the hash's way that holds it or is free; -1 if there is none. */
static ptrdiff_t find_slot(const qs_history *history, uint64_t hash) {
  size_t start = 0, size = FIRST_SLOTS;
  for (int table = 1; table <= TABLES; table++, start += size, size *= GROWTH) {
    for (size_t probe = 0; probe < (table < TABLES ? PROBES : LAST_PROBES); probe++) {
      size_t at = start + ((hash >> 1) + probe) % size;
      uint64_t held = history->slots[at];
      if (held == hash || held == 0) return (ptrdiff_t)at;
    }
  }
  return -1;
}

void qs_history_add(qs_history *history, qs_fact fact) {
  uint64_t hash = hash_of(history, fact);
  for (ptrdiff_t at; (at = find_slot(history, hash)) >= 0;) {
    uint64_t held = 0;
    if (atomic_compare_exchange_strong(&history->slots[at], &held, hash) || held == hash) return;
  }
  qs_history_invalidate(history);
}

bool qs_history_has(const qs_history *history, qs_fact fact) {
  uint64_t hash = hash_of(history, fact);
  ptrdiff_t at = find_slot(history, hash);
  return at >= 0 && history->slots[at] == hash;
}

void qs_history_invalidate(qs_history *history) {
  history->invalid = true;
}

bool qs_history_is_invalid(const qs_history *history) {
  return history->invalid;
}

bool qs_history_is_partial(const qs_history *history) {
  return history->partial;
}
