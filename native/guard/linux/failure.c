#include "guard/linux/failure.h"

#include <errno.h>

#include "base/reason.h"
#include "base/text.h"

#define FAILURE(error)                                                                             \
  { error, QS_PROTECTED("unchecked", "this could not be checked: " #error) }

static const struct {
  int error;
  const char *reason;
} failures[] = {FAILURE(EIO),          FAILURE(EACCES), FAILURE(EAGAIN), FAILURE(EDQUOT),
                FAILURE(EFBIG),        FAILURE(EMFILE), FAILURE(ENFILE), FAILURE(ENOENT),
                FAILURE(ENAMETOOLONG), FAILURE(ENOMEM), FAILURE(ENOSPC), FAILURE(ENOTDIR),
                FAILURE(EPERM),        FAILURE(EROFS),  FAILURE(ESTALE)};

const char *qs_failure(int error) {
  for (size_t i = 0; i < QS_COUNT(failures); i++)
    if (failures[i].error == error) return failures[i].reason;
  return failures[0].reason;
}

int qs_failure_errno(const char *reason) {
  for (size_t i = 0; reason && i < QS_COUNT(failures); i++)
    if (qs_equal(reason, failures[i].reason)) return failures[i].error;
  return 0;
}
