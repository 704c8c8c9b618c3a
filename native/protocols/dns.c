#include "protocols/dns.h"

#include <string.h>

#include "base/text.h"

enum { HEADER = 12, TYPE_A = 1, TYPE_AAAA = 28, CLASS_IN = 1, TTL_SECONDS = 60 };
enum { NO_ERROR = 0, MALFORMED = 1, NO_SUCH_NAME = 3, NOT_IMPLEMENTED = 4 };

/* 198.19.128.0/17, the end of a range that is set aside for tests, and a private IPv6 range. */
static const qs_ip ranges[] = {{{[10] = 0xff, 0xff, 198, 19, 128, 0}},
                               {{0xfd, 'q', 'i', 'm', 'i', 'n', [14] = 128, 0}}};

int qs_number_in_address(const qs_ip *ip) {
  if (!qs_ip_in(ip, &ranges[0], 113) && !qs_ip_in(ip, &ranges[1], 113)) return -1;
  return (ip->bytes[14] & 0x7f) << 8 | ip->bytes[15];
}

/* Returns where the question ends, or 0. `*length` is 0 if a label holds a dot. */
static size_t read_question(const uint8_t *query, size_t size, char name[QS_NAME_SIZE],
                            size_t *length) {
  size_t at = HEADER;
  bool plain = true;
  for (*length = 0; at < size && query[at] != 0; at += query[at] + 1U) {
    size_t label = query[at];
    if (label > 63 || at + 1 + label > size || *length + label + 1 >= QS_NAME_SIZE) return 0;
    memcpy(name + *length, query + at + 1, label);
    plain = plain && !memchr(name + *length, '.', label);
    *length += label;
    name[(*length)++] = '.';
  }
  if (!plain) *length = 0;
  return at + 5 <= size ? at + 5 : 0;
}

static qs_ip address_of(const char *name, bool v6, qs_name_numberer *number_of, void *context) {
  if (qs_equal(name, "localhost") || qs_ends_with(name, ".localhost"))
    return v6 ? (qs_ip){{[15] = 1}} : qs_ip_from_v4((uint8_t[]){127, 0, 0, 1});
  qs_ip ip = ranges[v6];
  unsigned number = number_of(context, name) % QS_MOST_NAMES;
  ip.bytes[14] |= (uint8_t)(number >> 8);
  ip.bytes[15] = (uint8_t)number;
  return ip;
}

size_t qs_dns_answer(const uint8_t *query, size_t size, uint8_t answer[QS_DNS_SIZE],
                     qs_name_numberer *number_of, void *context) {
  char text[QS_NAME_SIZE];
  qs_destination host;
  size_t length = 0;
  if (size < HEADER || query[2] & 0x80) return 0;
  size_t end = query[4] == 0 && query[5] == 1 ? read_question(query, size, text, &length) : 0;
  memcpy(answer, query, end ? end : HEADER);
  memset(answer + 4, 0, HEADER - 4);
  answer[2] = 0x80 | (query[2] & 0x79); /* a response, to the same kind of query */
  answer[3] = 0x80 | (query[2] & 0x78 ? NOT_IMPLEMENTED : !end ? MALFORMED : NO_ERROR);
  answer[5] = end != 0;
  if (answer[3] & 0x0f) return end ? end : HEADER;

  unsigned type = (unsigned)query[end - 4] << 8 | query[end - 3];
  if (!qs_set_host(&host, text, length) || !host.name[0] ||
      qs_ends_with(host.name, ".in-addr.arpa") || qs_ends_with(host.name, ".ip6.arpa"))
    answer[3] |= NO_SUCH_NAME;
  if (answer[3] & 0x0f || (type != TYPE_A && type != TYPE_AAAA) || query[end - 1] != CLASS_IN)
    return end;
  uint8_t bytes = type == TYPE_A ? 4 : 16;
  qs_ip ip = address_of(host.name, type == TYPE_AAAA, number_of, context);
  const uint8_t record[] = {0xc0, HEADER, 0, (uint8_t)type, 0, CLASS_IN,
                            0,    0,      0, TTL_SECONDS,   0, bytes};
  answer[7] = 1;
  memcpy(answer + end, record, sizeof record);
  memcpy(answer + end + sizeof record, ip.bytes + 16 - bytes, bytes);
  return end + sizeof record + bytes;
}
