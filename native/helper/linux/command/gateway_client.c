#include "helper/linux/command/gateway_client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/random.h>

#include "os/linux/gateway_link.h"
#include "os/posix/inet.h"
#include "os/posix/io.h"
#include "protocols/handshake.h"

bool qs_open_command_proxy(const qs_spec *spec, int link, qs_arena *arena, qs_strings *variables,
                           unsigned *proxy_port, qs_error *err) {
  const qs_features *features = &spec->features;
  qs_link_message message = {.kind = QS_LINK_PROXY};
  uint64_t secret[2];
  *proxy_port = 0;
  if (features->broker && !features->own_network) {
    /* Every name has an answer here, so the host's first search domain would always be added. */
    qs_strings_add(arena, variables, "LOCALDOMAIN=.");
    /* Without pidfd_getfd the filter allows no datagram socket. */
    qs_strings_add(arena, variables,
                   features->borrows_sockets ? "RES_OPTIONS=ndots:0"
                                             : "RES_OPTIONS=ndots:0 use-vc");
  }
  /* Only a connection that the broker holds can wait for the user's answer. */
  if (!spec->policy.network || (features->broker && (features->own_network || spec->asks)))
    return true;

  int fds[QS_LINK_FDS] = {qs_serve_on_loopback(SOCK_STREAM, false, 0), -1};
  bool open = fds[0] >= 0 && getrandom(secret, sizeof secret, 0) == sizeof secret;
  if (open) {
    qs_address address = qs_own_address(fds[0]);
    *proxy_port = qs_port_of(&address);
    snprintf(message.text, sizeof message.text, "%016" PRIx64 "%016" PRIx64, secret[0], secret[1]);
    qs_add_proxy_variables(arena, message.text, *proxy_port, !features->broker, variables);
    open = !arena->failed && qs_link_send(link, &message, fds);
  }
  qs_close(&fds[0]);
  return open || qs_fail_errno(err, "could not open the command's proxy");
}

bool qs_read_gateway_refusals(int link, qs_recorder *recorder) {
  qs_link_message message;
  int fds[QS_LINK_FDS];
  while (qs_link_receive(link, &message, fds)) {
    qs_arena arena = {0};
    qs_recorder_add_violation(recorder, QS_OP_NETWORK, qs_destination_text(&arena, &message.to),
                              message.text, false);
    qs_arena_free(&arena);
    qs_close_all(fds, QS_LINK_FDS);
  }
  return errno == EAGAIN;
}
