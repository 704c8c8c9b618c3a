/* The reader of checkpoint files. The input is read as a whole file, and after a good start. */
#include <errno.h>

#include "fuzz.h"
#include "undo/reader.h"

static qs_buffer stored;

int qs_file_state(qs_file file, qs_state *state) {
  (void)file;
  *state = (qs_state){.type = QS_FILE, .size = stored.length};
  return 0;
}

int qs_file_read(qs_file file, uint64_t offset, void *bytes, size_t length) {
  (void)file;
  assert(offset <= stored.length && length <= stored.length - offset);
  memcpy(bytes, stored.data + offset, length);
  return 0;
}

static void check_path(const char *path) {
  assert(path[0] == '/' && !strstr(path, "/../") && !strstr(path, "//"));
}

static void check_version(const qs_version *version) {
  assert(version->keeping != QS_AS_BEFORE && version->state.type <= QS_SPECIAL);
  assert(version->offset <= stored.length && version->length <= stored.length - version->offset);
}

static int check_reading(uint64_t length) {
  qs_arena arena = {0};
  qs_log log = {0};
  int error = qs_read_journal(&arena, 0, length, &log);
  assert(error ? error == EINVAL : log.origin && log.rules && log.end <= stored.length);
  for (size_t i = 0; i < log.count; i++) {
    check_path(log.edits[i].path);
    if (log.edits[i].moved_to) check_path(log.edits[i].moved_to);
    check_version(&log.edits[i].before);
    check_version(&log.edits[i].after);
  }
  qs_arena_free(&arena);
  return error;
}

static void add_record(qs_record_type type, const void *body, size_t length) {
  size_t start = qs_frame_begin(&stored, type);
  qs_buffer_add(&stored, body, length);
  qs_frame_end(&stored, start);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static const char header[] = "\3{}\0\3{}", new_file[] = "\0\3/a\0\0\0\0\0\0\0\0\0\0";
  qs_buffer_add(&stored, data, size);
  check_reading(UINT64_MAX);

  /* Chance seldom makes a frame, so each line of the input also becomes one: a type, then a body.
   */
  for (int framed = 0; framed < 2; framed++) {
    qs_buffer_truncate(&stored, 0);
    qs_buffer_add(&stored, &(qs_summary){.magic = QS_JOURNAL_MAGIC}, sizeof(qs_summary));
    add_record(QS_RECORD_HEADER, header, sizeof header);
    add_record(QS_RECORD_BEFORE, new_file, sizeof new_file);
    if (!framed) qs_buffer_add(&stored, data, size);
    for (size_t at = 0, length; framed && at < size; at += length + 1) {
      const uint8_t *end = memchr(data + at, '\n', size - at);
      length = end ? (size_t)(end - data) - at : size - at;
      if (length > 0) add_record(data[at] % 8, data + at + 1, length - 1);
    }
    assert(check_reading(UINT64_MAX) == 0 && check_reading(stored.length - size / 2) == 0);
  }
  qs_buffer_free(&stored);
  return 0;
}
