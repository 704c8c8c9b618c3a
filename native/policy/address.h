/* IP addresses and host names as values. IPv4 is kept in its IPv6-mapped form. */
#ifndef QS_POLICY_ADDRESS_H
#define QS_POLICY_ADDRESS_H

#include <stdint.h>

#include "base/arena.h"

enum { QS_NAME_SIZE = 256, QS_ADDRESS_TEXT_SIZE = 48, QS_V4_AT = 12 };

typedef struct {
  uint8_t bytes[16];
} qs_ip;

/* Where a connection is to go: a name, or if that is "", an address. */
typedef struct {
  char name[QS_NAME_SIZE];
  qs_ip ip;
  unsigned port;
} qs_destination;

qs_ip qs_ip_from_v4(const void *four_bytes);
bool qs_ip_is_v4(const qs_ip *ip);
bool qs_ip_equal(const qs_ip *a, const qs_ip *b);
bool qs_ip_in(const qs_ip *ip, const qs_ip *range, unsigned bits);

/* Also the unspecified address, which a connection takes for the loopback. */
bool qs_ip_is_loopback(const qs_ip *ip);

/* Also the cloud metadata addresses that lie outside the link-local ranges. */
bool qs_ip_is_link_local(const qs_ip *ip);

/* Takes only the usual forms: four decimal numbers, or IPv6 with no zone. */
bool qs_ip_parse(const char *text, size_t length, qs_ip *ip);
void qs_ip_format(const qs_ip *ip, char text[QS_ADDRESS_TEXT_SIZE]);

/* Sets the name or the address from an ASCII host as a client sends it: in any case, with or
 * without a trailing dot or brackets. Refuses a name that a resolver could read as an address. */
bool qs_set_host(qs_destination *to, const char *text, size_t length);

/* As qs_set_host, for a host that ":port" may follow. Without one, the port stays as it is. */
bool qs_set_authority(qs_destination *to, const char *text, size_t length);

/* "name:port" or "[address]:port". */
const char *qs_destination_text(qs_arena *arena, const qs_destination *to);

#endif
