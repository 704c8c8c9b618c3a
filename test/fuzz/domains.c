/* Domain entries and proxy addresses. The clean form of an entry must be its own clean form. */
#include "policy/domains.h"

#include "base/text.h"
#include "fuzz.h"
#include "policy/proxy.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  qs_arena arena = {0};
  qs_proxy proxy;
  const char *entry = qs_arena_slice(&arena, (const char *)data, size);
  qs_parse_proxy(entry, &proxy);
  if (!qs_normalise_domain(&arena, &entry)) {
    const char *again = entry, *problem = qs_normalise_domain(&arena, &again);
    assert(!problem && qs_equal(again, entry));
  }
  qs_arena_free(&arena);
  return 0;
}
