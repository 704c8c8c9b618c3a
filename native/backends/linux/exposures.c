/* Ports of a session that are open on the host's loopback. The host listens, and the session
 * helper, which is in the session's network, takes what comes. */
#include <errno.h>

#include "backends/linux/gateway_links.h"
#include "backends/linux/session.h"
#include "net/client.h"
#include "os/posix/inet.h"
#include "os/posix/io.h"

bool qs_send_exposure(qs_backend_session *session, const qs_exposure *exposure) {
  qs_buffer rules = {0}, order = {0};
  qs_put_client(&rules, &(qs_policy){0}, &(qs_proxies){0});
  int fds[] = {exposure->listener,
               qs_link_to_gateway(session, qs_reader_of(&rules), &(qs_client_id){0})};
  qs_frame_begin(&order, QS_EXPOSE);
  qs_put_number(&order, exposure->port);
  qs_frame_end(&order, 0);
  bool sent = fds[1] >= 0 && qs_send_frame(session->control, &order, fds, QS_COUNT(fds));
  qs_close(&fds[1]);
  qs_buffer_free(&rules);
  qs_buffer_free(&order);
  return sent;
}

bool qs_backend_expose_port(qs_backend_session *session, unsigned port, unsigned *host_port,
                            qs_error *err) {
  qs_exposure *exposure = session->exposures, *end = exposure + session->exposure_count;
  if (!qs_ensure_session_helper(session, err)) return false;
  while (exposure < end && exposure->port != port) exposure++;
  if (exposure == session->exposures + QS_MOST_EXPOSURES) return qs_fail_exposures(err);
  if (exposure == end) {
    *exposure = (qs_exposure){port, qs_serve_on_loopback(SOCK_STREAM, false, 0)};
    if (exposure->listener < 0 || !qs_send_exposure(session, exposure)) {
      qs_close(&exposure->listener);
      return qs_fail_errno(err, "could not open a port on the host's loopback");
    }
    session->exposure_count++;
  }
  qs_address address = qs_own_address(exposure->listener);
  *host_port = qs_port_of(&address);
  return true;
}
