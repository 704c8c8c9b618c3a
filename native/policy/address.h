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

/* Returns whether the first `bits` bits, out of 128, are those of `range`. */
bool qs_ip_in(const qs_ip *ip, const qs_ip *range, unsigned bits);

/* The unspecified address (0.0.0.0 or ::) counts too, since connecting to it reaches the loopback.
 */
bool qs_ip_is_loopback(const qs_ip *ip);

/* The cloud metadata addresses outside the link-local ranges count too. */
bool qs_ip_is_link_local(const qs_ip *ip);

/* Parses four decimal numbers, or IPv6 with no zone. Returns false for any other form, and `ip`
 * must then not be used. */
bool qs_ip_parse(const char *text, size_t length, qs_ip *ip);
void qs_ip_format(const qs_ip *ip, char text[QS_ADDRESS_TEXT_SIZE]);

/* Sets the name or the address from an ASCII host as a client sends it: in any case, with or
 * without a trailing dot or brackets. Returns false for a malformed host, or a name that a resolver
 * could read as an address. `to` must then not be used. */
bool qs_set_host(qs_destination *to, const char *text, size_t length);

/* Works like qs_set_host on "host" or "host:port". Without a port, `to->port` stays as it is. */
bool qs_set_authority(qs_destination *to, const char *text, size_t length);

/* Returns "name:port", "IPv4:port" or "[IPv6]:port" in `arena`. */
const char *qs_destination_text(qs_arena *arena, const qs_destination *to);

#endif
