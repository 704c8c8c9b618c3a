#include "helper/linux/command/rename_thread.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

typedef struct {
  long call;
  int from_folder, to_folder;
  const char *from, *to;
  unsigned flags;
  int error;
} move;

static struct {
  bool started;
  pthread_mutex_t turn;
  sem_t asked, done;
  move *wanted;
} worker = {.turn = PTHREAD_MUTEX_INITIALIZER};

static void perform(move *m) {
  m->error =
      syscall(m->call, m->from_folder, m->from, m->to_folder, m->to, m->flags) == 0 ? 0 : errno;
}

static void *serve(void *unused) {
  while (TEMP_FAILURE_RETRY(sem_wait(&worker.asked)) == 0) {
    perform(worker.wanted);
    sem_post(&worker.done);
  }
  return unused;
}

bool qs_start_rename_thread(qs_error *err) {
  pthread_t thread;
  sigset_t all, before;
  sem_init(&worker.asked, 0, 0);
  sem_init(&worker.done, 0, 0);
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  int error = pthread_create(&thread, NULL, serve, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
  worker.started = error == 0;
  errno = error;
  return worker.started || qs_fail_errno(err, "could not start a thread");
}

static int request(move m) {
  if (worker.started) {
    pthread_mutex_lock(&worker.turn);
    worker.wanted = &m;
    sem_post(&worker.asked);
    TEMP_FAILURE_RETRY(sem_wait(&worker.done));
    worker.wanted = NULL;
    pthread_mutex_unlock(&worker.turn);
  } else {
    perform(&m);
  }
  errno = m.error;
  return m.error ? -1 : 0;
}

int qs_rename(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
  return request((move){SYS_renameat2, from_folder, to_folder, from, to, flags, 0});
}

int qs_link(int from_folder, const char *from, int to_folder, const char *to, unsigned flags) {
  return request((move){SYS_linkat, from_folder, to_folder, from, to, flags, 0});
}
