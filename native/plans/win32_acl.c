#include "plans/win32_acl.h"

#include <string.h>

/* An ACL is: revision, 0, size (2 bytes), count (2), 0 (2), and its ACEs. An ACE is: type, flags,
 * size (2), mask (4), SID. Numbers are little-endian. */
enum { ACL_HEADER = 8, ACE_HEADER = 8, SID_HEADER = 8, LARGEST_ACL = 0xffff };
enum { TO_FILES = 1, TO_FOLDERS = 2, INHERITED = 0x10 };
enum { WRITING = 0x116 };

typedef struct {
  const uint8_t **aces;
  size_t count;
} ace_list;

static size_t number_at(const uint8_t *bytes, size_t size) {
  size_t number = 0;
  while (size-- > 0) number = number << 8 | bytes[size];
  return number;
}

static void put_number(uint8_t *bytes, size_t size, size_t number) {
  for (size_t i = 0; i < size; i++) bytes[i] = (uint8_t)(number >> 8 * i);
}

static size_t size_of(const uint8_t *ace) {
  return number_at(ace + 2, 2);
}

static bool read_acl(qs_arena *arena, const uint8_t *acl, ace_list *list) {
  size_t size = number_at(acl + 2, 2), count = number_at(acl + 4, 2), at = ACL_HEADER;
  *list = (ace_list){qs_arena_alloc(arena, (count + 1) * sizeof *list->aces), 0};
  if (!list->aces) return false;
  for (; list->count < count; at += size_of(acl + at)) {
    if (at + ACE_HEADER > size || size_of(acl + at) < ACE_HEADER || at + size_of(acl + at) > size)
      return false;
    list->aces[list->count++] = acl + at;
  }
  return true;
}

static const uint8_t *make_ace(qs_arena *arena, qs_acl_entry entry, unsigned flags, bool linked) {
  const qs_effect_info *effect = &qs_effects[entry.effect];
  size_t sid_size = SID_HEADER + 4 * (size_t)((const uint8_t *)entry.sid)[1];
  uint8_t *ace = qs_arena_alloc(arena, ACE_HEADER + sid_size);
  if (!ace) return NULL;
  ace[0] = effect->denies;
  ace[1] = (uint8_t)flags;
  put_number(ace + 2, 2, ACE_HEADER + sid_size);
  put_number(ace + 4, 4, effect->mask & ~(uint32_t)(linked && !effect->denies ? WRITING : 0));
  memcpy(ace + ACE_HEADER, entry.sid, sid_size);
  return ace;
}

/* Whether two ACEs differ in nothing but their flags. */
static bool is_alike(const uint8_t *a, const uint8_t *b) {
  return a[0] == b[0] && size_of(a) == size_of(b) && memcmp(a + 4, b + 4, size_of(a) - 4) == 0;
}

/* Returns the place of the first ACE that is like `ace`, and has the flags `set` of those in
 * `among`. That is the count if there is none. */
static size_t find(const ace_list *list, const uint8_t *ace, unsigned among, unsigned set) {
  size_t i = 0;
  while (i < list->count && !(is_alike(list->aces[i], ace) && (list->aces[i][1] & among) == set))
    i++;
  return i;
}

static void take_out(ace_list *list, const uint8_t *ace, unsigned among, unsigned set) {
  for (size_t i; (i = find(list, ace, among, set)) < list->count;)
    memmove(list->aces + i, list->aces + i + 1, (--list->count - i) * sizeof *list->aces);
}

static void put_in(ace_list *list, size_t place, const uint8_t *ace) {
  memmove(list->aces + place + 1, list->aces + place, (list->count++ - place) * sizeof *list->aces);
  list->aces[place] = ace;
}

static size_t first_inherited(const ace_list *list) {
  size_t i = 0;
  while (i < list->count && !(list->aces[i][1] & INHERITED)) i++;
  return i;
}

static const void *write_acl(qs_arena *arena, const uint8_t *old, const ace_list *list) {
  size_t size = ACL_HEADER;
  for (size_t i = 0; i < list->count; i++) size += size_of(list->aces[i]);
  uint8_t *acl = size <= LARGEST_ACL ? qs_arena_alloc(arena, size) : NULL;
  if (!acl) return NULL;
  acl[0] = old[0];
  put_number(acl + 2, 2, size);
  put_number(acl + 4, 2, list->count);
  for (size_t i = 0, at = ACL_HEADER; i < list->count; at += size_of(list->aces[i++]))
    memcpy(acl + at, list->aces[i], size_of(list->aces[i]));
  bool same = number_at(old + 4, 2) == list->count && size <= number_at(old + 2, 2) &&
              memcmp(acl + ACL_HEADER, old + ACL_HEADER, size - ACL_HEADER) == 0;
  return same ? old : acl;
}

/* Windows reads an ACL in order, and wants denials first and inherited ACEs last. */
const void *qs_acl_with(qs_arena *arena, const void *acl, qs_acl_entry entry, qs_acl_kind kind,
                        bool wanted) {
  const qs_effect_info *effect = &qs_effects[entry.effect];
  unsigned flags = effect->inherited && kind == QS_ACL_OF_FOLDER ? TO_FILES | TO_FOLDERS : 0;
  const unsigned among = TO_FILES | TO_FOLDERS | INHERITED;
  const uint8_t *ace = make_ace(arena, entry, flags, false);
  ace_list list;
  if (!ace || !read_acl(arena, acl, &list)) return NULL;
  if (!wanted)
    take_out(&list, ace, among, flags);
  else if (find(&list, ace, among, flags) == list.count)
    put_in(&list, effect->denies ? 0 : first_inherited(&list), ace);
  return write_acl(arena, acl, &list);
}

/* Inherited ACEs keep their folder's order, which is what lets the nearest rule decide. */
const void *qs_acl_below(qs_arena *arena, const void *acl, qs_acl_entry entry, qs_acl_kind kind,
                         const void *above) {
  unsigned flags = INHERITED | (kind == QS_ACL_OF_FOLDER ? TO_FILES | TO_FOLDERS : 0);
  const uint8_t *whole = make_ace(arena, entry, flags, false),
                *linked = make_ace(arena, entry, flags, true);
  ace_list list, handed = {0};
  if (!whole || !linked || !read_acl(arena, acl, &list) ||
      (above && !read_acl(arena, above, &handed)))
    return NULL;
  take_out(&list, whole, INHERITED, INHERITED);
  take_out(&list, linked, INHERITED, INHERITED);
  size_t source = find(&handed, whole, TO_FILES, TO_FILES), place = first_inherited(&list);
  if (!above || source == handed.count) return write_acl(arena, acl, &list);
  for (size_t i = 0; i < source; i++) {
    size_t copy = find(&list, handed.aces[i], INHERITED, INHERITED);
    if (handed.aces[i][1] & (TO_FILES | TO_FOLDERS) && copy < list.count && copy >= place)
      place = copy + 1;
  }
  put_in(&list, place, kind == QS_ACL_OF_LINKED_FILE ? linked : whole);
  return write_acl(arena, acl, &list);
}
