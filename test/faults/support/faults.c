/* Stands between the project's code and the C library, through the linker's --wrap. It counts the
 * calls from each place in the code, and fails the one that the test names. All processes share one
 * mapped file, FAULT_TABLE. injection.mjs writes faults.def, and reads and writes the table. */
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef FAULT_TABLE
#define FAULT_TABLE ""
#endif

enum { SITES = 8192, BLOCKS = 1 << 18, FREED = 1 };

typedef struct {
  _Atomic uint32_t place; /* the caller's offset, doubled, plus 1 in the helper */
  _Atomic uint32_t calls;
} site;

static struct {
  _Atomic uint32_t place, call, fired;
  _Atomic int32_t blocks; /* allocated by the addon, and not yet freed */
  site sites[SITES];
  char refused[64]; /* unless empty, openat fails for every name that starts with it */
} * table;

static _Atomic uintptr_t blocks[BLOCKS];

extern const char image_start[] __asm__("__ehdr_start") __attribute__((visibility("hidden")));
extern long real_syscall(long number, ...) __asm__("__real_syscall");
extern const char helper_mark[] __asm__("qs_launcher_main")
    __attribute__((weak, visibility("hidden")));

__attribute__((constructor)) static void map_table(void) {
  long fd = real_syscall(SYS_openat, AT_FDCWD, FAULT_TABLE, O_RDWR);
  if (fd < 0) return; /* the probe's sandbox does not show it */
  long mapped =
      real_syscall(SYS_mmap, NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0L);
  if (mapped != -1) memcpy((void *)&table, &mapped, sizeof mapped);
  real_syscall(SYS_close, fd);
}

static bool fails(const char *caller, int error) {
  uint32_t place = (uint32_t)(caller - image_start) * 2 + (helper_mark != NULL);
  for (uint32_t i = place * 2654435761U % SITES; table; i = (i + 1) % SITES) {
    uint32_t found = 0;
    if (!atomic_compare_exchange_strong(&table->sites[i].place, &found, place) && found != place)
      continue;
    if (++table->sites[i].calls != table->call || place != table->place) break;
    table->fired = true;
    errno = error;
    return true;
  }
  return false;
}

static void note_block(uintptr_t block) {
  if (!block || !table || helper_mark) return;
  for (size_t i = block / 16 % BLOCKS;; i = (i + 1) % BLOCKS) {
    uintptr_t found = blocks[i];
    if (found <= FREED && atomic_compare_exchange_strong(&blocks[i], &found, block)) break;
  }
  table->blocks++;
}

static void forget_block(uintptr_t block) {
  if (!block || !table || helper_mark) return;
  for (size_t i = block / 16 % BLOCKS; blocks[i]; i = (i + 1) % BLOCKS) {
    if (blocks[i] != block) continue;
    blocks[i] = FREED;
    table->blocks--;
    return;
  }
}

/* On x64 and arm64 Linux, seven words carry the arguments of any of these functions. */
#define WORDS long a, long b, long c, long d, long e, long f, long g
#define WRAP(name, ...)                                                                            \
  long real_##name##_words(WORDS) __asm__("__real_" #name);                                        \
  long wrap_##name(WORDS) __asm__("__wrap_" #name);                                                \
  long wrap_##name(WORDS) {                                                                        \
    __VA_ARGS__                                                                                    \
  }
#define REAL(name) real_##name##_words(a, b, c, d, e, f, g)
#define FAILS(error) fails(__builtin_return_address(0), error)
#define FAULT(name, result, error) WRAP(name, return FAILS(error) ? (result) : REAL(name);)

static long noted(long block) {
  note_block((uintptr_t)block);
  return block;
}

WRAP(malloc, return FAILS(ENOMEM) ? 0 : noted(REAL(malloc));)
WRAP(calloc, return FAILS(ENOMEM) ? 0 : noted(REAL(calloc));)
WRAP(free, forget_block((uintptr_t)a); return REAL(free);)
WRAP(realloc, if (FAILS(ENOMEM)) return 0; forget_block((uintptr_t)a); return noted(REAL(realloc));)

static bool is_refused(const char *name) {
  if (!table || !table->refused[0] || strncmp(name, table->refused, strlen(table->refused)) != 0)
    return false;
  table->fired = true;
  errno = EACCES;
  return true;
}

WRAP(openat, return FAILS(EMFILE) || is_refused((const char *)b) ? -1 : REAL(openat);)

#ifdef FAULT_LIST
#include FAULT_LIST
#endif
