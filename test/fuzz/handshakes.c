/* HTTP CONNECT and SOCKS5, as the front and towards a proxy. */
#include "fuzz.h"
#include "protocols/handshake.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  for (unsigned side = QS_DIRECT; side <= QS_SOCKS_PROXY; side++) {
    qs_proxy proxy = {.kind = side};
    qs_destination to = {.name = "good.test", .port = 443};
    qs_proxy_handshake handshake = {0};
    qs_buffer in = {0}, out = {0};
    qs_handshake_state result = QS_SHAKE_MORE;
    unsigned step = 0;
    for (size_t at = 1; at < size && result == QS_SHAKE_MORE; at += piece_size(data, size, at)) {
      qs_buffer_add(&in, data + at, piece_size(data, size, at));
      result = side == QS_DIRECT ? qs_proxy_handshake_step(&handshake, "p", &in, &out)
                                 : qs_upstream_step(&proxy, &to, &step, &in, &out);
      assert(result != QS_SHAKE_MORE || in.length < QS_LONGEST_HANDSHAKE);
    }
    qs_buffer_free(&in);
    qs_buffer_free(&out);
  }
  return 0;
}
