/* The elevated part of the set-up. It reads no file, no variable and no argument, and nothing in
 * the registry that anybody but an administrator can write. Each function returns 0 or a
 * Windows error, and may be run again after any failure. */
#ifndef QS_HELPER_WIN32_SETUP_STEPS_H
#define QS_HELPER_WIN32_SETUP_STEPS_H

#include "helper/win32/account/record.h"

typedef struct {
  qs_arena arena;
  qs_setup_plan plan;
  qs_account_record records[QS_ACCOUNTS];
} qs_setup_run;

/* Makes or mends the accounts, and fills in `records`. An account that has the name of one but not
 * its comment is left alone, and gives ERROR_USER_EXISTS. */
DWORD qs_make_accounts(qs_setup_run *setup);

/* Ends the accounts' processes, and removes the accounts with their profiles and rights. */
DWORD qs_remove_accounts(qs_setup_run *setup);

/* These change all filters or none. The first needs `records`. */
DWORD qs_add_filters(qs_setup_run *setup);
DWORD qs_remove_filters(qs_setup_run *setup);

DWORD qs_store_records(qs_setup_run *setup);
DWORD qs_remove_records(qs_setup_run *setup);

#endif
