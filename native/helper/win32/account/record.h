/* What the set-up keeps of an account: one registry value, under a key that only administrators can
 * write and only they and the user can read. DPAPI keeps it out of copies of the registry. */
#ifndef QS_HELPER_WIN32_ACCOUNT_RECORD_H
#define QS_HELPER_WIN32_ACCOUNT_RECORD_H

#include "os/win32/users.h"
#include "plans/win32_setup.h"

typedef struct {
  char sid[80], password[48];
} qs_account_record;

/* Whether the set-up has got as far as its last step for the user of this process. */
bool qs_is_set_up(void);

/* These return false with the cause in GetLastError. The caller wipes `record`. */
bool qs_read_record(const qs_setup_plan *plan, size_t account, qs_account_record *record);
bool qs_write_record(HKEY key, const char *name, const qs_account_record *record);

/* Logs an account on, and returns its token, which the caller closes, or NULL. */
HANDLE qs_log_on(const char *name, const qs_account_record *record);

#endif
