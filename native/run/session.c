#include "run/session.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "net/proxy_listener.h"
#include "run/external.h"
#include "run/outcome.h"
#include "run/policy_cache.h"

/* The pool has four threads, and the app's own file and DNS calls need one too. */
enum { MOST_RUNNING = 3, IDLE_MS = 60000, QUICK_COMMAND_MS = 8 };

static void run_waiting(qs_core *core);

static void on_work(uv_work_t *request) {
  qs_job *job = QS_CONTAINER(request, qs_job, request);
  job->work(job);
}

static void on_worked(uv_work_t *request, int status) {
  (void)status;
  qs_job *job = QS_CONTAINER(request, qs_job, request);
  qs_session *session = job->session;
  assert(session->busy && session->core->running > 0);
  session->busy = false;
  session->core->running--;
  run_waiting(session->core);
  job->done(job);
  qs_session_release(session);
}

static void run_waiting(qs_core *core) {
  for (qs_job **link = &core->waiting; *link && core->running < MOST_RUNNING;) {
    qs_job *job = *link;
    if (job->session->busy) {
      link = &job->next;
      continue;
    }
    if (!(*link = job->next)) core->waiting_end = link;
    job->session->busy = true;
    core->running++;
    uv_queue_work(core->loop, &job->request, on_work, on_worked);
  }
}

void qs_submit(qs_session *session, qs_job *job) {
  qs_core *core = session->core;
  qs_session_hold(session);
  job->session = session;
  job->next = NULL;
  *core->waiting_end = job;
  core->waiting_end = &job->next;
  run_waiting(core);
}

/* ---- Spares ---- */

void qs_drop_slot(qs_slot *slot) {
  qs_proxy_listener_close(&slot->proxy_listener, NULL);
  qs_backend_slot_close(slot);
}

static void remove_spare(qs_session *session, size_t index) {
  qs_spare *spare = &session->spares[index];
  qs_drop_slot(&spare->slot);
  qs_buffer_free(&spare->plan);
  memmove(spare, spare + 1, (--session->spare_count - index) * sizeof *spare);
}

static qs_spare *find_spare(qs_session *session, const qs_buffer *plan) {
  for (size_t i = 0; i < session->spare_count; i++) {
    if (!qs_buffer_equal(&session->spares[i].plan, plan)) continue;
    if (qs_backend_slot_is_alive(&session->spares[i].slot)) return &session->spares[i];
    remove_spare(session, i);
    break;
  }
  return NULL;
}

bool qs_take_slot(qs_session *session, const qs_buffer *plan, qs_slot *slot, qs_error *err) {
  qs_spare *spare = find_spare(session, plan);
  if (!spare) return qs_backend_prepare(session->os, plan, slot, err);
  *slot = spare->slot;
  spare->slot = QS_NO_SLOT;
  remove_spare(session, (size_t)(spare - session->spares));
  return true;
}

static bool make_spare(qs_session *session, qs_buffer *plan, qs_error *err) {
  qs_slot slot;
  if (find_spare(session, plan)) return true;
  if (!qs_backend_prepare(session->os, plan, &slot, err)) return false;
  if (session->spare_count == QS_MOST_SPARES) remove_spare(session, 0);
  session->spares[session->spare_count++] = (qs_spare){*plan, slot};
  *plan = (qs_buffer){0};
  return true;
}

typedef struct {
  qs_job job;
  qs_buffer plan; /* empty to drop all spares */
} spare_job;

static void drop_spares(qs_session *session) {
  qs_forget_cached_policies(&session->policy_cache);
  while (session->spare_count > 0) remove_spare(session, 0);
}

static void tend_spares(qs_job *job) {
  qs_buffer *plan = &QS_CONTAINER(job, spare_job, job)->plan;
  qs_error ignored; /* the next command meets the same error, and reports it */
  if (plan->length == 0)
    drop_spares(job->session);
  else
    make_spare(job->session, plan, &ignored);
}

static void free_spare_job(qs_job *job) {
  spare_job *whole = QS_CONTAINER(job, spare_job, job);
  qs_buffer_free(&whole->plan);
  free(whole);
}

static void submit_spare_job(qs_session *session) {
  spare_job *job = session->closing ? NULL : malloc(sizeof *job);
  if (job) {
    *job = (spare_job){{.work = tend_spares, .done = free_spare_job}, session->next_spare};
    session->next_spare = (qs_buffer){0};
    qs_submit(session, &job->job);
  }
  qs_buffer_free(&session->next_spare);
}

static void on_timer(uv_timer_t *timer) {
  qs_session *session = QS_CONTAINER(timer, qs_session, timer);
  if (session->next_spare.length > 0)
    qs_session_warm_now(session);
  else
    submit_spare_job(session);
}

void qs_session_warm_now(qs_session *session) {
  if (session->next_spare.length == 0) return;
  submit_spare_job(session);
  if (!session->closing) uv_timer_start(&session->timer, on_timer, IDLE_MS, 0);
}

void qs_session_warm(qs_session *session, qs_buffer *plan) {
  qs_session_warm_now(session);
  session->next_spare = *plan;
  *plan = (qs_buffer){0};
  if (!session->closing) uv_timer_start(&session->timer, on_timer, QUICK_COMMAND_MS, 0);
}

/* ---- Opening and closing ---- */

qs_session *qs_find_session(const qs_core *core, qs_id id) {
  qs_session *session = core->sessions;
  while (session && session->id != id) session = session->next;
  return session;
}

qs_session *qs_session_new(qs_core *core, qs_id id) {
  qs_session *session = calloc(1, sizeof *session);
  if (!session || !(session->os = qs_backend_session_new(&core->context))) {
    free(session);
    return NULL;
  }
  session->core = core;
  session->id = id;
  uv_timer_init(core->loop, &session->timer);
  uv_unref((uv_handle_t *)&session->timer);
  session->next = core->sessions;
  return core->sessions = session;
}

static void on_closed(uv_handle_t *timer) {
  qs_session *session = QS_CONTAINER(timer, qs_session, timer);
  qs_core *core = session->core;
  qs_buffer text = {0};
  const char *outcome = qs_write_outcome(&text, &session->close_value, &(qs_error){0});
  for (size_t i = 0; i < session->closer_count; i++)
    qs_emit(core,
            &(qs_event){.kind = QS_EVENT_DONE, .id = session->closers[i], .outcome = outcome});
  qs_buffer_free(&text);
  qs_buffer_free(&session->close_value);
  qs_session **link = &core->sessions;
  while (*link != session) link = &(*link)->next;
  *link = session->next;
  qs_arena_free(&session->arena);
  qs_buffer_free(&session->next_spare);
  free(session);
  qs_core_release(core);
}

static void close_os_session(qs_job *job) {
  drop_spares(job->session);
  qs_external_close(job->session);
  qs_backend_session_close(job->session->os);
}

static void close_timer(qs_job *job) {
  uv_close((uv_handle_t *)&job->session->timer, on_closed);
}

void qs_session_hold(qs_session *session) {
  session->users++;
}

void qs_session_release(qs_session *session) {
  assert(session->users > 0);
  if (--session->users > 0 || !session->closing || session->ending) return;
  session->ending = true;
  session->last_job = (qs_job){.work = close_os_session, .done = close_timer};
  qs_submit(session, &session->last_job);
}

void qs_session_close(qs_session *session) {
  if (session->ending) return;
  qs_session_hold(session);
  session->closing = true;
  uv_timer_stop(&session->timer);
  qs_end_commands(session);
  qs_session_release(session);
}
