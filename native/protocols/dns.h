/* Answers a command's DNS queries with made-up addresses, so that no query leaves the machine. When
 * the command connects to such an address, the number in it gives back the name. */
#ifndef QS_PROTOCOLS_DNS_H
#define QS_PROTOCOLS_DNS_H

#include "policy/address.h"

enum { QS_DNS_PORT = 53, QS_DNS_SIZE = 512, QS_MOST_NAMES = 32768 };

/* Gives a name its number, below QS_MOST_NAMES. */
typedef unsigned qs_name_numberer(void *context, const char *name);

/* Every host name gets a made-up IPv4 and IPv6 address that holds its number; "localhost" and the
 * names below it get the loopback. Returns the answer's size, or 0 if the query gets no answer. */
size_t qs_dns_answer(const uint8_t *query, size_t size, uint8_t answer[QS_DNS_SIZE],
                     qs_name_numberer *number_of, void *context);

/* Returns the number in a made-up address, or -1 for any other address. */
int qs_number_in_address(const qs_ip *ip);

#endif
