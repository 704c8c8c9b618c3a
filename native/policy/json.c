#include "policy/json.h"

const cJSON *qs_json_at(const cJSON *object, const char *key) {
  return cJSON_GetObjectItemCaseSensitive(object, key);
}

const char *qs_json_text(const cJSON *object, const char *key) {
  const cJSON *item = qs_json_at(object, key);
  return cJSON_IsString(item) ? item->valuestring : NULL;
}

qs_strings qs_json_strings(qs_arena *arena, const cJSON *object, const char *key) {
  qs_strings list = {0};
  const cJSON *array = qs_json_at(object, key), *item;
  cJSON_ArrayForEach(item, array) {
    if (cJSON_IsString(item)) qs_strings_add(arena, &list, item->valuestring);
  }
  return list;
}

void qs_json_add_strings(cJSON *object, const char *key, const qs_strings *list) {
  cJSON *array = cJSON_AddArrayToObject(object, key);
  for (size_t i = 0; array && i < list->count; i++)
    cJSON_AddItemToArray(array, cJSON_CreateString(list->items[i]));
}
