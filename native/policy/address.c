#include "policy/address.h"

#include <stdio.h>
#include <string.h>

#include "base/text.h"

static const qs_ip v4_range = {{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff}};

qs_ip qs_ip_from_v4(const void *four_bytes) {
  qs_ip ip = v4_range;
  memcpy(ip.bytes + QS_V4_AT, four_bytes, 4);
  return ip;
}

bool qs_ip_in(const qs_ip *ip, const qs_ip *range, unsigned bits) {
  unsigned whole = bits / 8, rest = bits % 8;
  return memcmp(ip->bytes, range->bytes, whole) == 0 &&
         (rest == 0 || (ip->bytes[whole] ^ range->bytes[whole]) >> (8 - rest) == 0);
}

bool qs_ip_is_v4(const qs_ip *ip) {
  return qs_ip_in(ip, &v4_range, 96);
}

bool qs_ip_equal(const qs_ip *a, const qs_ip *b) {
  return qs_ip_in(a, b, 128);
}

bool qs_ip_is_loopback(const qs_ip *ip) {
  static const qs_ip zero = {{0}};
  if (!qs_ip_is_v4(ip)) return qs_ip_in(ip, &zero, 127);
  return ip->bytes[QS_V4_AT] == 127 || qs_ip_equal(ip, &v4_range);
}

bool qs_ip_is_link_local(const qs_ip *ip) {
  static const qs_ip aws = {{0xfd, 0x00, 0x0e, 0xc2, [14] = 0x02, 0x54}};
  static const uint8_t alibaba[] = {100, 100, 100, 200};
  const uint8_t *four = ip->bytes + QS_V4_AT;
  if (qs_ip_is_v4(ip)) return (four[0] == 169 && four[1] == 254) || memcmp(four, alibaba, 4) == 0;
  return (ip->bytes[0] == 0xfe && (ip->bytes[1] & 0xc0) == 0x80) || qs_ip_equal(ip, &aws);
}

static int digit_value(char c) {
  c = qs_lower(c);
  return c >= '0' && c <= '9' ? c - '0' : c >= 'a' && c <= 'f' ? c - 'a' + 10 : 99;
}

/* Reads at most `most` digits, and returns -1 if there is none. */
static long read_number(const char **at, const char *end, int base, int most) {
  long value = -1;
  for (; most > 0 && *at < end && digit_value(**at) < base; most--)
    value = (value < 0 ? 0 : value * base) + digit_value(*(*at)++);
  return value;
}

static bool parse_v4(const char *at, const char *end, uint8_t *four) {
  for (int i = 0; i < 4; i++) {
    if (i > 0 && (at == end || *at++ != '.')) return false;
    const char *start = at;
    long value = read_number(&at, end, 10, 3);
    if (value < 0 || value > 255 || (*start == '0' && at - start > 1)) return false;
    four[i] = (uint8_t)value;
  }
  return at == end;
}

static bool parse_v6(const char *at, const char *end, uint8_t *bytes) {
  size_t used = 0, gap = 16;
  bool has_gap = end - at >= 2 && at[0] == ':' && at[1] == ':';
  if (has_gap) {
    gap = 0;
    at += 2;
  }
  while (at < end) {
    if (used <= 12 && parse_v4(at, end, bytes + used)) {
      used += 4;
      break;
    }
    long value = read_number(&at, end, 16, 4);
    if (value < 0 || used == 16) return false;
    bytes[used++] = (uint8_t)(value >> 8);
    bytes[used++] = (uint8_t)value;
    if (at == end) break;
    if (*at++ != ':' || at == end) return false;
    if (*at != ':') continue;
    if (has_gap) return false;
    has_gap = true;
    gap = used;
    at++;
  }
  if (!has_gap || used == 16) return !has_gap && used == 16;
  memmove(bytes + 16 - (used - gap), bytes + gap, used - gap);
  memset(bytes + gap, 0, 16 - used);
  return true;
}

bool qs_ip_parse(const char *text, size_t length, qs_ip *ip) {
  *ip = v4_range;
  return memchr(text, ':', length) ? parse_v6(text, text + length, ip->bytes)
                                   : parse_v4(text, text + length, ip->bytes + QS_V4_AT);
}

void qs_ip_format(const qs_ip *ip, char text[QS_ADDRESS_TEXT_SIZE]) {
  const uint8_t *b = ip->bytes;
  size_t gap = 8, gap_length = 1, used = 0;
  if (qs_ip_is_v4(ip)) {
    snprintf(text, QS_ADDRESS_TEXT_SIZE, "%u.%u.%u.%u", b[12], b[13], b[14], b[15]);
    return;
  }
  for (size_t i = 0, run = 0; i < 8; i++) {
    run = b[2 * i] || b[2 * i + 1] ? 0 : run + 1;
    if (run <= gap_length) continue;
    gap_length = run;
    gap = i + 1 - run;
  }
  for (size_t i = 0; i < 8; i += i == gap ? gap_length : 1) {
    const char *before = i == 0 || i == gap + gap_length ? "" : ":";
    used += (size_t)(i == gap ? snprintf(text + used, QS_ADDRESS_TEXT_SIZE - used, "::")
                              : snprintf(text + used, QS_ADDRESS_TEXT_SIZE - used, "%s%x", before,
                                         (unsigned)b[2 * i] << 8 | b[2 * i + 1]));
  }
}

/* "2130706433" and "0x7f.1" are addresses to getaddrinfo. No real name ends in a number. */
static bool is_number(const char *label) {
  bool hex = qs_starts_with(label, "0x");
  return !label[hex ? 2 + strspn(label + 2, "0123456789abcdef") : strspn(label, "0123456789")];
}

bool qs_set_host(qs_destination *to, const char *text, size_t length) {
  to->name[0] = '\0';
  if (length > 2 && text[0] == '[' && text[length - 1] == ']')
    return qs_ip_parse(text + 1, length - 2, &to->ip);
  if (length > 0 && text[length - 1] == '.') length--;
  if (qs_ip_parse(text, length, &to->ip)) return true;
  if (length == 0 || length > 253) return false;
  char name[QS_NAME_SIZE] = "";
  size_t label = 0;
  for (size_t i = 0; i < length; i++) {
    char c = name[i] = qs_lower(text[i]);
    bool plain = (c >= 'a' && c <= 'z') || (c >= '0' && c <= '9') || c == '-' || c == '_';
    if (c == '.' ? i == label : !plain || i - label >= 63) return false;
    if (c == '.') label = i + 1;
  }
  if (is_number(name + label)) return false;
  memcpy(to->name, name, sizeof name);
  memset(&to->ip, 0, sizeof to->ip);
  return true;
}

bool qs_set_authority(qs_destination *to, const char *text, size_t length) {
  const char *end = text + length, *digits = end;
  while (digits > text && digit_value(digits[-1]) < 10) digits--;
  if (digits == text || digits[-1] != ':') return qs_set_host(to, text, length);
  size_t host_length = (size_t)(digits - 1 - text);
  if (text[0] != '[' && memchr(text, ':', host_length)) return qs_set_host(to, text, length);
  long port = read_number(&digits, end, 10, 5);
  if (port < 1 || port > 65535 || digits != end) return false;
  to->port = (unsigned)port;
  return qs_set_host(to, text, host_length);
}

const char *qs_destination_text(qs_arena *arena, const qs_destination *to) {
  char address[QS_ADDRESS_TEXT_SIZE];
  if (to->name[0]) return qs_arena_format(arena, "%s:%u", to->name, to->port);
  qs_ip_format(&to->ip, address);
  return qs_arena_format(arena, qs_ip_is_v4(&to->ip) ? "%s:%u" : "[%s]:%u", address, to->port);
}
