#include "policy/punycode.h"

#include <stdint.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"

enum { BASE = 36, T_MIN = 1, T_MAX = 26, SKEW = 38, DAMP = 700, FIRST_BIAS = 72, LONGEST = 63 };

static uint32_t lower(uint32_t c) {
  /* Runs of capitals. With a shift of 1, capitals and small letters alternate. */
  static const struct {
    uint16_t first, last, shift;
  } runs[] = {{0xc0, 0xd6, 32},    {0xd8, 0xde, 32},   {0x100, 0x12e, 1},  {0x132, 0x136, 1},
              {0x139, 0x147, 1},   {0x14a, 0x176, 1},  {0x179, 0x17d, 1},  {0x1a0, 0x1a4, 1},
              {0x1af, 0x1af, 1},   {0x1cd, 0x1db, 1},  {0x1de, 0x1ee, 1},  {0x1f8, 0x21e, 1},
              {0x386, 0x386, 38},  {0x388, 0x38a, 37}, {0x38c, 0x38c, 64}, {0x38e, 0x38f, 63},
              {0x391, 0x3ab, 32},  {0x400, 0x40f, 80}, {0x410, 0x42f, 32}, {0x460, 0x480, 1},
              {0x48a, 0x4be, 1},   {0x4c1, 0x4cd, 1},  {0x4d0, 0x52e, 1},  {0x531, 0x556, 48},
              {0x1e00, 0x1e94, 1}, {0x1ea0, 0x1efe, 1}};
  for (size_t i = 0; i < QS_COUNT(runs); i++)
    if (c >= runs[i].first && c <= runs[i].last &&
        (runs[i].shift > 1 || (c - runs[i].first) % 2 == 0))
      return c + runs[i].shift;
  return c;
}

/* Signs, marks and compatibility forms, which a browser would map or refuse. */
static bool is_unsupported(uint32_t c) {
  return (c >= 0x80 && c < 0xc0) || (c >= 0x300 && c <= 0x36f) || (c >= 0x2000 && c <= 0x3004) ||
         (c >= 0xd800 && c <= 0xffff) || c > 0x10ffff;
}

static uint32_t adapt(uint32_t delta, uint32_t count, bool first) {
  uint32_t k = 0;
  delta /= first ? DAMP : 2;
  for (delta += delta / count; delta > (BASE - T_MIN) * T_MAX / 2; k += BASE) delta /= BASE - T_MIN;
  return k + (BASE - T_MIN + 1) * delta / (delta + SKEW);
}

static void add_delta(qs_buffer *out, uint32_t delta, uint32_t bias) {
  static const char digits[] = "abcdefghijklmnopqrstuvwxyz0123456789";
  for (uint32_t k = BASE;; k += BASE) {
    uint32_t t = k <= bias ? T_MIN : k >= bias + T_MAX ? T_MAX : k - bias;
    if (delta < t) break;
    qs_buffer_add(out, &digits[t + (delta - t) % (BASE - t)], 1);
    delta = (delta - t) / (BASE - t);
  }
  qs_buffer_add(out, &digits[delta], 1);
}

static void add_label(qs_buffer *out, const uint32_t *label, uint32_t count) {
  uint32_t plain = 0, code = 0x80, delta = 0, bias = FIRST_BIAS;
  for (uint32_t i = 0; i < count; i++) plain += label[i] < 0x80;
  if (plain < count) qs_buffer_add_text(out, "xn--");
  for (uint32_t i = 0; i < count; i++)
    if (label[i] < 0x80) qs_buffer_add(out, &(char){(char)label[i]}, 1);
  if (plain > 0 && plain < count) qs_buffer_add_text(out, "-");
  for (uint32_t done = plain; done < count; delta++, code++) {
    uint32_t next = UINT32_MAX;
    for (uint32_t i = 0; i < count; i++)
      if (label[i] >= code && label[i] < next) next = label[i];
    delta += (next - code) * (done + 1);
    code = next;
    for (uint32_t i = 0; i < count; i++) {
      delta += label[i] < code;
      if (label[i] != code) continue;
      add_delta(out, delta, bias);
      bias = adapt(delta, done + 1, done == plain);
      delta = 0;
      done++;
    }
  }
}

const char *qs_name_to_ascii(qs_arena *arena, const char *name) {
  qs_buffer out = {0};
  uint32_t label[LONGEST], count = 0, c = 1;
  bool fit = true;
  while (fit && c != 0) {
    name += qs_utf8_next(name, 4, &c);
    if (c == '.' || c == 0) {
      add_label(&out, label, count);
      qs_buffer_add_text(&out, c ? "." : "");
      count = 0;
    } else if ((fit = count < LONGEST && !is_unsupported(c))) {
      label[count++] = lower(c);
    }
  }
  if (out.failed) arena->failed = true;
  const char *ascii = fit && !out.failed ? qs_arena_slice(arena, out.data, out.length) : NULL;
  qs_buffer_free(&out);
  return ascii;
}
