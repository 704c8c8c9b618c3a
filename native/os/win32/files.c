/* The host's own reading and writing, at paths that were checked. */
#include <errno.h>
#include <string.h>

#include "os/files.h"
#include "os/win32/system.h"
#include "policy/path.h"

#include <aclapi.h>

const qs_disk *qs_os_disk(void) {
  return &qs_real_disk;
}

/* A link is opened itself, so one that was put there since the check has nothing to read. */
int qs_read_real_file(const char *path, qs_buffer *content) {
  LARGE_INTEGER size = {.QuadPart = 0};
  HANDLE file = qs_open_real(path, GENERIC_READ, QS_SHARE_ALL, OPEN_EXISTING);
  bool large = file && GetFileSizeEx(file, &size) && size.QuadPart > QS_LARGEST_FILE;
  bool read = file && !large && qs_read_all(file, content, QS_LARGEST_FILE);
  qs_close(&file);
  return read ? 0 : large ? EFBIG : qs_errno_of(GetLastError());
}

/* Gives the new file the old one's ACL. */
static bool copy_acl(HANDLE draft, const char *path) {
  PSECURITY_DESCRIPTOR descriptor = NULL;
  SECURITY_DESCRIPTOR_CONTROL control = 0;
  DWORD revision;
  PACL acl;
  HANDLE old = qs_open_entry(path, READ_CONTROL | FILE_WRITE_DATA, QS_SHARE_ALL, OPEN_EXISTING);
  if (!old) return GetLastError() == ERROR_FILE_NOT_FOUND;
  if (GetSecurityInfo(old, SE_FILE_OBJECT, DACL_SECURITY_INFORMATION, NULL, NULL, &acl, NULL,
                      &descriptor) == ERROR_SUCCESS &&
      GetSecurityDescriptorControl(descriptor, &control, &revision))
    SetSecurityInfo(draft, SE_FILE_OBJECT,
                    DACL_SECURITY_INFORMATION |
                        (control & SE_DACL_PROTECTED ? PROTECTED_DACL_SECURITY_INFORMATION : 0),
                    NULL, NULL, acl, NULL);
  LocalFree(descriptor);
  qs_close(&old);
  return true;
}

static bool rename_to(qs_arena *arena, HANDLE draft, const char *path) {
  const wchar_t *name = qs_long_path(arena, path);
  size_t bytes = wcslen(name) * sizeof *name, size = sizeof(FILE_RENAME_INFO) + bytes;
  FILE_RENAME_INFO *order = qs_arena_alloc(arena, size);
  SetLastError(ERROR_NOT_ENOUGH_MEMORY);
  if (!order || arena->failed) return false;
  order->ReplaceIfExists = TRUE;
  order->FileNameLength = (DWORD)bytes;
  memcpy((char *)order + offsetof(FILE_RENAME_INFO, FileName), name, bytes);
  return SetFileInformationByHandle(draft, FileRenameInfo, order, (DWORD)size);
}

/* While the draft is open, no folder above it can be moved or made a junction. */
static HANDLE open_draft(qs_arena *arena, const char *path) {
  const char *name = qs_arena_format(arena, ".qiming-%s", qs_random_name(arena));
  const char *draft = qs_path_join(arena, qs_path_parent(arena, path), name);
  /* Without the right to change its ACL it just has its folder's. */
  HANDLE file =
      qs_open_real(draft, GENERIC_WRITE | DELETE | READ_CONTROL | WRITE_DAC, 0, CREATE_NEW);
  return file || GetLastError() != ERROR_ACCESS_DENIED
             ? file
             : qs_open_real(draft, GENERIC_WRITE | DELETE, 0, CREATE_NEW);
}

static int finish(qs_arena *arena, HANDLE draft, bool done, bool keep) {
  int error = done ? 0 : qs_errno_of(GetLastError());
  if (draft && !keep)
    SetFileInformationByHandle(draft, FileDispositionInfo, &(FILE_DISPOSITION_INFO){TRUE},
                               sizeof(FILE_DISPOSITION_INFO));
  qs_close(&draft);
  qs_arena_free(arena);
  return error;
}

int qs_write_real_file(const char *path, const void *bytes, size_t length, unsigned mode) {
  (void)mode;
  qs_arena arena = {0};
  HANDLE draft = open_draft(&arena, path);
  bool done = draft && copy_acl(draft, path) && qs_write_file(draft, bytes, length) &&
              rename_to(&arena, draft, path);
  return finish(&arena, draft, done, done);
}

int qs_make_real_folder(const char *path) {
  qs_arena arena = {0};
  HANDLE draft = open_draft(&arena, path);
  return finish(&arena, draft, draft && CreateDirectoryW(qs_long_path(&arena, path), NULL), false);
}

int qs_remove_real_entry(const char *path) {
  HANDLE file = qs_open_real(path, DELETE, QS_SHARE_ALL, OPEN_EXISTING);
  bool done =
      file && SetFileInformationByHandle(file, FileDispositionInfo, &(FILE_DISPOSITION_INFO){TRUE},
                                         sizeof(FILE_DISPOSITION_INFO));
  qs_close(&file);
  return done ? 0 : qs_errno_of(GetLastError());
}

static bool is_utf8(const char *text, size_t length) {
  return MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, text, (int)length, NULL, 0) > 0;
}

/* Commands get a UTF-8 console, but some programs write to a pipe in the system's code page all the
 * same. Several may share one stream, so each line is checked alone. */
void qs_os_recode(qs_buffer *output) {
  qs_buffer recoded = {0};
  if (output->length == 0 || is_utf8(output->data, output->length)) return;
  for (size_t at = 0, length; at < output->length; at += length) {
    const char *line = output->data + at, *end = memchr(line, '\n', output->length - at);
    qs_arena arena = {0};
    length = end ? (size_t)(end + 1 - line) : output->length - at;
    wchar_t *wide = is_utf8(line, length) ? NULL : qs_arena_alloc(&arena, length * sizeof *wide);
    int count = wide ? MultiByteToWideChar(CP_ACP, MB_ERR_INVALID_CHARS, line, (int)length, wide,
                                           (int)length)
                     : 0;
    int size = count ? WideCharToMultiByte(CP_UTF8, 0, wide, count, NULL, 0, NULL, NULL) : 0;
    const char *text = size ? qs_narrow(&arena, wide, count) : line;
    if (arena.failed)
      recoded.failed = true;
    else
      qs_buffer_add(&recoded, text, size ? (size_t)size : length);
    qs_arena_free(&arena);
  }
  qs_buffer_free(recoded.failed ? &recoded : output);
  if (recoded.data) *output = recoded;
}
