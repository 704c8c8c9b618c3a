#include "helper/linux/command/unconfined.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { STACK_BYTES = 1 << 20 };

typedef struct {
  void (*work)(void *context);
  void *context;
  pthread_t thread;
  int error;
} job;

static struct {
  bool running, for_moves;
  pthread_mutex_t turn;
  sem_t asked, answered;
  job *wanted;
} starter = {.turn = PTHREAD_MUTEX_INITIALIZER};

static _Thread_local bool is_unconfined;

bool qs_is_unconfined(void) {
  return is_unconfined;
}

static void *perform(void *argument) {
  const job *j = argument;
  is_unconfined = true;
  j->work(j->context);
  return NULL;
}

static void *start_threads(void *unused) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, STACK_BYTES);
  while (TEMP_FAILURE_RETRY(sem_wait(&starter.asked)) == 0) {
    job *j = starter.wanted;
    j->error = pthread_create(&j->thread, &attributes, perform, j);
    sem_post(&starter.answered);
  }
  return unused;
}

bool qs_allow_unconfined(bool for_moves, qs_error *err) {
  pthread_t thread;
  sigset_t all, before;
  sem_init(&starter.asked, 0, 0);
  sem_init(&starter.answered, 0, 0);
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&thread, NULL, start_threads, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  starter.running = error == 0;
  starter.for_moves = for_moves;
  errno = error;
  return starter.running || qs_fail_errno(err, "could not start a thread");
}

int qs_run_unconfined(void (*work)(void *context), void *context) {
  job j = {.work = work, .context = context};
  if (!starter.running) return EACCES;
  pthread_mutex_lock(&starter.turn);
  starter.wanted = &j;
  sem_post(&starter.asked);
  TEMP_FAILURE_RETRY(sem_wait(&starter.answered));
  starter.wanted = NULL;
  pthread_mutex_unlock(&starter.turn);
  if (j.error == 0) pthread_join(j.thread, NULL);
  return j.error;
}

typedef struct {
  long call;
  int from_folder, to_folder;
  const char *from, *to;
  unsigned flags;
  int error;
} move;

static void make_move(void *context) {
  move *m = context;
  m->error =
      syscall(m->call, m->from_folder, m->from, m->to_folder, m->to, m->flags) == 0 ? 0 : errno;
}

static int request(move m) {
  int error = 0;
  if (starter.for_moves)
    error = qs_run_unconfined(make_move, &m);
  else
    make_move(&m);
  errno = error ? error : m.error;
  return errno ? -1 : 0;
}

int qs_rename(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
  return request((move){SYS_renameat2, from_folder, to_folder, from, to, flags, 0});
}

int qs_link(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
  return request((move){SYS_linkat, from_folder, to_folder, from, to, flags, 0});
}
