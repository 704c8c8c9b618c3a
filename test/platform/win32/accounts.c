/* Stands in for the accounts, which Wine can neither make nor log on. */
#include <stdio.h>

#include "helper/win32/setup/steps.h"

DWORD qs_make_accounts(qs_setup_run *setup) {
  for (int i = 0; i < QS_ACCOUNTS; i++) {
    setup->records[i] = (qs_account_record){.password = "password"};
    snprintf(setup->records[i].sid, sizeof setup->records[i].sid, "S-1-5-21-1-2-3-%d", 2000 + i);
  }
  return 0;
}

DWORD qs_remove_accounts(qs_setup_run *setup) {
  (void)setup;
  return 0;
}

static BOOL WINAPI start_as_oneself(LPCWSTR name, LPCWSTR domain, LPCWSTR password, DWORD how,
                                    LPCWSTR program, LPWSTR line, DWORD flags, void *environment,
                                    LPCWSTR cwd, STARTUPINFOW *startup,
                                    PROCESS_INFORMATION *process) {
  (void)name, (void)domain, (void)how;
  SetLastError(ERROR_LOGON_FAILURE);
  return lstrcmpW(password, L"password") == 0 &&
         CreateProcessW(program, line, NULL, NULL, FALSE, flags, environment, cwd, startup,
                        process);
}

/* The linker takes this in place of the import. */
__typeof__(start_as_oneself) *
    logon_import __asm__("__imp_CreateProcessWithLogonW") = start_as_oneself;
