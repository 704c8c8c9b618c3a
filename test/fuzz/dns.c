#include "protocols/dns.h"

#include <string.h>

#include "fuzz.h"

static unsigned number_of(void *context, const char *name) {
  (void)context;
  return (unsigned)strlen(name);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  uint8_t answer[QS_DNS_SIZE];
  size_t length = qs_dns_answer(data, size, answer, number_of, NULL);
  assert(length <= sizeof answer);
  assert(length == 0 || memcmp(answer, data, 2) == 0);
  return 0;
}
