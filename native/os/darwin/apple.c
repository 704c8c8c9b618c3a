#include "os/darwin/apple.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <sys/attr.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/text.h"
#include "os/posix/disk.h"

const char *qs_kernel_spelling(qs_arena *arena, const char *path) {
  struct attrlist wanted = {.bitmapcount = ATTR_BIT_MAP_COUNT, .commonattr = ATTR_CMN_FULLPATH};
  struct {
    uint32_t length;
    attrreference_t path;
    char bytes[PATH_MAX + 4];
  } answer;
  struct stat status;
  if (getattrlist(path, &wanted, &answer, sizeof answer, FSOPT_NOFOLLOW) != 0) return NULL;
  const char *spelt = (const char *)&answer.path + answer.path.attr_dataoffset;
  /* A file with several names may be given by another of them. */
  if (spelt[0] != '/' || qs_equal(spelt, path) || lstat(path, &status) != 0 ||
      (!S_ISDIR(status.st_mode) && status.st_nlink > 1))
    return NULL;
  return qs_arena_copy(arena, spelt);
}

const char *qs_user_temp(qs_arena *arena) {
  char path[PATH_MAX];
  size_t size = confstr(_CS_DARWIN_USER_TEMP_DIR, path, sizeof path);
  return size > 0 && size <= sizeof path ? qs_arena_copy(arena, path) : NULL;
}

int qs_open_real(const char *path, int flags) {
  return open(path, flags | O_NOFOLLOW_ANY | O_CLOEXEC);
}
