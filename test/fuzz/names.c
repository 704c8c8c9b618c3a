/* The names in TLS and HTTP. How the bytes are cut must not change what is found. */
#include <string.h>

#include "fuzz.h"
#include "protocols/inspector.h"

static bool count_name(void *context, const qs_destination *name) {
  *(size_t *)context += 1 + strlen(name->name);
  return name->name[0] != 'b';
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  if (size < 2) return 0;
  const char *bytes = (const char *)data;
  qs_inspector whole = {0}, cut = {0};
  size_t in_whole = 0, in_cut = 0;
  qs_inspection expected =
      qs_inspect(&whole, bytes + 1, size - 1, &(qs_name_checker){count_name, &in_whole});
  qs_inspection result = QS_INSPECT_MORE;
  for (size_t at = 1; at < size && result == QS_INSPECT_MORE; at += piece_size(data, size, at))
    result = qs_inspect(&cut, bytes + at, piece_size(data, size, at),
                        &(qs_name_checker){count_name, &in_cut});
  assert(result == expected && in_cut == in_whole);
  qs_buffer_free(&whole.hello);
  qs_buffer_free(&cut.hello);
  return 0;
}
