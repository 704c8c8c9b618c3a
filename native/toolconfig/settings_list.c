#include "toolconfig/settings_list.h"

void qs_add_setting(qs_arena *arena, qs_settings *list, qs_setting setting) {
  qs_setting *all = list ? qs_arena_grow(arena, list->items, list->count, sizeof setting) : NULL;
  if (!all) return;
  all[list->count++] = setting;
  list->items = all;
}
