#include "undo/version.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { CHUNK = 256 << 10 };

int qs_content_open(qs_content *content, const qs_version *version, const char *path) {
  *content = (qs_content){.file = QS_NO_FILE, .length = version->state.size};
  if (version->keeping == QS_KEPT) {
    const qs_journal_file *journal = version->journal;
    *content = (qs_content){
        journal->file, journal->file != QS_NO_FILE, version->offset, version->length, {0}};
    return content->borrowed ? 0 : qs_file_open(journal->path, QS_OPEN_READ, &content->file);
  }
  if (!path) return ENOENT;
  if (version->state.type != QS_LINK) return qs_file_open(path, QS_OPEN_READ, &content->file);
  int error = qs_entry_read_link(path, &content->text);
  content->length = content->text.length;
  return error;
}

void qs_content_close(qs_content *content) {
  if (!content->borrowed) qs_file_close(&content->file);
  qs_buffer_free(&content->text);
}

static int read_part(const qs_content *content, uint64_t at, char *bytes, size_t length) {
  if (content->file != QS_NO_FILE)
    return qs_file_read(content->file, content->offset + at, bytes, length);
  if (length > 0) memcpy(bytes, content->text.data + at, length);
  return 0;
}

static size_t chunk_at(const qs_content *content, uint64_t at) {
  return content->length - at < CHUNK ? (size_t)(content->length - at) : CHUNK;
}

int qs_content_load(const qs_content *content, qs_buffer *out) {
  size_t length = (size_t)content->length;
  if (!qs_buffer_reserve(out, length)) return ENOMEM;
  int error = read_part(content, 0, out->data + out->length, length);
  if (!error) out->length += length;
  out->data[out->length] = '\0';
  return error;
}

int qs_content_copy(const qs_content *content, qs_file file, uint64_t offset) {
  char *bytes = malloc(chunk_at(content, 0) + 1);
  int error = bytes ? 0 : ENOMEM;
  for (uint64_t at = 0; !error && at < content->length; at += CHUNK) {
    error = read_part(content, at, bytes, chunk_at(content, at));
    if (!error) error = qs_file_write(file, offset + at, bytes, chunk_at(content, at));
  }
  free(bytes);
  return error;
}

static bool same_bytes(const qs_content *a, const qs_content *b) {
  size_t half = chunk_at(a, 0);
  char *bytes = a->length == b->length ? malloc(2 * half + 1) : NULL;
  bool same = bytes != NULL;
  for (uint64_t at = 0; same && at < a->length; at += CHUNK) {
    size_t length = chunk_at(a, at);
    same = !read_part(a, at, bytes, length) && !read_part(b, at, bytes + half, length) &&
           memcmp(bytes, bytes + half, length) == 0;
  }
  free(bytes);
  return same;
}

bool qs_same_stamp(const qs_state *a, const qs_state *b) {
  return a->type == b->type && a->inode == b->inode && a->size == b->size &&
         a->modified_ns == b->modified_ns;
}

bool qs_same_version(const qs_version *a, const char *a_path, const qs_version *b,
                     const char *b_path) {
  qs_entry_type type = a->state.type;
  if (type != b->state.type || a->state.size != b->state.size) return false;
  if (type == QS_MISSING || type == QS_SPECIAL) return true;
  if (type != QS_LINK && a->state.mode != b->state.mode) return false;
  if (type == QS_FOLDER) return true;
  /* A stamp can be forged or too coarse, so it counts only where there is nothing better. */
  if ((a->keeping != QS_KEPT && !a_path) || (b->keeping != QS_KEPT && !b_path))
    return qs_same_stamp(&a->state, &b->state);
  if (a->keeping == QS_KEPT && b->keeping == QS_KEPT && a->journal == b->journal &&
      a->offset == b->offset)
    return true;
  qs_content first, second;
  int first_error = qs_content_open(&first, a, a_path);
  bool same = !qs_content_open(&second, b, b_path) && !first_error && same_bytes(&first, &second);
  qs_content_close(&first);
  qs_content_close(&second);
  return same;
}
