/* A port of the session's on the host's loopback, until the session ends. */
#include "helper/win32/job.h"
#include "helper/win32/relay.h"
#include "helper/win32/session_helper.h"
#include "os/win32/pipes.h"

typedef struct {
  qs_arena arena;
  qs_identity identity;
  qs_job job;
  qs_relay relay;
} exposure;

static bool open_relay(qs_session_helper *session, exposure *e, PSID package, unsigned *port,
                       qs_error *err) {
  const char *pipe = qs_relay_name(&e->arena);
  if (!qs_identity_make(&e->identity, &e->arena, package, (qs_strings){0}, &(qs_strings){0}, err) ||
      !qs_job_open(&e->job, err))
    return false;
  qs_launch launch = {
      .program = session->helper,
      .line = qs_arena_format(&e->arena, "\"%s\" expose %s %u", session->helper, pipe, *port),
      .environment = &session->environment,
      .flags = DETACHED_PROCESS,
      .no_streams = true,
      .job = e->job.handle};
  e->relay = (qs_relay){.pipe = qs_wide(&e->arena, pipe),
                        .listener = qs_listen_on_loopback(0, port),
                        .access = e->identity.access};
  HANDLE process = e->relay.listener != INVALID_SOCKET && qs_relay_serve(&e->relay)
                       ? qs_spawn_as(&e->identity, launch)
                       : NULL;
  HANDLE thread = process ? qs_start_thread(qs_relay_run, &e->relay) : NULL;
  bool open = thread || qs_fail_win32(err, "could not open a port on the host's loopback");
  if (!open && e->relay.listener != INVALID_SOCKET) closesocket(e->relay.listener);
  qs_close(&process);
  qs_close(&thread);
  return open;
}

void qs_expose(qs_session_helper *session, qs_reader order, HANDLE *handles) {
  qs_arena arena = {0};
  exposure *e = qs_arena_alloc(&arena, sizeof *e);
  unsigned port = (uint16_t)qs_get_number(&order);
  qs_error err;
  /* Outside a container, commands are on the host's loopback too. */
  PSID package = qs_get_number(&order) ? qs_container_sid(&session->container, &err) : NULL;
  if (e ? open_relay(session, e, package, &port, &err) : qs_fail_memory(&err)) {
    qs_send_number(handles[QS_CHANNEL], QS_STARTED, port);
    WaitForSingleObject(session->closing, INFINITE);
    qs_job_end(&e->job, NULL);
    return; /* the relay's thread uses the rest until the session helper ends */
  }
  qs_send_failure(handles[QS_CHANNEL], &err);
  if (e) {
    qs_job_end(&e->job, NULL);
    qs_close(&e->relay.waiting);
    qs_identity_free(&e->identity);
    qs_arena_free(&e->arena);
  }
  qs_arena_free(&arena);
}
