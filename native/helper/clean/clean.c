#include "helper/clean/clean.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

#include "base/text.h"
#include "helper/clean/layer_files.h"
#include "ipc/protocol.h"
#include "policy/path.h"
#include "policy/undo_scope.h"

/* No layer's name starts with a dot. One that a removal left half done keeps this prefix. */
#define ASIDE ".removing-"

typedef struct {
  qs_arena arena;
  qs_strings state_roots;
  qs_layer_usage *layers;
  size_t count;
} survey;

static bool is_aside(const char *name) {
  return qs_starts_with(name, ASIDE);
}

/* Looks anew each time. Where it cannot tell, the layer is in use. */
static bool is_in_use(const survey *s, const char *name) {
  qs_arena arena = {0};
  const char *marker =
      qs_arena_format(&arena, QS_LAYER_MARKER "%s", is_aside(name) ? name + strlen(ASIDE) : name);
  bool used = false;
  for (size_t i = 0; !used && i < s->state_roots.count; i++) {
    const char *root = s->state_roots.items[i];
    qs_strings names = qs_list_folders(&arena, root);
    for (size_t j = 0; !used && j < names.count; j++)
      used = qs_starts_with(names.items[j], QS_SESSION_PREFIX) &&
             qs_session_has_marker(&arena, qs_path_join(&arena, root, names.items[j]), marker);
  }
  used = used || arena.failed;
  qs_arena_free(&arena);
  return used;
}

static void add_layers(survey *s, const char *root) {
  qs_strings names = qs_list_folders(&s->arena, root);
  for (size_t i = 0; i < names.count; i++) {
    if (qs_equal(names.items[i], QS_UNDO_FOLDER)) continue;
    qs_layer_usage *layers = qs_arena_grow(&s->arena, s->layers, s->count, sizeof *layers);
    if (!layers) return;
    s->layers = layers;
    qs_layer_usage *layer = &layers[s->count++];
    *layer = (qs_layer_usage){.root = root, .name = names.items[i]};
    layer->in_use = is_in_use(s, layer->name);
    qs_measure_layer(&s->arena, layer);
    /* What is left of a removal is of no use to anyone, so it is the oldest, and goes first. */
    if (is_aside(layer->name)) layer->last_used = 0;
  }
}

/* A session makes its marker before it touches its layer. So if there is no marker after the
 * rename, any session that comes later finds no layer, and makes a new one. */
static bool remove_layer(survey *s, qs_layer_usage *layer) {
  qs_arena *arena = &s->arena;
  bool moves = !is_aside(layer->name);
  const char *aside = moves ? qs_arena_format(arena, ASIDE "%s", layer->name) : layer->name;
  layer->in_use = is_in_use(s, layer->name);
  if (layer->in_use || arena->failed) return false;
  if (moves && !qs_rename_layer(arena, layer->root, layer->name, aside)) return false;
  layer->in_use = is_in_use(s, layer->name);
  if (!layer->in_use) return qs_remove_layer(arena, layer->root, aside);
  if (moves) qs_rename_layer(arena, layer->root, aside, layer->name);
  return false;
}

static bool describe(cJSON *list, const qs_layer_usage *layer, const char *root, bool removed) {
  cJSON *item = cJSON_CreateObject();
  return cJSON_AddItemToArray(list, item) && cJSON_AddStringToObject(item, "root", root) &&
         cJSON_AddStringToObject(item, "name", layer->name) &&
         (!layer->workspace || cJSON_AddStringToObject(item, "workspace", layer->workspace)) &&
         cJSON_AddNumberToObject(item, "bytes", (double)layer->bytes) &&
         cJSON_AddBoolToObject(item, "partlyMeasured", layer->partly_measured) &&
         cJSON_AddNumberToObject(item, "lastUsed", (double)layer->last_used * 1000) &&
         cJSON_AddBoolToObject(item, "inUse", layer->in_use) &&
         cJSON_AddBoolToObject(item, "removed", removed);
}

static qs_strings own_paths(qs_arena *arena, const qs_strings *given) {
  qs_strings paths = {0};
  for (size_t i = 0; i < given->count; i++)
    qs_strings_add(arena, &paths, qs_own_path(arena, given->items[i]));
  return paths;
}

static bool read_limit(const cJSON *request, const char *key, double *limit) {
  const cJSON *value = qs_json_at(request, key);
  *limit = cJSON_IsNumber(value) ? value->valuedouble : -1;
  return *limit >= 0 && *limit <= 1e18;
}

static bool clean(survey *s, const cJSON *request, cJSON *list) {
  double seconds, bytes;
  if (!read_limit(request, "unusedSeconds", &seconds) || !read_limit(request, "totalBytes", &bytes))
    return false;
  if (cJSON_IsTrue(qs_json_at(request, "background"))) qs_lower_priority();
  qs_strings state_roots = qs_json_strings(&s->arena, request, "stateRoots");
  qs_strings given = qs_json_strings(&s->arena, request, "roots");
  qs_strings roots = own_paths(&s->arena, &given);
  s->state_roots = own_paths(&s->arena, &state_roots);
  for (size_t i = 0; i < roots.count; i++) add_layers(s, roots.items[i]);
  if (s->arena.failed) return false;

  qs_layer_limits limits = {(int64_t)seconds, (uint64_t)bytes};
  qs_choose_layers(s->layers, s->count, limits, (int64_t)time(NULL));
  bool dry_run = cJSON_IsTrue(qs_json_at(request, "dryRun"));
  for (size_t i = 0; i < s->count; i++) {
    qs_layer_usage *layer = &s->layers[i];
    bool removed = layer->remove && !dry_run && remove_layer(s, layer);
    size_t root = 0;
    while (roots.items[root] != layer->root) root++;
    if (!describe(list, layer, given.items[root], removed)) return false;
  }
  return !s->arena.failed;
}

int qs_clean_main(const char *request) {
  survey s = {0};
  cJSON *parsed = cJSON_Parse(request), *list = cJSON_CreateArray();
  char *text = parsed && list && clean(&s, parsed, list) ? cJSON_PrintUnformatted(list) : NULL;
  bool printed = text && puts(text) >= 0 && fflush(stdout) == 0;
  if (!text) fputs("The request is malformed, or memory or descriptors ran out.\n", stderr);
  cJSON_free(text);
  cJSON_Delete(list);
  cJSON_Delete(parsed);
  qs_arena_free(&s.arena);
  return printed ? 0 : 1;
}
