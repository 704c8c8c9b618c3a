#include "helper/linux/command/monitor.h"

#include <string.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

#include "ipc/linux_spec.h"
#include "os/posix/io.h"
#include "policy/strength.h"

enum {
  BUSY_US = 20000,   /* between looks while the command is doing something */
  QUIET_US = 200000, /* and at least, once it has been quiet for a while */
  BUSY_SHARE = 25,   /* a look may take this fraction of a core, one in so many */
  QUIET_SHARE = 250,
  LOOKS_PER_FILE_SEARCH = 16
};

static bool holds(const qs_monitor *m, qs_aspect aspect) {
  return m->held & 1U << aspect;
}

static void raise_to(uint64_t *peak, uint64_t value) {
  if (value > *peak) *peak = value;
}

/* Whole cores are held by affinity, which disturbs nothing. Only a fraction needs stopping. */
void qs_monitor_init(qs_monitor *m, unsigned serial) {
  cpu_set_t all;
  uint64_t limit = m->limits.cpu_thousandths, wanted = (limit + 999) / 1000;
  if (!limit || holds(m, QS_CPU)) return;
  m->throttled = true;
  if (sched_getaffinity(0, sizeof all, &all) != 0) return;
  uint64_t count = (uint64_t)CPU_COUNT(&all), index = 0;
  m->throttled = limit % 1000 != 0 && limit < count * 1000;
  m->pinned = wanted < count;
  for (int core = 0; m->pinned && core < CPU_SETSIZE; core++)
    if (CPU_ISSET(core, &all) && (index++ + serial * wanted) % count < wanted)
      CPU_SET(core, &m->cores);
}

void qs_monitor_start(qs_monitor *m) {
  m->last_look = qs_now_us();
  m->interval = BUSY_US;
  m->next_look = m->last_look + BUSY_US / 2;
}

static void read_counters(int fd, char *text, size_t size) {
  text[0] = '\n';
  ssize_t got = pread(fd, text + 1, size - 2, 0);
  text[got < 0 ? 1 : got + 1] = '\0';
}

static qs_ending cgroup_breach(qs_monitor *m) {
  char text[512];
  if (holds(m, QS_MEMORY)) {
    read_counters(m->fds[QS_FD_MEMORY_EVENTS], text, sizeof text);
    if (qs_number_after(text, "\noom_kill ", 10) > 0) {
      m->peak_memory = m->limits.memory_bytes;
      return QS_OUT_OF_MEMORY;
    }
  }
  if (holds(m, QS_PROCESSES)) {
    read_counters(m->fds[QS_FD_PIDS_EVENTS], text, sizeof text);
    if (qs_number_after(text, "\nmax ", 10) > 0) {
      m->peak_tasks = m->limits.processes;
      return QS_TOO_MANY_PROCESSES;
    }
  }
  return QS_EXITED;
}

static uint64_t cgroup_memory(qs_monitor *m) {
  char text[4096];
  read_counters(m->fds[QS_FD_MEMORY_STAT], text, sizeof text);
  /* Of each pair of names, v1 has one and v2 the other. */
  raise_to(&m->cached, qs_number_after(text, "\nmapped_file ", 10) +
                           qs_number_after(text, "\nfile_mapped ", 10));
  return qs_number_after(text, "\nrss ", 10) + qs_number_after(text, "\nanon ", 10) +
         qs_number_after(text, "\nshmem ", 10);
}

/* The exact figure is dear, so it is taken only when the rough one says that it could matter. */
static void watch_memory(qs_monitor *m, const qs_usage *now, bool busy, uint64_t other) {
  struct sysinfo system = {0};
  uint64_t shared = sysinfo(&system) == 0 ? (uint64_t)system.sharedram * system.mem_unit : 0;
  qs_shm_view shm = m->own_shm ? QS_SHM_OWN : other ? QS_SHM_TALLIED : QS_SHM_OPEN;
  bool doubted = m->doubted;
  busy = busy || doubted || other != m->last_other;
  m->doubted = false;
  bool moved = other != m->last_other || (busy && shared >> 22 != m->system_shared >> 22);
  m->last_other = other;
  if (moved || (busy && m->looks % LOOKS_PER_FILE_SEARCH == 0)) {
    qs_find_shared_files(&m->pids, shm, &m->files);
    m->system_shared = shared;
  }
  uint64_t rough = now->resident + m->files.bytes + other, limit = m->limits.memory_bytes;
  /* The rough figure leaves out what was swapped. */
  bool due = system.freeswap < system.totalswap && m->looks % LOOKS_PER_FILE_SEARCH == 0;
  bool may_breach = limit && (rough > limit || due) && busy;
  if (!may_breach && !doubted && rough < m->measured_at + m->measured_at / 8) return;
  if (may_breach && m->files.bytes) qs_find_shared_files(&m->pids, shm, &m->files);
  raise_to(&m->measured_at, rough);
  uint64_t used = qs_measure_memory(&m->pids, shm, &m->files, &m->cached);
  /* A process that ends or forks in mid-measurement shifts the others' shares: ask twice. */
  if (limit && used + m->files.bytes + other > limit) {
    uint64_t again = qs_measure_memory(&m->pids, shm, &m->files, &m->cached);
    if (again < used) used = again;
  }
  /* A file that lost its name since the broker's tally is counted twice until the next look: as an
   * open file, or as mapped pages. */
  uint64_t total = used + m->files.bytes + other;
  m->doubted = other && total > m->peak_memory && !doubted;
  if (!m->doubted) raise_to(&m->peak_memory, total);
}

static uint64_t microseconds(struct timeval time) {
  return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_usec;
}

static uint64_t reaped_cpu_us(struct rusage *reaped) {
  getrusage(RUSAGE_CHILDREN, reaped);
  return microseconds(reaped->ru_utime) + microseconds(reaped->ru_stime);
}

static uint64_t own_cpu_us(void) {
  struct timespec time;
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

qs_ending qs_monitor_look(qs_monitor *m, uint64_t other_memory) {
  uint64_t began = qs_now_us(), began_cpu = own_cpu_us();
  struct rusage reaped;
  qs_usage now = {0};
  if (!holds(m, QS_MEMORY) || !holds(m, QS_PROCESSES) || m->throttled) {
    if (!qs_list_descendants(&m->pids, NULL)) m->blind = true;
    now = qs_sample_usage(&m->pids);
    now.cpu_us += reaped_cpu_us(&reaped);
  }
  if (holds(m, QS_MEMORY)) now.resident = cgroup_memory(m);
  bool busy = memcmp(&now, &m->last, sizeof now) != 0 || m->throttle.stopped.count > 0;
  raise_to(&m->peak_tasks, now.tasks);
  bool crowded = !holds(m, QS_PROCESSES) && m->limits.processes && now.tasks > m->limits.processes;
  if (holds(m, QS_MEMORY))
    raise_to(&m->peak_memory, now.resident);
  else if (!crowded)
    watch_memory(m, &now, busy, other_memory);
  if (m->throttled)
    qs_throttle_step(&m->throttle, &m->pids,
                     now.cpu_us > m->last.cpu_us ? now.cpu_us - m->last.cpu_us : 0,
                     (began - m->last_look) * m->limits.cpu_thousandths / 1000);

  m->interval = busy ? BUSY_US : m->interval * 3 / 2;
  if (m->interval > QUIET_US) m->interval = QUIET_US;
  uint64_t wait = m->interval;
  raise_to(&wait, (own_cpu_us() - began_cpu) * (busy ? BUSY_SHARE : QUIET_SHARE));
  m->next_look = began + (wait < 1000000 ? wait : 1000000);
  m->last = now;
  m->last_look = began;
  m->looks++;
  if (crowded) return QS_TOO_MANY_PROCESSES;
  if (!holds(m, QS_MEMORY) && m->limits.memory_bytes && m->peak_memory > m->limits.memory_bytes)
    return QS_OUT_OF_MEMORY;
  return cgroup_breach(m);
}

qs_ending qs_monitor_finish(qs_monitor *m, uint64_t *cpu_ms) {
  struct rusage reaped;
  *cpu_ms = reaped_cpu_us(&reaped) / 1000;
  /* The largest single process covers what grew and ended between two looks. */
  uint64_t largest = (uint64_t)reaped.ru_maxrss * 1024, limit = m->limits.memory_bytes;
  largest = largest > m->cached ? largest - m->cached : 0;
  raise_to(&m->peak_memory, limit && largest > limit ? limit : largest);
  return cgroup_breach(m);
}
