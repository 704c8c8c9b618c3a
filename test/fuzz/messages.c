/* What a helper sends. Whatever that is, JavaScript must get JSON. */
#include "../unit/made_up.h"
#include "fuzz.h"
#include "ipc/layer_mounts.h"
#include "ipc/policy_codec.h"
#include "os/sockets.h"
#include "run/outcome.h"

const qs_disk *qs_os_disk(void) {
  return &made_up_disk;
}

void qs_os_served_ports(qs_ports *ports) {
  *ports = (qs_ports){.known = true};
}

static void require_json(qs_buffer *text) {
  cJSON *json = cJSON_Parse(text->data);
  assert(json);
  cJSON_Delete(json);
  qs_buffer_free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  qs_arena arena = {0};
  cJSON *binds = cJSON_Parse("[{\"source\":\"/host\",\"target\":\"/a\"}]");
  qs_record record = {.binds = size % 2 ? binds : NULL};
  qs_buffer value = {0}, text = {0};
  qs_error err = {0};
  qs_policy policy;
  const qs_reader whole = {(const char *)data, (const char *)data + size, false};
  qs_reader readers[] = {whole, whole, whole, whole, whole, whole};
  qs_buffer *frames[] = {&record.violations, &record.end};
  for (size_t i = 0; i < QS_COUNT(frames); i++) {
    qs_frame_begin(frames[i], 0);
    qs_buffer_add(frames[i], data, size);
    qs_frame_end(frames[i], 0);
  }
  qs_buffer_add(&record.changes, data, size);
  qs_buffer_add(&record.state, data, size);
  qs_get_error(&readers[0], &err);
  qs_write_result(&value, &record, &err);
  qs_write_outcome(&text, &value, &err);
  require_json(&text);
  bool answerable;
  if (qs_write_question(&text, &readers[1], record.binds, &answerable)) require_json(&text);
  qs_get_start(&readers[2], &arena);
  qs_policy_get(&readers[3], &arena, &policy);
  qs_undo_scope_get(&readers[4], &arena, &(qs_undo_scope){0});
  qs_get_layer_mounts(&readers[5], &arena);
  qs_record_free(&record);
  qs_buffer_free(&value);
  qs_buffer_free(&text);
  cJSON_Delete(binds);
  qs_arena_free(&arena);
  return 0;
}
