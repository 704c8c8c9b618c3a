/* The two sides of the HTTP CONNECT and SOCKS5 handshakes, as steps over buffers.
 *
 * A step takes from `in` what it has understood and appends to `out` what is to be sent. Call it
 * again when more has come. When it is done, `in` holds the first bytes of the connection itself.
 */
#ifndef QS_PROTOCOLS_HANDSHAKE_H
#define QS_PROTOCOLS_HANDSHAKE_H

#include "base/buffer.h"
#include "policy/proxy.h"

/* A handshake that has gathered this much without an end has failed. */
enum { QS_LONGEST_HANDSHAKE = 32768 };

#define QS_HANDSHAKE_USER "qiming"

typedef enum { QS_SHAKE_MORE, QS_SHAKE_DONE, QS_SHAKE_FAILED } qs_handshake_state;

/* The proxy that commands talk to. Start it zeroed. */
typedef struct {
  enum { QS_HANDSHAKE_NEW, QS_HANDSHAKE_LOGIN, QS_HANDSHAKE_REQUEST } step;
  enum { QS_BY_TUNNEL, QS_BY_FORWARDING, QS_BY_SOCKS } way;
  qs_destination to; /* once it is done */
} qs_proxy_handshake;

/* Takes one step on the proxy's side. Send what is in `out` even after QS_SHAKE_FAILED, since it
 * tells the client why. */
qs_handshake_state qs_proxy_handshake_step(qs_proxy_handshake *handshake, const char *password,
                                           qs_buffer *in, qs_buffer *out);

/* Appends the answer to a finished request. `refusal` is the sentence of the rule that refused it,
 * or NULL, in which case `reached` says whether the server was reached. */
void qs_proxy_handshake_answer(const qs_proxy_handshake *handshake, bool reached,
                               const char *refusal, qs_buffer *out);

/* Adds the NAME=value variables that send a command's programs to that proxy. Some programs fail if
 * any SOCKS proxy is set, so pass `socks` only where nothing else works. */
void qs_add_proxy_variables(qs_arena *arena, const char *password, unsigned port, bool socks,
                            qs_strings *variables);

/* Takes one step as a client of the user's proxy, which must not be QS_DIRECT. Start `*step` at 0:
 * the first call writes the opening message. */
qs_handshake_state qs_upstream_step(const qs_proxy *proxy, const qs_destination *to, unsigned *step,
                                    qs_buffer *in, qs_buffer *out);

#endif
