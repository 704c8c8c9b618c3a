/* An error that carries its cause up to whoever can show it. */
#ifndef QS_BASE_ERROR_H
#define QS_BASE_ERROR_H

#include <stdbool.h>

#if defined(__MINGW32__) && !defined(__clang__)
#define QS_PRINTF(format_index, first) __attribute__((format(gnu_printf, format_index, first)))
#elif defined(__GNUC__)
#define QS_PRINTF(format_index, first) __attribute__((format(printf, format_index, first)))
#else
#define QS_PRINTF(format_index, first)
#endif

#define QS_COUNT(array) (sizeof(array) / sizeof((array)[0]))

typedef enum {
  QS_OK,
  QS_SANDBOX_UNAVAILABLE,
  QS_EXECUTION_FAILED,
  QS_TIMEOUT,
  QS_RESOURCE_LIMIT,
  QS_PERMISSION_DENIED,
  QS_INVALID_CONFIG,
  QS_ABORTED
} qs_code;

typedef struct {
  qs_code code;
  int os_error;    /* the errno behind it, or 0 */
  char field[128]; /* the option at fault, or "" */
  char message[1024];
} qs_error;

/* Each of these fills `err` and returns false, so that a caller can `return qs_fail(...)`. */
bool qs_fail(qs_error *err, qs_code code, const char *format, ...) QS_PRINTF(3, 4);

/* Sets the code EXECUTION_FAILED, and appends the text of the current errno to the message. */
bool qs_fail_errno(qs_error *err, const char *format, ...) QS_PRINTF(2, 3);

/* Sets the code INVALID_CONFIG, and puts the name of the option, `field`, before the message. */
bool qs_fail_field(qs_error *err, const char *field, const char *format, ...) QS_PRINTF(3, 4);

/* Reports a failed allocation. */
bool qs_fail_memory(qs_error *err);

/* Returns the static name that JavaScript sees in `error.code`. */
const char *qs_code_name(qs_code code);

#endif
